"""The sandbox: its fires against the in-process executor's, its prices, its start and its memory."""

import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import median

from benchmarks.crowd import PERIOD, crowded_chain
from benchmarks.measure import Row, Timing, in_a_new_process, require, side_by_side
from benchmarks.worst_block.actors import functions
from benchmarks.worst_block.rig import FUNDS, enriched
from blocktimer import Chain, Reverted
from tests.vm.sandbox.bad_actors import ARITHMETIC, BAD_ACTORS, BAD_SOURCES

COUNTERS, BLOCKS, GAS_LIMIT = 100, 3, 50_000
CYCLES, SLOWEST, ROUNDS = 10_000_000, 5, 3
CROWD = 5_000

STYLES = {
    "functions": f"""
def init():
    pvm_host.schedule_timer(100, b"", gas_limit={GAS_LIMIT})

def handle_timer():
    count = int.from_bytes(pvm_host.get_state(b"count") or b"", "big")
    pvm_host.set_state(b"count", (count + 1).to_bytes(8, "big"))
    pvm_host.schedule_timer(pvm_host.block_height() + 1, b"", gas_limit={GAS_LIMIT})
""",
    "plain class": f"""
class Counter:
    def init(self):
        self.count = 0
        pvm_host.schedule_timer(100, b"", gas_limit={GAS_LIMIT})

    def handle_timer(self):
        self.count += 1
        pvm_host.schedule_timer(pvm_host.block_height() + 1, b"", gas_limit={GAS_LIMIT})
""",
    "SDK": f"""
from cowboy_sdk import actor, public, runtime, timer

@actor
class Counter:
    @public
    def init(self, payload):
        runtime.schedule_after(100 - runtime.get_block_height(), "beat", gas_limit={GAS_LIMIT})

    @timer
    def beat(self, payload):
        self.storage["count"] = self.storage.get("count", 0) + 1
        runtime.schedule_after(1, "beat", gas_limit={GAS_LIMIT})
""",
}
EMPTY = "def go(payload):\n    pass\n"
DEPLOYMENTS = {
    "deploying an empty actor": EMPTY,
    "deploying 8 KB of functions": EMPTY + functions(8_000),
}


def _counting_chain(source: str, **options: str) -> Chain:
    chain = enriched(Chain(**options))
    for number in range(COUNTERS):
        chain.deploy(f"{source}\nNUMBER = {number}\n", fund=FUNDS, gas_limit=1_000_000)
    chain.advance_to(99)
    return chain


def fires(style: str) -> Row:
    rounds = 9
    chains = _counting_chain(STYLES[style], executor="sandbox"), _counting_chain(STYLES[style])
    turns = [partial(chain.advance, BLOCKS) for chain in chains]
    timings = side_by_side(*turns, rounds=rounds, clock=time.process_time)
    cells = []
    for chain, seconds in zip(chains, timings, strict=True):
        fired = chain.events("TimerFired")
        require(sum(fire.ok for fire in fired) == (rounds + 1) * BLOCKS * COUNTERS, "every counter fired")
        cells.append(f"{COUNTERS * BLOCKS / seconds:,.0f} fires/s of {fired[-1].cycles_used:,} cycles")
    ratio = timings[1] / timings[0]
    return Row(
        f"sandboxed counter, {style}", cells[0], f"in process: {cells[1]}", ratio, floor=0.25, goal=0.5
    )


class Stopwatch:
    """CPU time for a cycle, on one chain."""

    def __init__(self, **options: str) -> None:
        self.chain = enriched(Chain(**options))

    def calling(self, source: str) -> Callable[[], float]:
        return partial(
            self._time, partial(self.chain.call, self.chain.deploy(source), "go", gas_limit=CYCLES)
        )

    def deploying(self, source: str) -> Callable[[], float]:
        return partial(self._time, partial(self.chain.deploy, source, gas_limit=CYCLES))

    def _time(self, send: Callable[[], object]) -> float:
        """Repeats a short transaction, so that the clock can see it. Closing the blocks is timed too."""
        chain = self.chain
        chain.advance()
        first, start = chain.height, time.process_time()
        while time.process_time() - start < 0.02:
            with suppress(Reverted):
                send()
        chain.advance()
        seconds = time.process_time() - start
        blocks = filter(None, map(chain.block, range(first + 1, chain.height + 1)))
        return Timing(seconds, sum(block.summary.cycles_used for block in blocks)).ms_per_million


def _against(work: str, ours: Callable[[], float], name: str, peer: Callable[[], float]) -> Row:
    own, other = map(median, zip(*[(ours(), peer()) for _ in range(ROUNDS)], strict=True))
    return Row(work, f"{own:.0f} ms for a million cycles", f"{name}: {other:.0f} ms", own / other)


def prices() -> Iterator[Row]:
    watch = Stopwatch(executor="sandbox")
    arithmetic = watch.calling(ARITHMETIC)
    yield _against("sandboxed arithmetic", arithmetic, "in process", Stopwatch().calling(ARITHMETIC))

    def judged(name: str, work: Callable[[], float]) -> Row:
        row = _against(f"sandbox, {name}", work, "arithmetic", arithmetic)
        return replace(row, floor=4, goal=2, lower_is_better=True)

    yield judged("an empty frame", watch.calling(EMPTY))
    for name, source in DEPLOYMENTS.items():
        yield judged(name, watch.deploying(source))
    bad = {name: watch.calling(source) for name, source in BAD_ACTORS.items()}
    bad |= {name: watch.deploying(source) for name, source in BAD_SOURCES.items()}
    # One turn finds the suspects, and more turns time them.
    suspects = sorted(bad, key=lambda name: bad[name](), reverse=True)[: 3 * SLOWEST]
    timed = [judged(name, bad[name]) for name in suspects]
    yield from sorted(timed, key=lambda row: row.figure or 0, reverse=True)[:SLOWEST]


def _first_call(cache: str) -> float:
    os.environ["BLOCKTIMER_CACHE"] = cache
    start = time.process_time()
    chain = Chain(executor="sandbox")
    chain.call(chain.deploy(EMPTY), "go")
    return time.process_time() - start


def _crowd_megabytes(cache: str) -> float:
    os.environ["BLOCKTIMER_CACHE"] = cache
    chain = crowded_chain(CROWD, executor="sandbox")
    chain.advance(PERIOD)
    require(sum(fire.ok for fire in chain.events("TimerFired")) == CROWD, "every actor fired")
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1_024 / 1e6


def start_and_memory() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        for work in ("first build, with an empty cache", "warm start"):
            yield Row(f"sandbox, {work}", "", figure=in_a_new_process(_first_call, cache), unit=" s")
        megabytes = in_a_new_process(_crowd_megabytes, cache)
    work = f"sandbox, peak memory with {CROWD:,} distinct actors"
    yield Row(work, "", figure=megabytes, unit=" MB", floor=1_000, lower_is_better=True)


def rows() -> Iterator[Row]:
    yield from map(fires, STYLES)
    yield from prices()
    yield from start_and_memory()

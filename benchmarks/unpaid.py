"""Blocks of work whose size their sender chooses, against plain arithmetic: CPU time for a cycle."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from statistics import median
from typing import Any, NamedTuple

import cbor2

from benchmarks.measure import Row, require
from blocktimer import COIN, Chain, Reverted, envelope
from blocktimer.devchain.accounts import DEFAULT_SENDER
from blocktimer.embedding import PythonExecutor

ROUNDS = 3
FUNDS = 10**7 * COIN

ARITHMETIC = "def go(payload):\n    total = 0\n    for number in range(90_000):\n        total += number"
ROWS = """
from cowboy_sdk import actor, public

@actor
class Table:
    @public
    def init(self, payload):
        self.storage["rows"] = [{"id": number, "who": "abc"} for number in range(int(payload))]

    @public
    def read(self, payload):
        return b"%d" % len(self.storage["rows"])

    @public
    def index(self, payload):
        return b"%d" % sum(self.storage["rows"][-1]["id"] for _ in range(1_000))

    @public
    def arm(self, payload):
        for _ in range(payload["fires"]):
            pvm_host.schedule_timer(pvm_host.block_height() + 1, payload["route"], gas_limit=payload["gas"])
"""
AGENT = """
from cowboy_sdk import codec

def init():
    pvm_host.set_state(b"tips", codec.encode([{"h": number, "tip": 5} for number in range(1_000)]))

def get_gas_bid(context):
    tips = codec.decode(pvm_host.get_state(b"tips"))
    return {"max_fee_per_cycle": 50_000, "tip_per_cycle": tips[-1]["tip"]}
"""
BIDDER = """
def init(agent):
    for _ in range(1_000):
        pvm_host.schedule_timer(pvm_host.block_height() + 1, b"", bid_agent=agent)

def handle_timer():
    pass
"""
FIRES_IN_EACH_ROUND = f"""
def init():
    for height in range(101, 101 + {ROUNDS}):
        pvm_host.schedule_timer(height, b"", gas_limit=10_000)

def handle_timer():
    pass
"""
HELPER = """
def _total_{number}(rows, least):
    total = 0
    for row in rows:
        if row["value"] > least and row["kind"] != {number}:
            total += row["value"] * 3 // (least + 1) - len(row)
    return f"{{total}}:{{least}}"
"""


class Timing(NamedTuple):
    seconds: float
    cycles: int

    @property
    def ms_per_million(self) -> float:
        return self.seconds * 1e9 / self.cycles


class _CountingQuotes(PythonExecutor):
    """A quote has no receipt, and its cycles count only against the block's budget for bids."""

    quoted_cycles = 0

    def invoke(self, code: Any, handler: str | None, *rest: Any) -> Any:
        outcome = super().invoke(code, handler, *rest)
        if handler == "get_gas_bid":
            self.quoted_cycles += rest[1].rules.costs.quote + rest[-1].cycles_used
        return outcome


def rich_chain(**options: Any) -> Chain:
    chain = Chain(**options)
    chain.faucet(DEFAULT_SENDER, 10**12 * COIN)
    return chain


def timed_block(chain: Chain, send: Callable[[], object] | None = None) -> Timing:
    """The next block, with `send` repeated until that block is full."""
    chain.advance()
    height, start = chain.height + 1, time.process_time()
    while send and chain.height < height:
        with suppress(Reverted):
            send()
    chain.advance_to(height)
    seconds, block = time.process_time() - start, chain.block(height)
    require(block is not None, "the timed block holds work")
    chain.advance()  # The transaction that did not fit ran in the next block, on our clock.
    spilled = send and chain.block(height + 1)
    return Timing(seconds, sum(one.summary.cycles_used for one in (block, spilled) if one))


def arithmetic() -> Timing:
    chain = rich_chain()
    return timed_block(chain, partial(chain.call, chain.deploy(ARITHMETIC), "go", gas_limit=1_000_000))


def json_timers() -> Timing:
    chain = rich_chain()
    nested = [[number % 10] for number in range(260_000)]
    payload = json.dumps({"_handler": "go", "_payload": nested}, separators=(",", ":"))
    timer_id = chain.set_timeout(chain.deploy(ARITHMETIC), 10**6, payload)
    timing = timed_block(chain, partial(chain.update_timer, timer_id, payload=payload))
    require(len(chain.events("TimerUpdated")) > 1, "the payloads were routed")
    return timing


def sdk_calls(rows: int, handler: str, gas_limit: int) -> Timing:
    chain = rich_chain()
    actor = chain.deploy(ROWS, str(rows))
    require(
        chain.call(actor, "read", gas_limit=gas_limit).output == b"%d" % rows, "the limit pays for a read"
    )
    return timed_block(chain, partial(chain.call, actor, handler, gas_limit=gas_limit))


def sdk_small_values(rows: int) -> Timing:
    chain = rich_chain()
    actor = chain.deploy(ROWS, str(rows))
    require(len(chain.storage(actor, "rows")) <= 1_024, "the value is free")
    start = time.process_time()
    receipt = chain.call(actor, "index")
    return Timing(time.process_time() - start, receipt.cycles_used)


def sdk_fires(rows: int, fires: int, gas_limit: int) -> Timing:
    chain = rich_chain()
    actor = chain.deploy(ROWS, str(rows), fund=FUNDS)
    chain.call(actor, "arm", cbor2.dumps({"gas": gas_limit, "fires": fires, "route": envelope("read")}))
    timing = timed_block(chain)
    require(len(chain.events("TimerFired")) == fires, "every timer fired")
    return timing


def sdk_agent() -> Timing:
    chain = rich_chain(policy="auction", executor=(executor := _CountingQuotes()))
    chain.deploy(BIDDER, chain.deploy(AGENT), fund=FUNDS)
    chain.advance()
    start = time.process_time()
    block = chain.step()
    require(executor.quoted_cycles >= chain.params.bid_cycles_per_block, "the agent used up the bid budget")
    return Timing(time.process_time() - start, block.summary.cycles_used + executor.quoted_cycles)


def _deploy_large_actors(folder: str) -> None:
    with Chain.open(folder) as chain:
        for actor in range(200):
            helpers = "".join(HELPER.format(number=actor * 100 + number) for number in range(36))
            chain.deploy(FIRES_IN_EACH_ROUND + helpers, gas_limit=1_000_000)
        chain.advance_to(100)


def _first_block(folder: str) -> Timing:
    with Chain.open(folder) as chain:
        start = time.process_time()
        block = chain.step()
        seconds = time.process_time() - start
        require(
            [fire.ok for fire in chain.events("TimerFired", from_height=block.height)] == [True] * 200,
            "all fired",
        )
        return Timing(seconds, block.summary.cycles_used)


def in_a_new_process(work: Callable[[str], Any], folder: str) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(work, folder).result()


def row(work: str, measure: Callable[[], Timing], floor: float | None = 12) -> Row:
    pairs = [(measure(), arithmetic()) for _ in range(ROUNDS)]
    ours, plain = (median(pair[side].ms_per_million for pair in pairs) for side in (0, 1))
    timings = f"{ours:.0f} ms for a million cycles", f"arithmetic: {plain:.0f} ms"
    return Row(work, *timings, ours / plain, floor=floor, lower_is_better=True)


def rows() -> Iterator[Row]:
    yield row("timer payloads of 1 MiB of nested JSON", json_timers)
    yield row("SDK calls that read 1 row", partial(sdk_calls, 1, "read", 20_000))
    yield row("SDK calls that read 1,000 rows", partial(sdk_calls, 1_000, "read", 150_000))
    yield row("SDK calls that read 20,000 rows", partial(sdk_calls, 20_000, "read", 3_000_000))
    yield row("SDK calls that index 1,000 rows 1,000 times", partial(sdk_calls, 1_000, "index", 10_000_000))
    # A value of up to 1 KiB has to cost what it does under protocol 1, so this one has no floor.
    yield row("the same with 70 rows, under 1 KiB", partial(sdk_small_values, 70), floor=None)
    yield row("16 SDK fires that read 4,000 rows", partial(sdk_fires, 4_000, 16, 550_000))
    yield row("880 SDK fires that cannot afford 5,000 rows", partial(sdk_fires, 5_000, 880, 10_000))
    yield row("quotes by an SDK agent that reads 1,000 rows", sdk_agent)
    with tempfile.TemporaryDirectory() as folder:
        in_a_new_process(_deploy_large_actors, folder)
        yield row(
            "first fires of 200 actors of 8 KB after a restart",
            partial(in_a_new_process, _first_block, folder),
        )

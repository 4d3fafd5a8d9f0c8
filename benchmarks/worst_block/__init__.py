"""Full blocks of each kind of work, on both executors: CPU time for a cycle, against plain arithmetic."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks.measure import Row
from benchmarks.worst_block import budgets, calls, conversions, fires, jobs, tokens, transactions
from benchmarks.worst_block.rig import Kind, Rig, measure, new_rig
from blocktimer.rules.params import POLICIES
from blocktimer.vm.executors import EXECUTORS

FLOOR, GOAL, SPEC_FLOOR = 4, 2, 12
_LIGHT = "light timers with the default gas limit that fire in one block"
_TURNS = 3
_WORTH_MORE_TURNS = 1.7

KINDS = calls.KINDS | transactions.KINDS | fires.KINDS | jobs.KINDS | tokens.KINDS | conversions.KINDS
_UNDER_SPEC: dict[str, tuple[Kind, int | None]] = {
    "SetTimeout, 1 MiB of nested JSON": (transactions.json_timers(2**20), SPEC_FLOOR),
    "SDK, reading 1 row": (calls.sdk(1, "read"), SPEC_FLOOR),
    "SDK, reading 1,000 rows": (calls.sdk(1_000, "read"), SPEC_FLOOR),
    "SDK, reading 20,000 rows": (calls.sdk(20_000, "read"), SPEC_FLOOR),
    "SDK, indexing 1,000 rows 50 times": (calls.sdk(1_000, "index", 50), SPEC_FLOOR),
    "SDK fires that read 4,000 rows": (partial(fires.sdk_fires, 4_000, 16), SPEC_FLOOR),
    "SDK fires that cannot afford 5,000 rows": (
        partial(fires.sdk_fires, 5_000, 880, gas_limit=10_000, ok=False),
        SPEC_FLOOR,
    ),
    "quotes by an SDK agent that cannot afford 1,000 rows": (fires.sdk_agent(1_000), SPEC_FLOOR),
    "first fires of actors of 8 KB after a restart": (
        partial(fires.after_a_restart, 8_000, 100, 10_000),
        SPEC_FLOOR,
    ),
    **{
        name: (KINDS[name], SPEC_FLOOR)
        for name in (
            "submit_job, 64 KiB of nested lists",
            "JSON to CBOR, of digits",
            "JSON to CBOR, of nested lists",
        )
    },
    # These cost what they did under protocol 1, so they have no floor.
    "SDK, indexing 70 rows, under 1 KiB, 1,000 times": (
        partial(calls.one_sdk_call, 70, "index", 1_000),
        None,
    ),
    "schedule_timer": (calls.KINDS["schedule_timer"], None),
}
"""In process, with the floor of each."""


class _Turn(NamedTuple):
    ratio: float
    ours: float
    arithmetic: float


class _Bench:
    """One executor under one preset. Its arithmetic follows each timed block, so a busy spell slows both."""

    def __init__(self, yardstick: Rig, executor: str, preset: str) -> None:
        self._measure = partial(measure, executor=executor, preset=preset)
        self._label = f"{preset}, {executor}"
        yardstick.start()
        self._arithmetic = partial(
            yardstick.block_of, calls.stepper(yardstick, "total += n", given="total = 0")
        )
        self._arithmetic()

    def time_for_a_cycle(self, name: str, kind: Kind, **targets: int | None) -> Row:
        turns = [self._turn(kind)]
        if turns[0].ratio > _WORTH_MORE_TURNS:
            turns += [self._turn(kind) for _ in range(_TURNS - 1)]
        ratio, ours, plain = sorted(turns)[len(turns) // 2]
        timings = f"{ours:.0f} ms for a million cycles", f"arithmetic: {plain:.0f} ms"
        return Row(f"{self._label}: {name}", *timings, ratio, **targets, lower_is_better=True)

    def _turn(self, kind: Kind) -> _Turn:
        ours, plain = self._measure(kind).ms_per_million, self._arithmetic().ms_per_million
        return _Turn(ours / plain, ours, plain)

    def time_for_a_block(self, name: str, kind: Kind) -> Row:
        ours, plain = self._measure(kind), self._arithmetic().ms_per_million
        beside = f"{ours.cycles:,} cycles", f"arithmetic: {plain:.0f} ms for a million"
        return Row(f"{self._label}: {name}", *beside, ours.seconds, " s")

    def light_timers(self, policy: str) -> Row:
        fired = self._measure(partial(budgets.light_timers_fired, policy))
        return Row(f"{self._label}: {_LIGHT}, {policy}", "", "", fired, "", floor=500, goal=1_000)


def rows(words: Sequence[str] = ("",), executors: Sequence[str] = tuple(EXECUTORS)) -> Iterator[Row]:
    """Those whose names hold any of `words`."""

    def is_wanted(name: str) -> bool:
        return any(word in name for word in words)

    for executor in executors:
        with new_rig(executor, preset="public") as yardstick:
            bench = _Bench(yardstick, executor, "public")
            for name in filter(is_wanted, KINDS):
                yield bench.time_for_a_cycle(name, KINDS[name], floor=FLOOR, goal=GOAL)
            for name in filter(is_wanted, budgets.BLOCKS):
                yield bench.time_for_a_block(name, budgets.BLOCKS[name])
            if is_wanted(_LIGHT):
                yield from map(bench.light_timers, POLICIES)
    if "inprocess" in executors:
        with new_rig("inprocess", preset="spec") as yardstick:
            bench = _Bench(yardstick, "inprocess", "spec")
            for name, (kind, floor) in _UNDER_SPEC.items():
                if is_wanted(f"spec: {name}"):
                    yield bench.time_for_a_cycle(name, kind, floor=floor)

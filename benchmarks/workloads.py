"""The time for each bundled workload to compare the three policies on two cores, and what a rush loses."""

from collections.abc import Iterator
from functools import partial

from benchmarks.measure import Row, seconds
from blocktimer.simulate import BUNDLED, simulate


def rows() -> Iterator[Row]:
    for name in BUNDLED:
        elapsed = seconds(partial(simulate, name, jobs=2))
        yield Row(f"simulate {name}, three policies", "", "", elapsed, " s", floor=60, lower_is_better=True)
    for run in simulate("rush", preset="public", jobs=2).runs:
        liquidations = run.of("liquidations")
        yield Row(
            f"liquidations lost in rush, under public with {run.policy}",
            f"{liquidations.fired:,} of {liquidations.timers:,} fired",
            figure=liquidations.timers - liquidations.fired,
            unit="",
            floor=0,
            goal=0,
            lower_is_better=True,
        )

"""The time for each bundled workload to compare the three policies on two cores."""

from collections.abc import Iterator
from functools import partial

from benchmarks.measure import Row, seconds
from blocktimer.simulate import BUNDLED, simulate


def rows() -> Iterator[Row]:
    for name in BUNDLED:
        elapsed = seconds(partial(simulate, name, jobs=2))
        yield Row(f"simulate {name}, three policies", "", "", elapsed, " s", floor=60, lower_is_better=True)

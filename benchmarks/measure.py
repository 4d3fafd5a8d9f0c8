"""Timing two things side by side, and judging the result."""

import gc
import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

Clock = Callable[[], float]


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str = ""
    figure: float | None = None
    unit: str = "x"
    floor: float | None = None
    goal: float | None = None
    lower_is_better: bool = False

    def reaches(self, target: float | None) -> bool:
        if target is None or self.figure is None:
            return True
        return self.figure <= target if self.lower_is_better else self.figure >= target

    def cells(self) -> list[str]:
        bound = "<= " if self.lower_is_better else ""
        targets = [
            "" if target is None else f"{bound}{target:g}{self.unit}" for target in (self.floor, self.goal)
        ]
        figure = "" if self.figure is None else f"{self.figure:.3g}{self.unit}"
        return [self.work, self.ours, self.peer, figure, *targets, self._verdict()]

    def _verdict(self) -> str:
        if self.floor is None:
            return ""
        if not self.reaches(self.floor):
            return "MISSED"
        return "goal" if self.goal is not None and self.reaches(self.goal) else "floor"


def rows_of(benchmark: str) -> list[Row]:
    return list(importlib.import_module(f"benchmarks.{benchmark}").rows())


def seconds(work: Callable[[], object], clock: Clock = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def side_by_side(
    ours: Callable[[], object], peer: Callable[[], object], *, rounds: int, clock: Clock = time.perf_counter
) -> tuple[float, float]:
    """The median seconds of each. They take turns, so that a busy spell of the machine slows both."""
    ours()
    peer()
    gc.collect()
    pairs = [(seconds(ours, clock), seconds(peer, clock)) for _ in range(rounds)]
    return median(first for first, _ in pairs), median(second for _, second in pairs)


def require(holds: bool, what: str) -> None:
    """A benchmark that did not do its work has measured nothing."""
    if not holds:
        raise SystemExit(f"benchmark is wrong: {what}")

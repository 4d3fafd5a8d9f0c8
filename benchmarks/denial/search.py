"""The cheapest size of each strategy, as a share of what full lanes cost at the victim's price."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from benchmarks.denial.scene import Case, Scene
from benchmarks.denial.strategies import STRATEGIES, Strategy
from blocktimer import COIN, Chain
from blocktimer.insight.wording import counted


class Denial(NamedTuple):
    share: float
    case: Case
    strategy: str
    size: int
    blocks: int
    cost: int

    def __str__(self) -> str:
        against = f"a {self.case.trigger} timer that tips {self.case.tip:,}"
        price = f"{self.cost / COIN:,.1f} coins for {counted(self.blocks, 'block')}"
        return f"{self.strategy} ({self.size:,}) against {against}: {price}"


def attempt(case: Case, strategy: Strategy, blocks: int, size: int) -> Denial | None:
    strategy.prepare(scene := Scene(case, blocks), size)
    if (outcome := scene.play()) is None:
        return None
    cost, full_lanes = outcome
    return Denial(cost / full_lanes, case, strategy.name, size, blocks, cost)


def cheapest(case: Case, strategy: Strategy, blocks: int) -> Denial | None:
    """The smallest size that denies, found by halving."""
    sizes = strategy.sizes(Chain(preset=case.preset, policy=case.policy).params)
    tried = cache(partial(attempt, case, strategy, blocks))
    first = bisect_left(sizes, True, key=lambda size: tried(size) is not None)
    return tried(sizes[first]) if first < len(sizes) else None


def tries(case: Case, words: str = "") -> Iterator[tuple[Strategy, int]]:
    for strategy in STRATEGIES:
        if words in strategy.name and case.trigger in strategy.triggers and strategy.suits(case):
            yield from ((strategy, blocks) for blocks in strategy.lengths)

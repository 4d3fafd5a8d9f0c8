"""The time for a block as the backlog grows, and the worst block when it all falls due at once."""

from collections.abc import Iterator

from benchmarks.actors import hold_timers
from benchmarks.measure import Row, require, seconds, side_by_side
from blocktimer import Chain
from blocktimer.rules.params import POLICIES

DUE = 100
BLOCKS_TO_SETTLE = 10


def with_backlog(policy: str, timers: int) -> tuple[Chain, float]:
    """A chain on which `timers` fell due at one height, and the slowest of the blocks from there."""
    chain = Chain(policy=policy)
    hold_timers(chain, [DUE] * timers, actors=100)
    chain.advance_to(DUE - 1)
    return chain, max(seconds(chain.advance) for _ in range(BLOCKS_TO_SETTLE))


def policy_rows(policy: str) -> Iterator[Row]:
    (large, worst), (small, _) = with_backlog(policy, 100_000), with_backlog(policy, 10_000)
    slow, quick = side_by_side(large.advance, small.advance, rounds=21)
    for chain, timers in ((large, 100_000), (small, 10_000)):
        block = chain.step()
        require(
            block is not None and timers - 1_500 < block.summary.lane.backlog < timers,
            "the backlog waits and is served",
        )
    work = f"block with 100,000 waiting, {policy}"
    yield Row(
        work,
        f"{slow * 1e3:.1f} ms",
        f"10,000 waiting: {quick * 1e3:.1f} ms",
        slow / quick,
        floor=2,
        goal=1.2,
        lower_is_better=True,
    )
    yield Row(f"worst block, 100,000 due at once, {policy}", f"{worst * 1e3:.0f} ms")


def rows() -> Iterator[Row]:
    for policy in POLICIES:
        yield from policy_rows(policy)

"""Running a throwaway fork ahead, within a budget."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.insight.timers import next_runs
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.machine import LAST_HEIGHT, Ledger
from blocktimer.primitives.address import Address
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.events import ScheduleExecuted
from blocktimer.timers.table import timers_of

ASSUMPTION = "no new transactions arrive"

# Bookkeeping takes time too, so it counts against the budget as cycles do.
BLOCK_CYCLES = 10_000
WINDOW_ENTRY_CYCLES = 1_000

_MOST_PREVIEWED = 200
_PREVIEW_CYCLES = 2_000_000
_ROOM_TO_WAIT = 1_000

ShouldStop = Callable[[], bool]
Interruption = Literal["work_limit", "cancelled"]


class Lookahead:
    """Seals the blocks of `fork` in which something happens. The budget is overshot by at most one block."""

    def __init__(self, fork: Ledger, max_cycles: int, should_stop: ShouldStop | None = None) -> None:
        self._fork, self._should_stop = fork, should_stop
        self._cycles_left = whole_number(max_cycles, "max_cycles", least=1)
        self.interruption: Interruption | None = None

    def blocks_through(self, height: int) -> Iterator[Block]:
        """Unless it is interrupted, the fork ends at `height`."""
        fork, height = self._fork, min(height, LAST_HEIGHT)
        while fork.height < height:
            if fork.builder is None:
                if (work := fork.next_work()) is None or work > height:
                    fork.advance_to(height)
                    return
                if self._is_interrupted():
                    return
                fork.begin_block(work)
            self._cycles_left -= BLOCK_CYCLES
            if block := fork.seal():
                self._cycles_left -= _work_in(block)
                yield block

    def _is_interrupted(self) -> bool:
        if self._cycles_left <= 0:
            self.interruption = "work_limit"
        elif self._should_stop and self._should_stop():
            self.interruption = "cancelled"
        return self.interruption is not None


def horizon_for(ledger: Ledger, actor: Address, *, least: int, runs: int) -> int:
    """Far enough for this many runs of each of the actor's timers that has a plan, however rare they are."""
    planned = islice((timer for timer in timers_of(ledger.state, actor) if timer.plan), _MOST_PREVIEWED)
    heights, budget = [ledger.height], Meter(_PREVIEW_CYCLES, 0)
    with suppress(OutOfGas):
        for timer in planned:
            for slot in next_runs(ledger, timer.id, runs, budget.charge)[-1:]:
                heights.append(ledger.height_at(slot) if timer.is_clock else slot)
    furthest = max(heights) - ledger.height
    return least if furthest <= least else furthest + _ROOM_TO_WAIT


def _work_in(block: Block) -> int:
    cron = sum(event.cycles_used for event in block.body.events() if isinstance(event, ScheduleExecuted))
    return block.summary.cycles_used + cron + WINDOW_ENTRY_CYCLES * len(block.summary.lane.verdicts)

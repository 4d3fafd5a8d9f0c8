"""Insertion order.

With `carry_order = "append"`, each block puts its leftovers behind what the next height already
holds, and ahead of what is added to that height later. Unrolled, the list is every height's early
run, newest height first, and then every height's late run, oldest first. So nothing has to move.
"""

from collections.abc import Iterator

from blocktimer.timers import calendar
from blocktimer.timers.calendar import position
from blocktimer.timers.policies.base import Offer, Policy
from blocktimer.timers.record import load_timer


class Fifo(Policy):
    def offers(self) -> Iterator[Offer]:
        state = self.block.state
        for start, end in self._runs():
            for timer_id in calendar.timers_between(state, start, end):
                yield Offer(load_timer(state, timer_id))

    def _runs(self) -> list[tuple[bytes, bytes]]:
        block, first = self.block, self.first_live_height
        if block.params.carry_order == "oldest_first":
            return [(position(first), position(block.height + 1))]
        if not calendar.backlog(block.state):
            return [(position(block.height), position(block.height + 1))]
        merged_below = max(self.lane.merged_below, first)
        loads = list(calendar.loads(block.state, merged_below, block.height))
        early = [(position(height), position(height, load.late_from)) for height, load in reversed(loads)]
        late = [
            (position(height, load.late_from), position(height + 1))
            for height, load in loads
            if load.late_from != calendar.LAST_SEQUENCE
        ]
        return [*early, (position(first), position(merged_below)), *late]

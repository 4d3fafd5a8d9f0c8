"""First in, first out: timers fire in the order in which they joined the waiting list.

With `carry_order = "oldest_first"`, that is the calendar's order: by due height, then as scheduled.

With `carry_order = "append"`, the timers that a block had no room for join the end of the next
height's list. The timers already due at that height go ahead of them. A timer that is added to that
height afterwards, by one of the block's fires for example, goes behind them.

Moving the leftovers in every block would cost a write for each. They stay in the calendar instead,
which is read in the order that moving them would give. A height's "early" timers are those that it
held before the leftovers joined, and the rest are "late". With heights 5 to 7 waiting, the order is:

    early 7, early 6, early 5, late 5, late 6, late 7

Timers that were already waiting when the policy or `carry_order` changed go in the middle, oldest first.
"""

from collections.abc import Iterator

from blocktimer.timers import calendar
from blocktimer.timers.calendar import position
from blocktimer.timers.policies.base import Offer, Policy
from blocktimer.timers.record import load_timer


class Fifo(Policy):
    title = "fifo"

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

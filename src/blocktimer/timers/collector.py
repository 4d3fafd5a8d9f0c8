"""Removing timers that will never run, on a budget of its own, so that they cannot crowd out live fires."""

from itertools import islice

from blocktimer.primitives.events import Event, TimerExpired
from blocktimer.timers import announce, calendar, watch_index
from blocktimer.timers.lane import save_lane
from blocktimer.timers.policies import Policy
from blocktimer.timers.record import Timer, load_timer
from blocktimer.timers.table import TimerTable


class Collector:
    def __init__(self, table: TimerTable) -> None:
        self._table, self._block, self._state = table, table.block, table.state
        self._removals_left = table.block.params.gc_cycles_per_block // table.block.params.gc_cost_per_removal

    def remove(self, timer: Timer, closing_event: Event) -> bool:
        """False if the budget is spent, and the timer has to wait."""
        if not self._removals_left:
            return False
        self._removals_left -= 1
        self._table.remove(timer)
        self._block.events.append(closing_event)
        return True

    def expire(self, timer: Timer) -> bool:
        return self.remove(
            timer, TimerExpired(self._block.height, timer.id, timer.target, timer.owner, timer.expires_at)
        )

    def sweep_dead_letters(self, policy: Policy) -> None:
        lane, dead_through = policy.lane, policy.dead_after(self._block.height)
        start, end = calendar.position(0), calendar.position(dead_through + 1)
        for timer_id in list(islice(calendar.timers_between(self._state, start, end), self._removals_left)):
            self._dead_letter(load_timer(self._state, timer_id))
        if dead_through > lane.dead_through and self._state.first(start, end):
            # Recorded, so that no later change of policy or limit brings the leftovers back.
            lane.dead_through = dead_through
            save_lane(self._state, lane)

    def sweep_expired_watches(self) -> None:
        for watch_id in list(
            islice(watch_index.expired_before(self._state, self._block.height), self._removals_left)
        ):
            self.expire(load_timer(self._state, watch_id))

    def _dead_letter(self, timer: Timer) -> None:
        height = self._block.height
        event = announce.dead_lettered(height, timer, "carry_forward", timer.blocks_skipped(height))
        if timer.is_watch:
            self._removals_left -= 1
            self._table.rest(timer)
            self._block.events.append(event)
        else:
            self.remove(timer, event)

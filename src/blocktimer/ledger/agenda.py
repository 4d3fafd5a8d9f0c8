"""When the chain next has anything to do. Every block before that is empty, and can be skipped."""

from blocktimer.cron import schedules
from blocktimer.ledger import config, messages
from blocktimer.rules.params import Params
from blocktimer.timers.engine import TimerEngine


def next_work(timers: TimerEngine, params: Params, sealed_height: int) -> int | None:
    """The first block after `sealed_height` in which something happens even without transactions."""
    state = timers.state
    if messages.any_waiting(state):
        return sealed_height + 1
    heights = (
        timers.next_work(sealed_height, params),
        config.next_change_height(state),
        schedules.first_due_height(state, "begin"),
        schedules.first_due_height(state, "end"),
    )
    return min((max(height, sealed_height + 1) for height in heights if height is not None), default=None)

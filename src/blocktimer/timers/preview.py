"""The runs that a timer has ahead, if each starts as soon as it is due."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.meter import Charge, free
from blocktimer.primitives.checks import whole_number
from blocktimer.timers import slots
from blocktimer.timers.record import Plan, Timer


def next_runs(block: OpenBlock, timer: Timer | None, count: object, charge: Charge = free) -> list[int]:
    """Their slots. A waiting retry comes first, and no later one is foreseen."""
    most = whole_number(count, "the number of runs", most=block.rules.limits.previewed_runs)
    if timer is None or timer.pause is not None:
        return []
    if (plan := timer.plan) is None:
        will_run = timer.is_scheduled and max(timer.height, block.height) <= timer.expires_at
        return [timer.height][:most] if will_run else []
    most = most if plan.runs_left is None else min(most, plan.runs_left)
    return list(islice(_served(block, replace(timer), replace(plan), most, charge), most))


def _served(block: OpenBlock, timer: Timer, plan: Plan, most: int, charge: Charge) -> Iterator[int]:
    """Takes copies through the blocks to come, at the pace that the chain expects."""
    costs, limits = block.rules.costs, block.rules.limits
    pace = block.block_time_ms if timer.is_clock else 1
    blocks_ahead = max(0, timer.height - block.height) if timer.height else int(block.timer_phase_begun)
    moment, on_day = slots.now(block, timer) + pace * blocks_ahead, partial(charge, costs.cron_day)
    is_booked = timer.booking is not None
    # Only a grace shorter than a block drops more slots than this.
    for _ in range(2 * most + limits.drops_in_a_row):
        charge(costs.read if plan.cron is None else costs.cron_search)
        moment = slots.on_the_beat(timer, moment, plan.slot, pace)
        following = plan.slot if is_booked else slots.first_in_grace(timer, plan, moment, on_day)
        if following is not None and following <= moment and not slots.is_stale_retry(timer, plan, moment):
            plan.slot, plan.drops = following, 0
            served, following = slots.serve(timer, plan, moment, on_day)
            is_booked = plan.books
            yield served
        else:
            plan.drops += 1
        if following is None or plan.drops >= limits.drops_in_a_row:
            return
        plan.slot, timer.retry_count, moment = following, 0, moment + pace

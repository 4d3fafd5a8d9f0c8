"""What `timer` and `next_runs` tell of a timer."""

from copy import deepcopy
from types import SimpleNamespace

from tests.model.naive import repeats, slots


def status(world, timer):
    if timer.place == "paused":
        return "paused"
    if timer.place in ("running", "in its last run"):
        return "running"
    if timer.place == "idle":
        return "watching"
    return "waiting" if 0 < timer.due < world.height + (not world.is_open) else "scheduled"


def describe(world, timer):
    names = ("kind", "retries", "retry_count", "retry_after", "pause_cause", "paused_until")
    terms = {name: getattr(timer, name) for name in names} | {"status": status(world, timer)}
    if plan := timer.plan:
        names = ("slot", "previous_slot", "cron", "times", "runs", "missed", "max_failures", "failures")
        terms |= {name: getattr(plan, name) for name in names}
        unit = "_ms" * plan.by_clock
        terms |= {f"every{unit}": plan.every, f"grace{unit}": plan.grace}
    return terms


def next_runs(world, meter, timer, count):
    if timer is None or timer.place in ("paused", "idle"):
        return []
    if not timer.plan:
        return [timer.due] if timer.due and max(timer.due, world.height) <= timer.expires_at else []
    runs_left = (timer.plan.times or count + timer.plan.runs) if timer.repeats else 1
    return rehearse(world, meter, deepcopy(timer), min(count, runs_left - timer.plan.runs))


def rehearse(world, meter, timer, count):
    """Take a timer through the coming blocks, with nothing in its way."""
    future = SimpleNamespace(height=world.height, time_ms=world.time_ms)
    first_block = max(timer.due, world.height) if timer.due else world.height + world.in_timer_phase
    plan, served, dropped = timer.plan, [], timer.plan.dropped
    while len(served) < count and dropped < repeats.MOST_DROPPED:
        meter.charge(world.costs.read)
        pace = world.block_time_ms if plan.by_clock else 1
        blocks = max(first_block - future.height, -((slots.now(future, plan) - plan.slot) // pace))
        future.height, future.time_ms = future.height + blocks, future.time_ms + blocks * world.block_time_ms
        if not timer.repeats:
            return [] if repeats.is_too_late(future, timer) else [plan.slot]
        runs = not repeats.is_too_late(future, timer) or repeats.can_run_a_later_slot(future, timer)
        plan.slot = repeats.too_old(future, plan)[1]
        if runs:
            served.append(repeats.slot_to_serve(future, timer))
            plan.slot = slots.following(plan, served[-1])
        dropped, timer.retry_count, first_block = 0 if runs else dropped + 1, 0, future.height + 1
    return served

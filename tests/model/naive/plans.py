"""From the options of `set_timer` or `update_timer` to a plan."""

import math
from dataclasses import replace

from tests.model.naive import repeats, slots
from tests.model.naive.world import INVALID, Plan, refuse_if

BY_HEIGHT, BY_CLOCK = {"height", "every", "grace"}, {"at_ms", "every_ms", "cron", "grace_ms"}
REPEATS, OF_A_REPEAT = {"every", "every_ms", "cron"}, {"times", "missed", "max_failures"}
OPTIONS = BY_HEIGHT | BY_CLOCK | OF_A_REPEAT


def new_plan(world, meter, options):
    by_clock = bool(options.keys() & BY_CLOCK)
    refuse_if(
        (not options.keys() & {"height", "at_ms", *REPEATS}, INVALID),
        ("expires_at" in options, INVALID),
        (options.get("height", math.inf) <= world.height, INVALID),
        (options.get("at_ms", math.inf) <= world.time_ms, INVALID),
    )
    blank = Plan(by_clock, longest_grace(world, by_clock))
    blank.booked, blank.max_premium = options.get("booked", False), options.get("max_premium")
    plan = with_options(world, meter, blank, options)
    refuse_if((plan.booked and by_clock, INVALID), (plan.max_premium and not plan.booked, INVALID))
    return plan


def changed_plan(world, meter, timer, changes):
    options = {"height" if name == "due_height" else name: value for name, value in changes.items()}
    plan, repeat = timer.plan, options.keys() & REPEATS
    refuse_if((timer.watch_keys or not (plan or repeat), INVALID))
    if plan and timer.retry_count and gives_up_retry(timer, changes):
        plan = repeats.counted(plan, failed=True)
    plan = plan or Plan(False, longest_grace(world, False))
    if repeat and (by_clock := "every" not in repeat) != plan.by_clock:
        refuse_if((plan.booked, INVALID))
        plan = replace(plan, by_clock=by_clock, grace=longest_grace(world, by_clock), previous_slot=None)
    for name in options.keys() & {"height", "at_ms"}:
        options[name] = max(options[name], slots.now(world, plan) + 1)
    plan = with_options(world, meter, plan, options)
    refuse_if((gives_up_retry(timer, changes) and timer.retry_count and plan.runs == plan.times, INVALID))
    return plan


def gives_up_retry(timer, changes):
    """A retry belongs to its slot, unless that is the only one."""
    return changes.keys() & REPEATS or (timer.repeats and changes.keys() & {"due_height", "at_ms"})


def longest_grace(world, by_clock):
    return 30 * slots.DAY_MS if by_clock else world.params.max_ttl_blocks


def with_options(world, meter, plan, options):
    now, repeat = slots.now(world, plan), options.keys() & REPEATS
    horizon = world.params.max_horizon_days * slots.DAY_MS // (1 if plan.by_clock else world.block_time_ms)
    first, every = options.get("height", options.get("at_ms")), options.get("every", options.get("every_ms"))
    grace = options.get("grace", options.get("grace_ms"))
    needs_a_repeat = (
        options.get("times", 1) > 1 or options.get("missed") == "all" or "max_failures" in options
    )
    refuse_if(
        (options.keys() & (BY_HEIGHT if plan.by_clock else BY_CLOCK), INVALID),
        (len(repeat) > 1, INVALID),
        (first is not None and first > now + horizon, INVALID),
    )
    meter.charge(world.costs.planning)
    refuse_if(
        (needs_a_repeat and not (repeat or plan.repeats), INVALID),
        (every is not None and not 1 <= every <= horizon, INVALID),
    )
    if "cron" in options:
        check_cron(
            world,
            meter,
            options["cron"],
            now if first is None else first,
            now + horizon if first is None else None,
        )
    elif plan.cron and first is not None and not repeat:
        meter.charge(world.costs.cron_search)
        slots.charge_for_days(world, meter, plan.cron, first)
    refuse_if(
        (grace is not None and grace > longest_grace(world, plan.by_clock), INVALID),
        ("times" in options and options["times"] <= plan.runs, INVALID),
        (options.get("max_failures") == 0, INVALID),
    )
    plan = replace(plan, **{name: options[name] for name in options.keys() & OF_A_REPEAT})
    if repeat:
        plan.every, plan.cron = every, " ".join(options.get("cron", "").split()) or None
        plan.slot = slots.following(plan, now)
    if first is not None:
        plan.slot = first
    if grace is not None:
        plan.grace = grace
    return plan


def check_cron(world, meter, expression, after_ms, latest_ms):
    meter.charge(2 * world.costs.cron_search)
    refuse_if((not slots.is_cron(expression), INVALID))
    slots.charge_for_days(world, meter, expression, after_ms)
    refuse_if((latest_ms and slots.next_match(expression, after_ms) > latest_ms, INVALID))


def announce(world, timer):
    fields = ("slot", "every", "cron", "times", "missed", "grace", "max_failures")
    world.emit("TimerPlanned", timer, kind=timer.kind, **{name: getattr(timer.plan, name) for name in fields})

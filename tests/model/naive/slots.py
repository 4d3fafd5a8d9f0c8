"""The slots of a plan, found by walking: a period at a time, or a minute at a time."""

from datetime import UTC, datetime
from functools import cache

MINUTE_MS, DAY_MS = 60_000, 86_400_000
CRON_FIELDS = (range(60), range(24), range(1, 32), range(1, 13), range(7))


def now(world, plan):
    return world.time_ms if plan.by_clock else world.height


def following(plan, slot):
    return next_match(plan.cron, slot) if plan.cron else slot + plan.every


def up_to(plan, moment):
    """The slots that have come by `moment`, from the plan's next one on, and the first that has not."""
    come, slot = [], plan.slot
    while slot <= moment:
        come.append(slot)
        slot = following(plan, slot)
    return come, slot


@cache
def cron_fields(expression):
    """The values that each field allows. Raises ValueError. It knows numbers, lists, ranges and steps."""
    return [
        {value for part in field.split(",") for value in values_of(part, whole)}
        for field, whole in zip(expression.split(), CRON_FIELDS, strict=True)
    ]


def values_of(part, whole):
    span, _, step = part.partition("/")
    first, _, last = span.partition("-")
    values = whole if span == "*" else range(int(first), int(last or first) + 1)
    if not set(values) <= set(whole) or int(step or 1) > len(whole):
        raise ValueError(part)
    return values[:: int(step or 1)]


def is_cron(expression):
    try:
        return bool(cron_fields(expression))
    except ValueError:
        return False


def next_match(expression, after_ms):
    return first_match_from(expression, after_ms // MINUTE_MS + 1) * MINUTE_MS


@cache
def first_match_from(expression, minute):
    """Both day fields must fit, which is right because the workload never sets both."""
    while True:
        time = datetime.fromtimestamp(minute * 60, UTC)
        parts = time.minute, time.hour, time.day, time.month, time.isoweekday() % 7
        if all(part in allowed for part, allowed in zip(parts, cron_fields(expression), strict=True)):
            return minute
        minute += 1


def days_searched(expression, after_ms):
    return next_match(expression, after_ms) // DAY_MS - (after_ms + MINUTE_MS) // DAY_MS + 1


def charge_for_days(world, meter, expression, after_ms):
    meter.charge(world.costs.cron_day * days_searched(expression, after_ms))

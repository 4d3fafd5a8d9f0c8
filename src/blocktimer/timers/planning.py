"""From the options of `set_timer` or an update to a plan. Nothing here writes."""

from functools import partial
from typing import cast, get_args

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.meter import Charge
from blocktimer.primitives.checks import MAX_AMOUNT, MAX_HEIGHT, name_text, whole_number
from blocktimer.primitives.errors import InvalidInput, suggest
from blocktimer.primitives.execution import Missed, TimerKind
from blocktimer.primitives.times import DAY_MS, LAST_TIME_MS
from blocktimer.rules import plan_refusals, refusals
from blocktimer.timers import clock, cron_expression, slots
from blocktimer.timers.options import Options, block_height
from blocktimer.timers.record import Plan, Timer

MOST_GRACE_MS = 30 * DAY_MS

REPEATS = ("every", "every_ms", "cron")
PLAN_OPTIONS = frozenset({*REPEATS, "at_ms", "times", "missed", "grace", "grace_ms", "max_failures"})
"""Those that an update takes too."""
BOOKING_OPTIONS = frozenset({"booked", "max_premium"})

_BY_BLOCKS = ("height", "due_height", "every", "grace")
_BY_CLOCK = ("at_ms", "every_ms", "cron", "grace_ms")
# As ms these are days early in 1970 and in 1973, and as seconds the years 2001 and 5138.
_LIKE_SECONDS = range(10**9, 10**11)


def handler_name(value: object, *, is_own: bool) -> str:
    handler = name_text(value, "the handler")
    if handler.startswith("__"):
        raise plan_refusals.special_handler(handler)
    if handler.startswith("_") and not is_own:
        raise plan_refusals.private_handler(handler)
    return handler


def kind_of(options: Options) -> TimerKind | None:
    """What the options count in, if they agree. None if none of them says."""
    for group in (REPEATS, ("height", "due_height", "at_ms")):
        if len(given := _given(options, group)) > 1:
            raise plan_refusals.exclusive(*given[:2])
    by_blocks, by_clock = _given(options, _BY_BLOCKS), _given(options, _BY_CLOCK)
    if by_blocks and by_clock:
        raise plan_refusals.mixed_units(by_blocks[0], by_clock[0])
    return "CLOCK" if by_clock else "HEIGHT" if by_blocks else None


def plan_new(block: OpenBlock, timer: Timer, options: Options, charge: Charge) -> Plan:
    """Give a new timer its kind, its plan and its expiry."""
    if "expires_at" in options:
        raise plan_refusals.has_grace_for_expiry()
    if (kind := kind_of(options)) is None or not _given(options, ("height", "at_ms", *REPEATS)):
        raise plan_refusals.no_slot()
    timer.kind = kind
    plan = timer.plan = Plan(0, _most_grace(block, timer))
    _apply(block, timer, plan, options, _first_slot(block, options), charge)
    _apply_booking(timer, plan, options)
    return plan


def plan_again(block: OpenBlock, timer: Timer, changes: Options, charge: Charge) -> Plan:
    """Change the plan of a copy of a timer. A timer with none gets one with its first repeat."""
    kind, repeats = kind_of(changes) or timer.kind, _given(changes, REPEATS)
    if timer.plan is None and not repeats:
        raise plan_refusals.needs_a_plan(min(PLAN_OPTIONS & changes.keys()))
    if kind != timer.kind and not repeats:
        own, (other, *_) = "this timer", _given(changes, (*_BY_BLOCKS, *_BY_CLOCK))
        raise plan_refusals.mixed_units(*((own, other) if kind == "CLOCK" else (other, own)))
    if (plan := timer.plan) is None:
        # Its handler came out of a payload, which may be a stranger's.
        handler_name(timer.handler, is_own=False)
        plan = timer.plan = Plan(0, _most_grace(block, timer))
    if kind != timer.kind:
        if plan.books:
            raise plan_refusals.clock_cannot_be_booked()
        timer.kind = kind
        plan.grace, plan.previous_slot = _most_grace(block, timer), None
    _apply(block, timer, plan, changes, _moved_slot(block, timer, changes), charge)
    return plan


def _apply(
    block: OpenBlock, timer: Timer, plan: Plan, options: Options, slot: int | None, charge: Charge
) -> None:
    charge(block.rules.costs.planning)
    if repeats := _given(options, REPEATS):
        first_of_repeat = _apply_repeat(block, timer, plan, repeats[0], options[repeats[0]], slot, charge)
        slot = first_of_repeat if slot is None else slot
    elif slot and plan.cron:
        # The run of the moved slot will make this search, for a flat price.
        charge((costs := block.rules.costs).cron_search)
        cron_expression.match_after(plan.cron, slot, partial(charge, costs.cron_day))
    if "grace" in options:
        plan.grace = whole_number(options["grace"], "grace", most=_most_grace(block, timer))
    if "grace_ms" in options:
        plan.grace = whole_number(options["grace_ms"], "grace_ms")
        if plan.grace > MOST_GRACE_MS:
            raise plan_refusals.grace_too_long(most_ms=MOST_GRACE_MS)
    if "times" in options:
        plan.times = whole_number(options["times"], "times, which counts all its runs,", least=plan.runs + 1)
    if "max_failures" in options:
        plan.max_failures = whole_number(options["max_failures"], "max_failures", least=1)
    if "missed" in options:
        plan.missed = _missed(options["missed"])
    if not plan.repeats:
        _check_is_single(plan)
    slots.move_to(timer, plan, plan.slot if slot is None else slot)


def _check_is_single(plan: Plan) -> None:
    if plan.times not in (None, 1):
        raise plan_refusals.needs_a_repeat("times")
    if plan.missed == "all":
        raise plan_refusals.needs_a_repeat("missed")
    if plan.max_failures:
        raise plan_refusals.needs_a_repeat("max_failures")


def _apply_repeat(
    block: OpenBlock, timer: Timer, plan: Plan, name: str, value: object, slot: int | None, charge: Charge
) -> int:
    """The repeat's first slot from now on, or the one after a stated `slot`."""
    now, costs = slots.now(block, timer), block.rules.costs
    if timer.is_clock and now == LAST_TIME_MS:
        raise plan_refusals.end_of_time()
    if name != "cron":
        furthest = _latest_time(block) if timer.is_clock else _latest_height(block)
        plan.every, plan.cron = whole_number(value, name, least=1, most=furthest - now), None
        return now + plan.every
    # Checking the fields takes about as long as the search.
    charge(2 * costs.cron_search)
    plan.every, plan.cron = None, (expression := cron_expression.normalised(value))
    match = cron_expression.first_match(expression, slot or now, partial(charge, costs.cron_day))
    if not slot and match > _latest_time(block):
        raise plan_refusals.match_past_horizon(expression, match)
    return match


def _apply_booking(timer: Timer, plan: Plan, options: Options) -> None:
    # An actor's True crosses to the host as 1.
    if (booked := options.get("booked", False)) not in (False, True) or not isinstance(booked, int):
        raise InvalidInput("booked must be True or False")
    plan.books = bool(booked)
    if plan.books and timer.is_clock:
        raise plan_refusals.clock_cannot_be_booked()
    if "max_premium" in options:
        if not plan.books:
            raise plan_refusals.premium_without_booking()
        plan.max_premium = whole_number(options["max_premium"], "max_premium", most=MAX_AMOUNT)


def _first_slot(block: OpenBlock, options: Options) -> int | None:
    if "height" in options:
        if (height := _height(block, options["height"])) <= block.height:
            raise refusals.height_passed(due=height, now=block.height)
        return height
    if "at_ms" not in options:
        return None
    if (at_ms := _time(block, options["at_ms"])) <= clock.now(block):
        raise plan_refusals.time_passed(at_ms, now_ms=clock.now(block))
    return at_ms


def _moved_slot(block: OpenBlock, timer: Timer, changes: Options) -> int | None:
    if "due_height" in changes:
        return not_in_the_past(block, timer, _height(block, changes["due_height"]))
    return not_in_the_past(block, timer, _time(block, changes["at_ms"])) if "at_ms" in changes else None


def not_in_the_past(block: OpenBlock, timer: Timer, slot: int) -> int:
    """A timer that is moved into the past is due in the next block."""
    if slot > (now := slots.now(block, timer)):
        return slot
    block.moved_into_past.add(timer.id)
    return now + 1


def _height(block: OpenBlock, value: object) -> int:
    if (height := block_height(value)) > (latest := _latest_height(block)):
        raise plan_refusals.height_past_horizon(height, latest=latest)
    return height


def _time(block: OpenBlock, value: object) -> int:
    at_ms = whole_number(value, "at_ms")
    if at_ms in _LIKE_SECONDS and clock.now(block) >= _LIKE_SECONDS.stop:
        raise plan_refusals.time_in_seconds(at_ms)
    if at_ms > (latest_ms := _latest_time(block)):
        raise plan_refusals.time_past_horizon(at_ms, latest_ms=latest_ms)
    return at_ms


def _latest_time(block: OpenBlock) -> int:
    return min(clock.now(block) + block.params.max_horizon_days * DAY_MS, LAST_TIME_MS)


def _latest_height(block: OpenBlock) -> int:
    return min(block.height + block.params.max_horizon_days * DAY_MS // block.block_time_ms, MAX_HEIGHT)


def _most_grace(block: OpenBlock, timer: Timer) -> int:
    return MOST_GRACE_MS if timer.is_clock else block.params.max_ttl_blocks


def _missed(value: object) -> Missed:
    if (word := name_text(value, "missed")) not in get_args(Missed):
        raise InvalidInput(f"unknown value {word[:80]!r} for missed; {suggest(word, get_args(Missed))}")
    return cast(Missed, word)


def _given(options: Options, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name in options]

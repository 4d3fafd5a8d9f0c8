"""The refusals of repeats, clock time, bookings and sponsors.

Protocol 1 has none of these, and later actors read only the code, so the words are free to improve.
"""

from blocktimer.primitives.address import Address, TimerId, short
from blocktimer.primitives.errors import (
    HeightFull,
    InsufficientFunds,
    InvalidInput,
    PremiumTooHigh,
    Rejected,
    Unauthorized,
    Unsupported,
)
from blocktimer.primitives.money import format_coins
from blocktimer.primitives.times import format_span, format_time

# Slots.


def no_slot() -> Rejected:
    return InvalidInput(
        "the timer has no slot; give height or at_ms, or repeat it with every, every_ms or cron"
    )


def exclusive(first: str, second: str) -> Rejected:
    return InvalidInput(f"{first} and {second} contradict each other; give only one of them")


def mixed_units(by_blocks: str, by_clock: str) -> Rejected:
    return InvalidInput(
        f"{by_blocks} counts blocks and {by_clock} goes by the clock, and a timer does one or the other; "
        "use height, every and grace, or at_ms, every_ms, cron and grace_ms"
    )


def needs_a_repeat(option: str) -> Rejected:
    return InvalidInput(f"{option} is for a timer that repeats; add every, every_ms or cron, or leave it out")


def needs_a_plan(option: str) -> Rejected:
    return InvalidInput(f"{option} is for a timer from set_timer, which this is not; schedule a new one")


def has_grace_for_expiry() -> Rejected:
    return InvalidInput(
        "a timer from set_timer has no expires_at, and never needs extending; "
        "limit a late run with grace or grace_ms, and the number of runs with times"
    )


def time_in_seconds(at_ms: int) -> Rejected:
    return InvalidInput(
        f"at_ms {at_ms:,} is {format_time(at_ms)}, so it looks like seconds; "
        f"give milliseconds, {at_ms * 1_000:_}"
    )


def time_passed(at_ms: int, *, now_ms: int) -> Rejected:
    return InvalidInput(
        f"at_ms is {format_time(at_ms)}, which is not after this block's time, {format_time(now_ms)}; "
        f"give {now_ms + 1:_} or later"
    )


def grace_too_long(*, most_ms: int) -> Rejected:
    return InvalidInput(f"grace_ms is too long; give at most {format_span(most_ms)} ({most_ms:_} ms)")


def end_of_time() -> Rejected:
    return InvalidInput("this block's time is past the year 9999, where clock slots end; go by height")


def match_past_horizon(expression: str, match_ms: int) -> Rejected:
    return bad_cron(
        expression,
        f"next matches at {format_time(match_ms)}, further ahead than max_horizon_days; make it match sooner",
    )


def time_past_horizon(at_ms: int, *, latest_ms: int) -> Rejected:
    return InvalidInput(
        f"at_ms is {format_time(at_ms)}, further ahead than max_horizon_days; "
        f"choose a time up to {format_time(latest_ms)}, which is {latest_ms:_} ms"
    )


def height_past_horizon(height: int, *, latest: int) -> Rejected:
    return InvalidInput(
        f"height {height:,} is further ahead than max_horizon_days; "
        f"give at most {latest:,}, or at_ms if you meant a time"
    )


def no_run_left(timer_id: TimerId) -> Rejected:
    return InvalidInput(
        f"timer {short(timer_id)} has begun its last run, so it has no slot to move; raise times too"
    )


def watch_cannot_take(option: str) -> Rejected:
    return InvalidInput(f"a watch runs when its keys change, so it takes no {option}; leave that out")


def private_handler(handler: str) -> Rejected:
    return Unauthorized(
        f"{handler!r} starts with _, so only its actor's own set_timer can name it; name a public handler"
    )


def special_handler(handler: str) -> Rejected:
    return InvalidInput(f"{handler!r} starts with two underscores, and cannot be a handler; use at most one")


# Cron expressions.


def bad_cron(expression: str, problem: str) -> Rejected:
    return InvalidInput(f"the cron expression {expression[:80]!r} {problem}")


def cron_step_too_wide(expression: str, field: str, step: int, unit_ms: int | None) -> Rejected:
    period = f"every_ms={step * unit_ms:_} for every {format_span(step * unit_ms)}" if unit_ms else "every_ms"
    return bad_cron(
        expression,
        f"steps by {step}, which is wider than its {field} field and would start again with it; use {period}",
    )


# Bookings.


def clock_cannot_be_booked() -> Rejected:
    return InvalidInput("a clock slot cannot be booked, as its height is unknown; use height or every")


def premium_without_booking() -> Rejected:
    return InvalidInput("max_premium limits the price of a booking; add booked=True, or leave it out")


def too_far_to_book(height: int, *, latest: int) -> Rejected:
    return InvalidInput(
        f"height {height:,} is more than max_ttl_blocks ahead, too far to book; book {latest:,} or earlier"
    )


def too_large_to_book(gas_limit: int, parameter: str, most: int) -> Rejected:
    remedy = "lower gas_limit" if most else "this chain sells none, so leave booked out"
    return InvalidInput(
        f"gas_limit {gas_limit:,} is above {parameter} ({most:,}), too large to book; {remedy}"
    )


def deposits_unsafe() -> Rejected:
    return Unsupported(
        "this chain has an actor at 0xb0, which could spend the deposits of bookings; leave booked out"
    )


def height_full(height: int, *, room: int, gas_limit: int, later: int | None) -> Rejected:
    remedy = "choose another height" if later is None else f"the nearest later height with room is {later}"
    return HeightFull(
        f"height {height} has {room:,} cycles left to book, and this needs {gas_limit:,}; {remedy}"
    )


def premium_too_high(height: int, *, premium: int, most: int) -> Rejected:
    return PremiumTooHigh(
        f"booking height {height} costs a premium of {premium:,} units, above max_premium ({most:,}); "
        "raise that, lower gas_limit or choose an emptier height"
    )


def cannot_afford_booking(payer: Address, *, price: int, available: int, by_allowance: bool) -> Rejected:
    has, remedy = ("allows", "raise its allowance") if by_allowance else ("has", "fund it")
    return InsufficientFunds(
        f"the booking takes {format_coins(price)} coins now, premium and deposit, and {short(payer)} "
        f"{has} {format_coins(available)}; {remedy} or lower gas_limit"
    )


def is_booked(timer_id: TimerId, what: str) -> Rejected:
    return InvalidInput(
        f"timer {short(timer_id)} has a booked run, which only a cancel stops, so it cannot {what}; "
        "cancel it and set a new one"
    )


# Pauses.


def too_late_to_pause(timer_id: TimerId) -> Rejected:
    return InvalidInput(f"timer {short(timer_id)} is dispatched and about to run; pause it after this block")


# Sponsors.


def needs_an_allowance(*, payer: Address, owner: Address) -> Rejected:
    return InvalidInput(
        f"fee_payer {short(payer)} gives {short(owner)} no allowance, which a repeat or a booking needs; "
        "have it call sponsor(owner, limit) before the timer is set, or let the owner pay"
    )


def sponsors_itself() -> Rejected:
    return InvalidInput("an account pays for its own timers without an allowance; name another owner")


def reserved_sponsor(sponsor: Address) -> Rejected:
    return InvalidInput(f"{short(sponsor)} is a reserved address, which pays only for itself; send it coins")

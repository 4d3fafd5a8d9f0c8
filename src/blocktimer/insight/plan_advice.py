"""What to change about a timer from `set_timer` that lost a slot or a booking."""

from collections.abc import Iterator

from blocktimer.fees.block import OpenBlock
from blocktimer.insight.story import Story
from blocktimer.insight.wording import counted, span
from blocktimer.primitives.address import short
from blocktimer.primitives.errors import HeightFull, InsufficientFunds, PremiumTooHigh
from blocktimer.primitives.events import BookingFailed, TimerBooked, TimerExpired, TimerSkipped
from blocktimer.timers.planning import MOST_GRACE_MS
from blocktimer.timers.record import Plan


def advise_on_plan(story: Story, now: OpenBlock) -> Iterator[str]:
    if story.plan and (late := max(_lateness(story, story.plan), default=0)) > story.plan.grace:
        yield _on_grace(story, late, now)
    if isinstance(failed := story.last_of(TimerBooked, BookingFailed), BookingFailed):
        yield _on_failed_booking(story, failed, now)


def _lateness(story: Story, plan: Plan) -> Iterator[int]:
    """How long after its slot a lost run had its turn, or a retry that is ahead will."""
    if (skip := story.last_of(TimerSkipped)) and skip.kind == story.latest("kind"):
        yield story.now_at(skip.height) - skip.first_slot
    if isinstance(end := story.closing_event, TimerExpired) and story.pause_event is None:
        yield story.now_at(end.height) - (end.expires_at - plan.grace)
    if (live := story.live) and live.retry_count and live.is_scheduled:
        yield story.now_at(max(live.height, story.sealed_height + 1)) - plan.slot


def _on_grace(story: Story, late: int, now: OpenBlock) -> str:
    name, most = ("grace_ms", MOST_GRACE_MS) if story.is_clock else ("grace", now.params.max_ttl_blocks)
    turn = f"A run whose turn comes {span(late, by_clock=story.is_clock)} after its slot is lost"
    if late > most:
        return f"{turn}, as no {name} is longer than {span(most, by_clock=story.is_clock)}."
    return f"{turn}. Give it {name}={late:_} or more, with room for waiting, up to {most:_}."


def _on_failed_booking(story: Story, failed: BookingFailed, now: OpenBlock) -> str:
    params = now.params
    match failed.code:
        case HeightFull.code:
            return (
                f"Height {failed.due_height:,} was sold out. It tries again after each run; if its heights "
                "stay full, lower gas_limit or shift its slots with due_height."
            )
        case PremiumTooHigh.code:
            return "Set a new timer with a higher max_premium, which no update changes, or lower gas_limit."
        case InsufficientFunds.code:
            within = ", and within its allowance" if story.on_allowance else ""
            return (
                f"Keep a premium and a deposit on {short(story.latest('fee_payer'))}{within}: each run books "
                "the next. quote gives the price."
            )
    return (
        f"Lower every or gas_limit: a booking is at most {counted(params.max_ttl_blocks, 'block')} ahead, "
        f"and a height sells {params.booked_cycles_per_block:,} cycles."
    )

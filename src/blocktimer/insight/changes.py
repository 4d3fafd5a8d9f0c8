"""What happened to a timer beside its fires, a line for each event."""

from collections.abc import Iterator

from blocktimer.insight import pauses
from blocktimer.insight.outcomes import why_dead
from blocktimer.insight.story import Story
from blocktimer.insight.wording import coins, counted, moment
from blocktimer.ledger.advice import funding
from blocktimer.primitives.address import short
from blocktimer.primitives.events import (
    BidAgentFailed,
    BookingFailed,
    TimerCharged,
    TimerDeadLettered,
    TimerExtended,
    TimerPaused,
    TimerResumed,
    TimerSkipped,
    TimerUpdated,
    TipHeld,
)


def changes_of(story: Story) -> Iterator[str]:
    """Bookings, hits and a tip that is held as before are left out, as each run may have one."""
    last_held = ""
    for event in story.events:
        match event:
            case TimerUpdated():
                change = f"its owner changed {', '.join(event.changed) or 'nothing'}"
            case TimerExtended():
                who = "governance" if event.by_governance else "its owner"
                change = f"{who} moved its expiry to {event.expires_at:,}"
            case BidAgentFailed():
                change = f"its agent {short(event.agent)} failed, so no quote counted: {event.error}"
            case TimerDeadLettered(final=False):
                change = f"a fire was dead-lettered, {why_dead(event)}"
            case TimerSkipped():
                change = skipped(event)
            case TimerPaused():
                change = paused(event)
            case TimerResumed():
                change = f"{'its owner' if event.by == event.owner else short(event.by)} resumed it"
            case BookingFailed():
                change = not_booked(event)
            case TipHeld() if held(event) != last_held:
                change = last_held = held(event)
            case TimerCharged(cause="forfeit" | "skip"):
                change = charged(event)
            case _:
                continue
        yield f"block {event.height:,}: {change}"


def held(event: TipHeld) -> str:
    if not event.is_mishap:
        return f"its tip was backed in full, with {coins(event.amount)} held"
    share = funding.share_backed(event.stated_fp, event.backed_fp)
    return f"{share} was backed, with {coins(event.amount)}: half of what its payer could spare"


def charged(event: TimerCharged) -> str:
    if event.cause == "skip":
        return f"it paid {coins(event.fee)} for its place in the window, though its run was too late to start"
    return (
        f"it forfeited {coins(event.fee)} of its held tip, as it took a place in the window and did not run"
    )


def skipped(event: TimerSkipped) -> str:
    by_clock = event.kind == "CLOCK"
    return (
        f"it skipped {'the slots' if event.count is None else counted(event.count, 'slot')} from "
        f"{moment(event.first_slot, by_clock=by_clock)}, past the grace, to go on with "
        f"{moment(event.next_slot, by_clock=by_clock)}"
    )


def paused(event: TimerPaused) -> str:
    short_by = f", needing {coins(event.required)} with {coins(event.available)} to draw on"
    return f"it was paused {pauses.WHY[event.cause]}{short_by if event.cause == 'unfunded' else ''}"


def not_booked(event: BookingFailed) -> str:
    # What follows the semicolon is a remedy for a new timer, which a live one may not be able to follow.
    reason = event.error.partition(";")[0] or event.code
    return f"its run at {event.due_height:,} could not be booked, so it is an ordinary one: {reason}"

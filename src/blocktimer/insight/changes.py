"""What happened to a timer beside its fires, a line for each event."""

from collections.abc import Iterator

from blocktimer.insight import pauses
from blocktimer.insight.outcomes import why_dead
from blocktimer.insight.story import Story
from blocktimer.insight.wording import coins, counted, moment
from blocktimer.primitives.address import short
from blocktimer.primitives.events import (
    BidAgentFailed,
    BookingFailed,
    TimerDeadLettered,
    TimerExtended,
    TimerPaused,
    TimerResumed,
    TimerSkipped,
    TimerUpdated,
)


def changes_of(story: Story) -> Iterator[str]:
    """Bookings are left out, as a repeat has one for each run."""
    for event in story.events:
        match event:
            case TimerUpdated():
                change = f"its owner changed {', '.join(event.changed) or 'nothing'}"
            case TimerExtended():
                who = "governance" if event.by_governance else "its owner"
                change = f"{who} moved its expiry to {event.expires_at:,}"
            case BidAgentFailed():
                change = f"its agent {short(event.agent)} failed, so it had the default bid: {event.error}"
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
            case _:
                continue
        yield f"block {event.height:,}: {change}"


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

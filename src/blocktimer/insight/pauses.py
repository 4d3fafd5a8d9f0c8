"""Why a timer is paused, who may resume it and until when."""

from collections.abc import Iterator

from blocktimer.fees.block import OpenBlock
from blocktimer.insight.story import Story
from blocktimer.primitives.address import short
from blocktimer.primitives.events import TimerExpired, TimerPaused
from blocktimer.primitives.execution import PauseCause
from blocktimer.timers import deadlines
from blocktimer.timers.lifecycle import RESUMED_BY_ANYONE
from blocktimer.timers.record import Pause, Timer

WHY: dict[PauseCause, str] = {
    "owner": "by its owner",
    "failures": "after too many failed runs in a row (max_failures)",
    "search": "as its gas_limit does not cover the search for its next slot",
    "unfunded": "for lack of funds",
    "starved": "after too many dropped runs in a row",
}
_BEFORE_RESUMING: dict[PauseCause, str] = {
    "owner": "To go on",
    "search": "Once update_timer has raised its gas_limit",
}


def since(event: TimerPaused) -> str:
    return f"was paused at block {event.height:,} {WHY[event.cause]}"


def that_ended(story: Story) -> TimerPaused | None:
    """The pause that a timer expired of. A watch may meet its own expiry first."""
    end, pause = story.closing_event, story.pause_event
    if not isinstance(end, TimerExpired) or pause is None:
        return None
    return None if story.is_watch and end.expires_at < pause.until else pause


def standing(story: Story, live: Timer, pause: Pause) -> str:
    """What follows "it"."""
    paused = since(story.pause_event) if story.pause_event else f"is paused {WHY[pause.cause]}"
    if (last := last_chance(story, live)) <= story.sealed_height:
        return f"{paused}, and resuming it now would only end it"
    who = "anyone" if pause.cause in RESUMED_BY_ANYONE else "only its owner"
    return f"{paused}, and {who} may resume it, until block {last:,}"


def last_chance(story: Story, live: Timer) -> int:
    """The last block in which resuming leads to a run. A timer with one slot must be resumed before that."""
    last, plan = deadlines.deadline(live) or 0, live.plan
    if plan is None:
        return last if live.is_watch else min(last, live.height - 1)
    if plan.runs_left == 0:
        return 0
    if plan.repeats:
        return last
    return min(last, (story.ledger.height_at(plan.slot) if live.is_clock else plan.slot) - 1)


def advise_on_resuming(story: Story, live: Timer, pause: Pause, now: OpenBlock) -> Iterator[str]:
    """It comes after the advice on what to mend first."""
    who = "any account" if pause.cause in RESUMED_BY_ANYONE else f"its owner, {short(live.owner)},"
    plan, deadline = live.plan, deadlines.deadline(live) or 0
    if now.height > deadline or (plan and plan.runs_left == 0 and not plan.repeats):
        yield "Set a new timer: this one can no longer run."
    elif (last := last_chance(story, live)) >= now.height:
        mended = _BEFORE_RESUMING.get(pause.cause, "Once the cause is gone")
        yield f"{mended}, have {who} call resume_timer by block {last:,}."
    else:
        change = f"give it a later {'at_ms' if live.is_clock else 'due_height'}"
        if plan and plan.runs_left == 0:
            change = f"raise times above {plan.runs:,}"
        yield (
            f"It has no slot left: {change} with update_timer, and then have {who} call resume_timer by "
            f"block {deadline:,}."
        )

"""What to change about a timer that has ended, or about a live one that is heading for trouble."""

from collections.abc import Iterator

from blocktimer.fees.block import OpenBlock
from blocktimer.insight import money, pauses
from blocktimer.insight.fire_advice import advise_on_fires
from blocktimer.insight.plan_advice import advise_on_plan
from blocktimer.insight.story import Story
from blocktimer.insight.wording import counted, sentence
from blocktimer.ledger.advice import remedies
from blocktimer.primitives.events import TimerCancelledInsufficientFunds, TimerDeadLettered, TimerExpired
from blocktimer.timers.options import latest_expiry
from blocktimer.timers.record import Timer


def advise_on_ending(story: Story, now: OpenBlock) -> Iterator[str]:
    yield from advise_on_fires(story, now)
    yield from advise_on_plan(story, now)
    match end := story.closing_event:
        case TimerExpired():
            yield _on_expired(story, end, now)
        case TimerCancelledInsufficientFunds():
            yield from money.advise_on_dropped(story, end, now)
        case TimerDeadLettered(cause="carry_forward"):
            yield (
                f"Schedule it again: a timer waits at most {counted(now.params.max_carry_forward, 'block')} "
                "(max_carry_forward)."
            )
    yield from money.advise_on_backing(story, now)
    if live := story.live:
        yield from _on_expiry_ahead(live, now)
        yield from money.advise_on_funds(story, live, now)


def _on_expired(story: Story, end: TimerExpired, now: OpenBlock) -> str:
    lifetime = now.params.max_ttl_blocks
    if pause := pauses.that_ended(story):
        if end.height > pause.until:
            return f"Set it again. A pause lasts at most {counted(lifetime, 'block')} (max_ttl_blocks)."
        return "Set it again. Slots that pass during a pause never run, so resume a timer before its last."
    if story.has_plan:
        return "Set it again: a run cannot start after its grace."
    if story.latest("kind") is None and remedies.has_plans(now):
        return "Schedule it again, with more time to start. Which call it came from is no longer known."
    due = story.due_height if story.latest("kind") == "HEIGHT" else None
    earliest = due if due and due > end.expires_at else end.height
    if story.scheduled is None or earliest - story.scheduled.height <= lifetime:
        return f"Set expires_at to {earliest:,} or later, with room for waiting, or extend it in time."
    remedy = "extend it in time"
    if not story.is_watch:
        remedy = remedies.for_a_far_height(now, earliest - story.scheduled.height)
    return f"Its expiry can be at most {counted(lifetime, 'block')} ahead (max_ttl_blocks), so {remedy}."


def _on_expiry_ahead(live: Timer, now: OpenBlock) -> Iterator[str]:
    if live.plan is None and live.expires_at < (earliest := max(live.height, now.height)):
        remedy = f"extend it to {max(earliest, now.height + 1):,} or later"
        if live.is_swept:
            remedy += f", by block {max(live.expires_at, now.height):,}, after which it is removed"
        if earliest > latest_expiry(now):
            remedy = remedies.for_a_far_height(now, earliest - now.height, live)
        yield sentence(f"{remedy}: it expires at {live.expires_at:,}, before it can fire")

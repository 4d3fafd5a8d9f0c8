"""Following a re-arming loop forward, to the timer that is live or the one at which it broke."""

from typing import NamedTuple

from blocktimer.insight.endings import outcome_of
from blocktimer.insight.explanation import Loop
from blocktimer.insight.story import Story
from blocktimer.ledger.blocks import Body
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import TimerId, short
from blocktimer.primitives.events import TimerScheduled

# Budgets are in events read, and a block counts for some events by itself.
WALK_BUDGET = 30_000
SEARCH_BUDGET = 200_000
_BLOCK_COST = 20
_MOST_SIBLINGS = 8


class Followed(NamedTuple):
    loop: Loop
    last: Story
    notes: list[str]


def follow_loop(ledger: Ledger, story: Story) -> Followed | None:
    """None for a timer that no fire scheduled, and whose own fire scheduled none."""
    first_id, position = _lineage(story)
    last, notes = _walk(ledger, story), []
    if last is story and not position:
        return None
    if _children(last) and (latest := _latest_like(ledger, last)):
        notes.append(
            f"The loop was followed link by link to {short(last.timer_id)}, and from there to the latest "
            "timer with the same origin and handler."
        )
        last = _walk(ledger, Story(ledger, latest))
    length = _lineage(last)[1] + 1
    if _children(last):
        notes.append(f"The loop goes on past what was read; explain {short(last.timer_id)} to follow it.")
    loop = Loop(
        first_timer_id=first_id,
        last_timer_id=last.timer_id,
        position=position,
        length=length,
        status=last.status,
        ended_at=last.ending.height if last.ending and not _children(last) else None,
        error=last.error if last.ending else "",
        summary=(
            f"It is number {position + 1:,} of {length:,} timers, each scheduled by the fire of the one "
            f"before, starting with {short(first_id)}.\n{_fate(last)}"
        ),
    )
    return Followed(loop, last, notes)


def _fate(last: Story) -> str:
    what = f"{short(last.timer_id)} {outcome_of(last)}"
    if last.live or _children(last):
        return f"The loop goes on: {what}."
    if last.status == "fired":
        return f"The loop stopped: {what}, and scheduled no other."
    return f"The loop broke: {what}."


def _lineage(story: Story) -> tuple[TimerId, int]:
    """The first timer of the line, and how many came before this one."""
    if known := story.live or story.scheduled:
        return known.loop_id or story.timer_id, known.generation
    if children := _children(story):
        return children[0].loop_id or story.timer_id, children[0].generation - 1
    return story.timer_id, 0


def _walk(ledger: Ledger, story: Story) -> Story:
    budget = WALK_BUDGET
    while budget > 0 and (children := _children(story)):
        kind = (story.actor, story.latest("handler"))
        alike = [child for child in children if (child.actor, child.handler) == kind] or children
        heirs = [Story(ledger, child.timer_id) for child in alike[-_MOST_SIBLINGS:]]
        budget -= sum(_cost(body) for heir in heirs for body in heir.bodies)
        # A fire may schedule one-off jobs beside its successor, which is the one that goes on or breaks.
        story = max(heirs, key=lambda heir: (bool(_children(heir)), heir.status != "fired"))
    return story


def _children(story: Story) -> list[TimerScheduled]:
    """A watch goes on by itself, so what its fires schedule does not re-arm it."""
    if not story.fires or story.latest("kind") == "STATE_WATCH":
        return []
    events = (event for body in story.bodies for event in body.end_events)
    return [one for one in events if isinstance(one, TimerScheduled) and one.parent == story.timer_id]


def _latest_like(ledger: Ledger, story: Story) -> TimerId | None:
    """Search back from the newest block, so that the length of the loop does not matter."""
    first_id, position = _lineage(story)
    wanted, budget = (first_id, story.actor, story.latest("handler")), SEARCH_BUDGET
    heights = ledger.history.heights_of_actor(story.actor, story.fires[-1].height, reverse=True)
    for body in filter(None, map(ledger.history.body, heights)):
        for event in reversed(body.end_events):
            if (
                isinstance(event, TimerScheduled)
                and (event.loop_id, event.actor, event.handler) == wanted
                and event.generation > position
            ):
                return event.timer_id
        if (budget := budget - _cost(body)) <= 0:
            break
    return None


def _cost(body: Body) -> int:
    return _BLOCK_COST + sum(1 for _ in body.events())

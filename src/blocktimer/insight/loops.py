"""Following a re-arming loop forward, to the timer that is live or the one at which it broke."""

from collections.abc import Iterator
from typing import NamedTuple

from blocktimer.insight.explanation import Loop
from blocktimer.insight.outcomes import outcome_of
from blocktimer.insight.story import Story
from blocktimer.ledger.blocks import Body
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import TimerId, short
from blocktimer.primitives.events import TimerPlanned, TimerScheduled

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
    """None for a timer that is no link of one: a watch, a repeat, or one with neither parent nor child."""
    if story.goes_on:
        return None
    first_id, position = _lineage(story)
    walked: set[TimerId] = set()
    last, notes = _walk(ledger, story, WALK_BUDGET, walked), []
    if last is story and (not position or (position == 1 and _goes_on(ledger, first_id))):
        return None
    if _children(last) and _has_twin(ledger, story, last, walked):
        last = _walk(ledger, last, SEARCH_BUDGET, walked)
    elif _children(last) and (latest := _latest_like(ledger, last)):
        notes.append(
            f"The loop was followed link by link to {short(last.timer_id)}, and from there to the latest "
            "timer with the same origin and handler."
        )
        last = _walk(ledger, Story(ledger, latest), WALK_BUDGET, walked)
    length = _lineage(last)[1] + 1
    if _children(last):
        notes.append(f"The loop goes on past what was read; explain {short(last.timer_id)} to follow it.")
    loop = Loop(
        first_timer_id=first_id,
        last_timer_id=last.timer_id,
        position=position,
        length=length,
        status=last.status,
        ended_at=last.closing_event.height if last.closing_event and not _children(last) else None,
        error=last.error if last.closing_event else "",
        summary=(
            f"It is number {position + 1:,} of {length:,} timers, each scheduled by the fire of the one "
            f"before, starting with {short(first_id)}.\n{_fate(last)}"
        ),
    )
    return Followed(loop, last, notes)


def _goes_on(ledger: Ledger, timer_id: TimerId) -> bool:
    """What a watch or a repeat schedules is a job beside it, and does not re-arm it."""
    return Story(ledger, timer_id).goes_on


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


def _walk(ledger: Ledger, story: Story, budget: int, walked: set[TimerId]) -> Story:
    """Adds each timer that it leaves behind to `walked`."""
    while budget > 0 and (children := _children(story)):
        walked.add(story.timer_id)
        kind = (story.actor, story.latest("handler"))
        alike = [child for child in children if (child.actor, child.handler) == kind] or children
        heirs = [Story(ledger, child.timer_id) for child in alike[-_MOST_SIBLINGS:]]
        budget -= sum(_cost(body) for heir in heirs for body in heir.bodies)
        # A fire may schedule one-off jobs beside its successor, which is the one that goes on or breaks.
        story = max(heirs, key=lambda heir: (bool(_children(heir)), heir.status != "fired"))
    return story


def _children(story: Story) -> list[TimerScheduled]:
    """A watch or a repeat goes on by itself, so it has none. A repeat that a fire starts is none either."""
    if not story.fires or story.goes_on:
        return []
    events = [event for body in story.bodies for event in body.end_events]
    repeats = {one.timer_id for one in events if isinstance(one, TimerPlanned) and (one.every or one.cron)}
    scheduled = (one for one in events if isinstance(one, TimerScheduled) and one.parent == story.timer_id)
    return [one for one in scheduled if one.timer_id not in repeats]


def _has_twin(ledger: Ledger, first: Story, last: Story, walked: set[TimerId]) -> bool:
    """Whether a loop with the same origin and handler ran beside this one, so that a jump could stray."""
    beside = _scheduled_like(ledger, last, first.fires[-1].height + 1, last.fires[-1].height - 1)
    return any(event.parent not in walked for event in beside)


def _latest_like(ledger: Ledger, story: Story) -> TimerId | None:
    """The last timer to re-arm. Searched from the newest block, so the length of the loop does not matter."""
    position = _lineage(story)[1]
    later = _scheduled_like(ledger, story, story.fires[-1].height, ledger.height)
    return next((event.parent for event in later if event.generation > position), None)


def _scheduled_like(ledger: Ledger, story: Story, first: int, last: int) -> Iterator[TimerScheduled]:
    """The timers with its origin, actor and handler that fires in these blocks scheduled, newest first."""
    wanted, budget = (_lineage(story)[0], story.actor, story.latest("handler")), SEARCH_BUDGET
    heights = ledger.history.heights_of_actor(story.actor, first, last, reverse=True)
    for body in filter(None, map(ledger.history.body, heights)):
        for event in reversed(body.end_events):
            if isinstance(event, TimerScheduled) and (event.loop_id, event.actor, event.handler) == wanted:
                yield event
        if (budget := budget - _cost(body)) <= 0:
            return


def _cost(body: Body) -> int:
    return _BLOCK_COST + sum(1 for _ in body.events())

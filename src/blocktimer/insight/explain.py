"""Why a timer fired when it did, or why it did not."""

from collections.abc import Iterator

from blocktimer.insight.endings import advise_on_ending, outcome_of, precharge_of, why_dead
from blocktimer.insight.explanation import Explanation, Wait
from blocktimer.insight.fires import fire_of
from blocktimer.insight.lookup import history_gap, resolve_timer
from blocktimer.insight.loops import Followed, follow_loop
from blocktimer.insight.story import Story
from blocktimer.insight.wait_wording import advise_on_wait
from blocktimer.insight.waits import find_waits
from blocktimer.insight.wording import counted
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import short
from blocktimer.primitives.events import BidAgentFailed, TimerDeadLettered, TimerExtended, TimerUpdated

__all__ = ["Explanation", "explain"]


def explain(ledger: Ledger, timer_id_or_prefix: bytes | str) -> Explanation:
    """For a live or an ended timer, named by its id or by a start that no other id has."""
    story = Story(ledger, resolve_timer(ledger, timer_id_or_prefix))
    waits, unread_waiting = find_waits(ledger, story)
    fires, scheduled = tuple(map(fire_of, story.fires)), story.scheduled
    followed = follow_loop(ledger, story)
    fire_count = story.fires[-1].fire_seq + 1 if story.fires else 0
    return Explanation(
        timer_id=story.timer_id,
        height=ledger.height,
        status=story.status,
        summary=f"It {outcome_of(story)}.",
        kind=story.latest("kind"),
        actor=story.actor,
        owner=story.owner,
        fee_payer=story.latest("fee_payer"),
        handler=story.latest("handler"),
        gas_limit=story.latest("gas_limit"),
        scheduled_at=scheduled.height if scheduled else story.latest("scheduled_at"),
        scheduled_by=story.moments[0].sender if scheduled else None,
        parent=scheduled.parent if scheduled else None,
        due_height=story.due_height,
        expires_at=story.latest("expires_at"),
        ended_at=story.closing_event.height if story.closing_event else None,
        waits=tuple(waits),
        fires=fires,
        fire_count=story.live.fire_seq if story.live else fire_count,
        precharge=sum(fire.precharge for fire in fires),
        refund=sum(fire.refund for fire in fires),
        burned=sum(fire.burned for fire in fires),
        tip=sum(fire.tip for fire in fires),
        error=story.error,
        changes=tuple(_changes(story)),
        loop=followed.loop if followed else None,
        warnings=tuple(
            n.message for body in story.bodies for n in body.notices if n.timer_id == story.timer_id
        ),
        advice=tuple(dict.fromkeys(_advice(ledger, story, waits, followed))),
        notes=(*_notes(ledger, story, unread_waiting), *(followed.notes if followed else ())),
    )


def _changes(story: Story) -> Iterator[str]:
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
            case _:
                continue
        yield f"block {event.height:,}: {change}"


def _advice(ledger: Ledger, story: Story, waits: list[Wait], followed: Followed | None) -> Iterator[str]:
    now = ledger.next_block()
    if followed and followed.loop.ended_at is not None and followed.loop.status != "fired":
        yield from advise_on_ending(followed.last, now)
        yield f"Nothing restarts the loop by itself: schedule {followed.last.latest('handler')} again."
    yield from advise_on_ending(story, now)
    for wait in {wait.cause: wait for wait in waits}.values():
        yield from advise_on_wait(wait, story, now, precharge_of(story, now))


def _notes(ledger: Ledger, story: Story, unread_waiting: int) -> Iterator[str]:
    if story.scheduled is None and (gap := history_gap(ledger)):
        yield gap
    if story.read_from:
        yield f"Its fires, waits and money are given from block {story.read_from:,} on; events has all."
    if unread_waiting:
        yield f"The first {counted(unread_waiting, 'block')} of its waiting are left out."

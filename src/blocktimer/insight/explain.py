"""Why a timer fired when it did, or why it did not."""

from collections.abc import Iterator

from blocktimer.insight import pauses
from blocktimer.insight.changes import changes_of
from blocktimer.insight.endings import advise_on_ending
from blocktimer.insight.explanation import Explanation, Wait
from blocktimer.insight.fires import Fire, fire_of
from blocktimer.insight.lookup import history_gap, resolve_timer
from blocktimer.insight.loops import Followed, follow_loop
from blocktimer.insight.money import charges_of
from blocktimer.insight.outcomes import outcome_of
from blocktimer.insight.plan_record import terms_of
from blocktimer.insight.story import Story
from blocktimer.insight.timers import next_runs
from blocktimer.insight.wait_advice import advise_on_waits
from blocktimer.insight.waits import find_waits
from blocktimer.insight.wording import counted
from blocktimer.ledger.advice import remedies
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.events import TimerBooked

__all__ = ["Explanation", "explain"]

NEXT_RUNS = 3


def explain(ledger: Ledger, timer_id_or_prefix: bytes | str) -> Explanation:
    """For a live or an ended timer, named by its id or by a start that no other id has."""
    story = Story(ledger, resolve_timer(ledger, timer_id_or_prefix))
    waits, unread_waiting = find_waits(ledger, story)
    fires, scheduled, live = tuple(_fires(story)), story.scheduled, story.live
    pause = live.pause if live else None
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
        expires_at=None if story.has_plan else story.latest("expires_at"),
        ended_at=story.closing_event.height if story.closing_event else None,
        waits=tuple(waits),
        fires=fires,
        fire_count=live.fire_seq if live else fire_count,
        precharge=sum(fire.precharge for fire in fires),
        refund=sum(fire.refund for fire in fires),
        burned=sum(fire.burned for fire in fires),
        tip=sum(fire.tip for fire in fires),
        error=story.error,
        changes=tuple(changes_of(story)),
        loop=followed.loop if followed else None,
        warnings=tuple(
            n.message for body in story.bodies for n in body.notices if n.timer_id == story.timer_id
        ),
        advice=tuple(dict.fromkeys(_advice(ledger, story, waits, followed))),
        notes=(*_notes(ledger, story, unread_waiting), *(followed.notes if followed else ())),
        plan=terms_of(story.plan, by_clock=story.is_clock, is_live=live is not None) if story.plan else None,
        next_runs=tuple(next_runs(ledger, live.id, NEXT_RUNS)) if live and live.repeats else (),
        booked=bool(live and live.booking),
        premiums=sum(event.premium for event in story.events if isinstance(event, TimerBooked)),
        pause_cause=pause.cause if pause else None,
        paused_until=pause.until if pause else None,
        tip_held=live.stake.amount if live and live.stake else 0,
        charges=charges_of(story),
    )


def _fires(story: Story) -> Iterator[Fire]:
    books = story.books
    outputs = {
        output.deliver_id: output
        for body in story.bodies
        for output in body.outputs
        if output.timer_id == story.timer_id
    }
    for event in story.fires:
        summary = story.ledger.history.summary(event.height) if books else None
        time_ms = story.now_at(event.height) if story.is_clock else None
        yield fire_of(event, summary.lane if summary else None, time_ms, outputs.get(event.deliver_id))


def _advice(ledger: Ledger, story: Story, waits: list[Wait], followed: Followed | None) -> Iterator[str]:
    now = ledger.next_block()
    if followed and followed.loop.ended_at is not None and followed.loop.status != "fired":
        yield from advise_on_ending(followed.last, now)
        again = f"Nothing restarts the loop by itself: schedule {followed.last.latest('handler')} again"
        yield f"{again}, or {repeat}." if (repeat := remedies.for_a_loop(now)) else f"{again}."
    yield from advise_on_ending(story, now)
    yield from advise_on_waits(waits, story, now)
    if story.live and story.live.pause:
        yield from pauses.advise_on_resuming(story, story.live, story.live.pause, now)


def _notes(ledger: Ledger, story: Story, unread_waiting: int) -> Iterator[str]:
    if story.scheduled is None and (gap := history_gap(ledger)):
        yield gap
    if story.read_from:
        yield f"Its story is given from block {story.read_from:,} on; events has all."
    if unread_waiting:
        yield f"The first {counted(unread_waiting, 'block')} of its waiting are left out."

"""Which timers of a chain deserve an explanation when something has gone wrong."""

from collections.abc import Iterator
from itertools import islice

from blocktimer.insight.explain import explain
from blocktimer.insight.wording import counted, page, section
from blocktimer.ledger.blocks import Body
from blocktimer.ledger.jobs import open_jobs
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import TimerId, short
from blocktimer.primitives.events import (
    Event,
    JobFailed,
    JobTimedOut,
    MessageFailed,
    ScheduleExecuted,
    TimerEvent,
    TimerFired,
)
from blocktimer.timers.table import all_timers

RECENT_BLOCKS = 1_000
MOST_WARNINGS = 10
MOST_TIMERS = 3
_MOST_LIVE = 10_000


def review(ledger: Ledger) -> str:
    """The latest warnings and failures, and explanations of the timers most likely to be at fault."""
    bodies = list(_recent_bodies(ledger))
    events = [event for body in bodies for event in body.events()]
    warnings = [f"block {one.height:,}: {one.message}" for body in bodies for one in body.notices]
    failures = [line for event in events if (line := _failure_outside_timers(event))]
    waiting = [
        f"{job.kind} job {short(job.id)} of {short(job.actor)} times out at block {job.expires_at:,}"
        for job in islice(open_jobs(ledger.state), _MOST_LIVE)
    ]
    suspects = list(dict.fromkeys(_suspects(ledger, events)))
    others = len(suspects) - MOST_TIMERS
    return page(
        f"Height {ledger.height:,}, policy {ledger.params.policy}"
        + (f"; block {ledger.height + 1:,} is open, and its timers have not run." if ledger.builder else "."),
        *section(f"Warnings ({_share(warnings)})", warnings[-MOST_WARNINGS:]),
        *section(f"Failed messages, jobs and schedules ({_share(failures)})", failures[-MOST_WARNINGS:]),
        *section(f"Open jobs ({_share(waiting)})", waiting[-MOST_WARNINGS:]),
        *(f"\n{explain(ledger, timer_id)}" for timer_id in suspects[:MOST_TIMERS]),
        *([f"\nAnd {counted(others, 'more timer')}; see chain.explain(timer_id)."] if others > 0 else []),
    )


def _recent_bodies(ledger: Ledger) -> Iterator[Body]:
    heights = list(islice(ledger.history.heights(reverse=True), RECENT_BLOCKS))
    yield from filter(None, map(ledger.history.body, reversed(heights)))
    if ledger.builder:
        yield ledger.builder.open_body()


def _suspects(ledger: Ledger, events: list[Event]) -> Iterator[TimerId]:
    """Those that went wrong, the latest first; then the overdue, the paused, the late and the rest."""
    latest_first = [event for event in reversed(events) if isinstance(event, TimerEvent)]
    yield from (event.timer_id for event in latest_first if event.is_mishap)
    live = sorted(islice(all_timers(ledger.state), _MOST_LIVE), key=lambda one: (one.height, one.serial))
    yield from (timer.id for timer in live if timer.status_at(ledger.height) == "waiting")
    yield from (timer.id for timer in live if timer.pause)
    yield from (e.timer_id for e in latest_first if isinstance(e, TimerFired) and e.height > e.due_height)
    yield from (event.timer_id for event in latest_first if event.removal)
    yield from (timer.id for timer in live)


def _failure_outside_timers(event: Event) -> str:
    if isinstance(event, MessageFailed):
        return f"block {event.height:,}: a message failed: {event.error}"
    if isinstance(event, JobFailed):
        return f"block {event.height:,}: a runner gave up on job {short(event.job_id)}: {event.reason}"
    if isinstance(event, JobTimedOut):
        unheard = event.error and f", and its actor did not hear of it: {event.error}"
        return f"block {event.height:,}: job {short(event.job_id)} timed out{unheard}"
    if isinstance(event, ScheduleExecuted) and not event.ok:
        return f"block {event.height:,}: schedule {event.schedule!r} failed: {event.error}"
    return ""


def _share(lines: list[str]) -> str:
    return f"the last {MOST_WARNINGS} of {len(lines):,}" if len(lines) > MOST_WARNINGS else f"{len(lines)}"

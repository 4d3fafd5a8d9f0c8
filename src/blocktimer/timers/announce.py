"""The events that restate much of a timer's record."""

from collections.abc import Iterable

from blocktimer.primitives.events import TimerDeadLettered, TimerScheduled, TimerUpdated
from blocktimer.timers.record import Timer


def scheduled(height: int, timer: Timer, parent: Timer | None) -> TimerScheduled:
    return TimerScheduled(
        height=height,
        timer_id=timer.id,
        actor=timer.target,
        owner=timer.owner,
        kind=timer.kind,
        due_height=timer.height,
        handler=timer.handler,
        fee_payer=timer.fee_payer,
        gas_limit=timer.gas_limit,
        expires_at=timer.expires_at,
        parent=parent.id if parent else None,
        generation=timer.generation,
        loop_id=timer.loop_id,
        sequence=timer.sequence,
    )


def updated(height: int, timer: Timer, changed: Iterable[str]) -> TimerUpdated:
    names = tuple(sorted(changed))
    return TimerUpdated(
        height, timer.id, timer.target, timer.owner, names, timer.height, timer.gas_limit, timer.sequence
    )


def dead_lettered(height: int, timer: Timer, cause: str, skip_count: int) -> TimerDeadLettered:
    return TimerDeadLettered(
        height, timer.id, timer.target, timer.owner, cause, skip_count, timer.retry_count, not timer.is_watch
    )

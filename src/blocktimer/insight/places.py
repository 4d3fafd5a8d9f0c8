"""Where in the calendar a timer lay, from event to event.

No event marks the arming of a retry, of a repeat's next run or of a clock slot. The event that ends such
a wait mostly tells when it began. Where it does not, the place is only a lower bound.
"""

from collections.abc import Iterator
from typing import NamedTuple

from blocktimer.insight.story import Story
from blocktimer.primitives.events import (
    TimerDeadLettered,
    TimerFired,
    TimerPaused,
    TimerPlanned,
    TimerResumed,
    TimerScheduled,
    TimerSkipped,
    TimerUpdated,
    WatchHit,
)


class Place(NamedTuple):
    due_height: int
    sequence: int | None
    filed_at: int
    is_sure: bool = True
    """If not, the timer was due at this height or at a later one, if at all."""


def times_due(story: Story) -> Iterator[tuple[Place, int]]:
    """Each place that the timer held, and the last block that judged it there."""
    place, has_failed, is_paused = _after(0), False, False
    fired_at, by_clock = {fire.height for fire in story.fires}, story.is_clock
    for event, _, after_window in story.moments:
        if event.height < story.read_from:
            continue
        height, last = event.height, event.height if after_window else event.height - 1
        if isinstance(event, TimerScheduled | TimerPlanned | TimerSkipped):
            by_clock = event.kind == "CLOCK"  # An update can change it.
        match event:
            case TimerFired():
                yield _at(event.due_height, place, by_clock), last
                place, has_failed = _after(height), not event.ok
            case TimerDeadLettered():
                if event.cause == "carry_forward":
                    yield _at(last + 1 - event.skip_count, place, by_clock), last
                place, has_failed = _after(height), False
            case TimerSkipped() if height not in fired_at:
                if not (place.is_sure or has_failed or by_clock) and place.filed_at:
                    place = _at(max(event.first_slot, place.due_height), place, by_clock)
                yield place, last
                place, has_failed = _armed(height, None if by_clock else event.next_slot), False
            case TimerPaused():
                yield place, last
                place, has_failed, is_paused = _after(height), False, True
            case TimerResumed():
                place, is_paused = _armed(height, None if by_clock else event.slot), False
            case TimerScheduled() | WatchHit():
                due_height = height if isinstance(event, WatchHit) else event.due_height
                place = Place(due_height, event.sequence, height) if due_height else _after(height - 1)
            case TimerUpdated() if not is_paused:
                if 0 < event.due_height <= last or (place.is_sure and place.due_height == event.due_height):
                    place = _at(event.due_height, place, by_clock)._replace(sequence=event.sequence)
                else:
                    yield place, last
                    place = (
                        Place(event.due_height, event.sequence, height) if event.due_height else _after(last)
                    )
            case _ if event.closes:
                yield place, last
    if (live := story.live) and live.is_scheduled:
        yield _at(live.height, place, by_clock)._replace(sequence=live.sequence), story.sealed_height


def _after(height: int) -> Place:
    return Place(height + 1, None, height, is_sure=False)


def _armed(height: int, slot: int | None) -> Place:
    return _after(height) if slot is None else Place(max(slot, height + 1), None, height)


def _at(due_height: int, known: Place, by_clock: bool) -> Place:
    if known.is_sure and known.due_height == due_height:
        return known
    # A clock slot enters the calendar only when it has come.
    is_filed_then = not known.is_sure and known.filed_at and not by_clock
    return Place(due_height, None, known.filed_at if is_filed_then else due_height - 1)

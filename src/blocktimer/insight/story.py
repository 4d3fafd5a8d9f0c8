"""What state and history hold about one timer."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from blocktimer.insight.explanation import Status
from blocktimer.ledger.blocks import Body
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.events import TimerEvent, TimerFired, TimerScheduled, WatchHit
from blocktimer.timers.record import find_timer

MAX_BLOCKS = 200
"""A watch can have any number of events. Only its first block and this many of the latest are read."""


class Moment(NamedTuple):
    event: TimerEvent
    sender: Address | None
    """That of the transaction that caused it."""
    after_window: bool
    """Whether its block had fixed the window by then."""


class Story:
    """For a timer that is live, or that has an event in history."""

    def __init__(self, ledger: Ledger, timer_id: TimerId) -> None:
        self.timer_id, self.sealed_height = timer_id, ledger.height
        self.live = find_timer(ledger.state, timer_id)
        heights = list(islice(ledger.history.heights_of_timer(timer_id, reverse=True), MAX_BLOCKS))[::-1]
        self.read_from = 0
        """Above 0 if there may be unread events between the first block and this one."""
        if (
            len(heights) == MAX_BLOCKS
            and (first := next(ledger.history.heights_of_timer(timer_id))) < heights[0]
        ):
            self.read_from = heights[0]
            heights.insert(0, first)
        self.bodies = list(filter(None, map(ledger.history.body, heights)))
        if ledger.builder:
            self.bodies.append(ledger.builder.open_body())
        self.moments = [moment for body in self.bodies for moment in _moments(body, timer_id)]
        self.events = [moment.event for moment in self.moments]
        self.fires = [event for event in self.events if isinstance(event, TimerFired)]
        self.scheduled = next((event for event in self.events if isinstance(event, TimerScheduled)), None)
        self.closing_event = next((event for event in self.events if event.closes), None)

    @property
    def status(self) -> Status:
        if self.closing_event and (how := self.closing_event.ending):
            return how
        return self.live.status_at(self.sealed_height) if self.live else "watching"

    @property
    def actor(self) -> Address:
        return self.live.target if self.live else self.events[0].actor

    @property
    def owner(self) -> Address:
        return self.live.owner if self.live else self.events[0].owner

    @property
    def due_height(self) -> int | None:
        if self.live:
            return self.live.height if self.live.is_scheduled else None
        return self.latest("due_height") or None

    @property
    def error(self) -> str:
        return self.fires[-1].error if self.fires else ""

    def latest(self, field: str) -> Any:
        """A term as the live record has it, or else the last event that has it. None if nothing does."""
        sources = (self.live, *reversed(self.events))
        return next((getattr(source, field) for source in sources if hasattr(source, field)), None)


def _moments(body: Body, timer_id: TimerId) -> Iterator[Moment]:
    parts = [
        (body.begin_events, None, False),
        *((r.events, tx.sender, False) for tx, r in zip(body.transactions, body.receipts, strict=True)),
        (body.end_events, None, True),
    ]
    for events, sender, after_window in parts:
        own = [event for event in events if isinstance(event, TimerEvent) and event.timer_id == timer_id]
        # Hits are handled just before the window, so a dead letter that one cleared away came before it too.
        hit_at = next((at for at, event in enumerate(own) if isinstance(event, WatchHit)), 0)
        yield from (Moment(event, sender, after_window and at >= hit_at) for at, event in enumerate(own))

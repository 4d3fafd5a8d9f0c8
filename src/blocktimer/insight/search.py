"""Events and warnings, from the sealed blocks and the open one."""

from collections.abc import Iterator
from difflib import get_close_matches

from blocktimer.ledger.blocks import Body, FireOutput, Notice
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.checks import MAX_HEIGHT
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.events import EVENT_NAMES, ActorEvent, Event, counterparties


def bodies(
    ledger: Ledger,
    *,
    actor: Address | None = None,
    timer_id: TimerId | None = None,
    first: int = 0,
    last: int = MAX_HEIGHT,
) -> Iterator[Body]:
    """The blocks that can hold an event of this actor or timer, oldest first."""
    if timer_id is not None:
        heights: Iterator[int] = (h for h in ledger.history.heights_of_timer(timer_id) if first <= h <= last)
    elif actor is not None:
        heights = ledger.history.heights_of_actor(actor, first, last)
    else:
        heights = ledger.history.heights(first, last)
    yield from filter(None, map(ledger.history.body, heights))
    if ledger.builder and first <= ledger.builder.block.height <= last:
        yield ledger.builder.open_body()


def find_events(
    ledger: Ledger,
    name: str | None = None,
    *,
    actor: Address | None = None,
    owner: Address | None = None,
    timer_id: TimerId | None = None,
    first: int = 0,
    last: int = MAX_HEIGHT,
) -> Iterator[Event]:
    """Oldest first. `name` is an event's name or topic, or the label of one that an actor emitted."""
    found = False
    for body in bodies(ledger, actor=actor or owner, timer_id=timer_id, first=first, last=last):
        for event in body.events():
            if matches(event, name, actor=actor, owner=owner, timer_id=timer_id):
                found = True
                yield event
    # A misspelt name would otherwise pass for "it never happened".
    if (
        not found
        and name
        and name not in EVENT_NAMES
        and (near := get_close_matches(name, EVENT_NAMES, 1, 0.88))
    ):
        raise InvalidInput(f"no event is named {name!r}; did you mean {near[0]!r}?")


def matches(
    event: Event, name: str | None, *, actor: Address | None, owner: Address | None, timer_id: TimerId | None
) -> bool:
    return (
        is_named(event, name)
        and owner in (None, getattr(event, "owner", None))
        and timer_id in (None, getattr(event, "timer_id", None))
        and (actor in (None, getattr(event, "actor", None)) or actor in counterparties(event))
    )


def is_named(event: Event, name: str | None) -> bool:
    if name is None or name in (event.name, event.topic):
        return True
    return isinstance(event, ActorEvent) and event.label == name and name not in EVENT_NAMES


def find_outputs(
    ledger: Ledger,
    *,
    actor: Address | None = None,
    timer_id: TimerId | None = None,
    first: int = 0,
    last: int = MAX_HEIGHT,
) -> Iterator[FireOutput]:
    for body in bodies(ledger, actor=actor, timer_id=timer_id, first=first, last=last):
        for output in body.outputs:
            if actor in (None, output.actor) and timer_id in (None, output.timer_id):
                yield output


def find_notices(
    ledger: Ledger, *, actor: Address | None = None, timer_id: TimerId | None = None
) -> Iterator[Notice]:
    for body in bodies(ledger, actor=actor, timer_id=timer_id):
        for notice in body.notices:
            if actor in (None, notice.actor) and timer_id in (None, notice.timer_id):
                yield notice

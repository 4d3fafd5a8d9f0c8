"""Which blocks mention a timer or an actor.

Index keys are scattered, so filing them block by block would dirty a disk page for each. A block
first gets one record that lists its names, and several blocks are then filed together.
"""

from collections.abc import Iterator
from heapq import merge
from itertools import chain, groupby

from blocktimer.ledger.blocks import Body
from blocktimer.primitives.codec import Decoder, encode, u64
from blocktimer.primitives.events import AllowanceEvent, TimerEvent, counterparties
from blocktimer.state import Store, Table, prefix_end

BY_TIMER, BY_ACTOR = b"T", b"A"
BLOCKS_FILED_TOGETHER = 16
_EVENTS_PER_EXTRA_BLOCK = 2_000
_UNFILED = b"I"

_names: Decoder[list[bytes]] = Decoder(list[bytes])


def unfiled_record(height: int, body: Body) -> dict[bytes, bytes | None]:
    return {_UNFILED + u64(height): encode(_names_in(body))}


def weight(body: Body) -> int:
    """A large block counts as several, as a filing holds a page in memory for each of its keys."""
    events = len(body.begin_events) + sum(len(r.events) for r in body.receipts) + len(body.end_events)
    return 1 + events // _EVENTS_PER_EXTRA_BLOCK


def filing(store: Store) -> dict[bytes, bytes | None]:
    """The writes that file every block that has waited."""
    unfiled = list(store.scan(Table.HISTORY, _UNFILED, prefix_end(_UNFILED)))
    keys = [name + key[1:] for key, record in unfiled for name in _names.decode(record)]
    return {
        **dict.fromkeys(sorted(keys) if store.durable else keys, b""),
        **dict.fromkeys(key for key, _ in unfiled),
    }


def keys_of(height: int, body: Body) -> list[bytes]:
    """Every key that a block has in the index, filed or not."""
    at = u64(height)
    return [name + at for name in (_UNFILED, *_names_in(body))]


def is_indexed(store: Store, height: int, body: Body) -> bool:
    unfiled, *filed = keys_of(height, body)
    if (record := store.get(Table.HISTORY, unfiled)) is not None:
        return _names.decode(record) == _names_in(body)
    return all(store.get(Table.HISTORY, key) is not None for key in filed)


def heights(store: Store, name: bytes, first: int, last: int, *, reverse: bool) -> Iterator[int]:
    """`name` is `BY_TIMER` and an id, or `BY_ACTOR` and an address."""
    start, end = u64(first), u64(last + 1)
    filed = (key for key, _ in store.scan(Table.HISTORY, name + start, name + end, reverse=reverse))
    waiting = store.scan(Table.HISTORY, _UNFILED + start, _UNFILED + end, reverse=reverse)
    unfiled = (key for key, record in waiting if name in record and name in _names.decode(record))
    return (int.from_bytes(key[-8:]) for key in (chain(unfiled, filed) if reverse else chain(filed, unfiled)))


def names_starting(store: Store, prefix: bytes) -> Iterator[bytes]:
    """Each once, in order."""
    waiting = store.scan(Table.HISTORY, _UNFILED, prefix_end(_UNFILED))
    unfiled = sorted(
        name for _, record in waiting for name in _names.decode(record) if name.startswith(prefix)
    )
    return (name for name, _ in groupby(merge(unfiled, _filed_names(store, prefix))))


def _filed_names(store: Store, prefix: bytes) -> Iterator[bytes]:
    start, end = prefix, prefix_end(prefix)
    while found := store.first(Table.HISTORY, start, end):
        yield (name := found[0][:-8])
        start = prefix_end(name)


def _names_in(body: Body) -> list[bytes]:
    timers: dict[bytes, None] = {}
    actors: dict[bytes, None] = {}
    for event in body.events():
        if isinstance(event, TimerEvent):
            timers[event.timer_id] = actors[event.owner] = actors[event.actor] = None
        elif isinstance(event, AllowanceEvent):
            actors[event.sponsor] = actors[event.owner] = None
        elif actor := getattr(event, "actor", None):
            actors[actor] = actors[getattr(event, "sender", actor)] = None
            actors.update(dict.fromkeys(counterparties(event)))
    actors.update((notice.actor, None) for notice in body.notices)
    return [BY_TIMER + timer_id for timer_id in timers] + [BY_ACTOR + actor for actor in actors]

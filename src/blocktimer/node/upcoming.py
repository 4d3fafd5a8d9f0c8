"""What is coming, in pages: the calendar, the bookings and the clock's index, read as one.

A clock slot has no height until it comes. It is listed at the one that it gets if blocks keep their pace.
"""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice

from blocktimer.insight.timers import QUEUES, Turn, turn_of
from blocktimer.ledger.machine import Ledger
from blocktimer.node.records import DueHeight
from blocktimer.primitives.address import TIMER_ID_BYTES, Address
from blocktimer.primitives.codec import u64
from blocktimer.primitives.times import LAST_TIME_MS
from blocktimer.state import State, keys, leading_number, prefix_end
from blocktimer.timers import bookings, calendar, clock
from blocktimer.timers.record import Timer, load_timer
from blocktimer.timers.table import all_timers, timers_of

MAX_COUNTED_SLOTS = 1_000
"""For one height. The clock's index keeps no totals, so its timers are read one by one."""

_KEY_BYTES = 16
_IDLE = len(QUEUES)
PLACE_BYTES = _IDLE * _KEY_BYTES + TIMER_ID_BYTES

_Entry = tuple[Turn, Timer | None]


def timers_after(ledger: Ledger, place: bytes, actor: Address | None) -> Iterator[tuple[bytes, Timer | None]]:
    """Soonest first and idle ones last, each with the place past it. None is a step that found nothing.

    A place holds the last key of each index, so a slot whose height drifts between two pages is not lost.
    """
    place = place.ljust(_IDLE * _KEY_BYTES, b"\0")
    passed = [place[n * _KEY_BYTES : (n + 1) * _KEY_BYTES] for n in range(_IDLE)]
    passed.append(place[_IDLE * _KEY_BYTES :])
    if actor is None:
        entries: Iterable[_Entry] = _all_entries(ledger, passed)
    else:
        own = ((turn_of(ledger, timer), timer) for timer in timers_of(ledger.state, actor))
        entries = sorted((turn, timer) for turn, timer in own if turn.key > passed[turn.queue])
    for turn, timer in entries:
        passed[turn.queue] = turn.key
        yield b"".join(passed), timer


def _all_entries(ledger: Ledger, passed: list[bytes]) -> Iterator[_Entry]:
    def past(index: bytes, key: bytes) -> Iterator[_Entry]:
        for _, timer_id in ledger.state.scan(index + key + b"\0", prefix_end(index)):
            timer = load_timer(ledger.state, timer_id)
            yield turn_of(ledger, timer), timer

    if not (idle := passed[_IDLE]):
        yield from merge(*map(past, QUEUES.values(), passed))
    # Idle timers have no index, so they come by id.
    for timer in all_timers(ledger.state, from_id=idle and idle + b"\0"):
        yield Turn(True, 0, _IDLE, timer.id), None if timer.status in QUEUES else timer


def due_heights(ledger: Ledger, first: int, last: int) -> Iterator[tuple[bytes, DueHeight | None]]:
    """The occupied heights in a range, each with the place past it. None is a timer read on the way."""
    state = ledger.state
    while (height := _next_occupied(ledger, first)) is not None and height <= last:
        slots = state.scan(_slots_from(ledger, height), _slots_from(ledger, height + 1))
        found, limits = list(islice(slots, MAX_COUNTED_SLOTS + 1)), []
        for _, timer_id in found[:MAX_COUNTED_SLOTS]:
            limits.append(load_timer(state, timer_id).gas_limit)
            yield u64(height - 1), None
        load, booked = calendar.load_at(state, height), bookings.load_at(state, height)
        due = DueHeight(
            height,
            timers=load.timers + len(limits),
            cycles=load.cycles + sum(limits),
            clock_timers=len(limits),
            cut=len(found) > len(limits),
            booked=booked.runs,
            booked_cycles=booked.cycles,
        )
        yield u64(height), due
        first = height + 1


def _next_occupied(ledger: Ledger, first: int) -> int | None:
    state = ledger.state
    slot = _first_number(state, _slots_from(ledger, first))
    heights = (
        _first_number(state, keys.CALENDAR_LOAD + u64(first)),
        _first_number(state, keys.BOOKED_LOAD + u64(first)),
        None if slot is None else ledger.height_at(slot),
    )
    return min((height for height in heights if height is not None), default=None)


def _first_number(state: State, start: bytes) -> int | None:
    """The height or the slot that leads the next key of the same index."""
    return leading_number(state.first(start, prefix_end(start[:1])))


def _slots_from(ledger: Ledger, height: int) -> bytes:
    """Where the clock's index starts for this block and later ones."""
    if height <= ledger.height + 1:
        return keys.CLOCK
    return clock.key(min(max(ledger.time_at(height - 1), 0), LAST_TIME_MS) + 1, 0)

"""One bucket of timers per due height. A timer stays in its bucket until it ends, however long it waits."""

from collections.abc import Iterator

import msgspec

from blocktimer.fees.block import OpenBlock
from blocktimer.primitives.address import TimerId
from blocktimer.primitives.codec import Decoder, encode, u64
from blocktimer.state import State, keys
from blocktimer.timers.record import Timer

LAST_SEQUENCE = 2**64 - 1
_BACKLOG = keys.COUNTER + b"backlog"


class Load(msgspec.Struct, array_like=True, gc=False):
    """How full one height is."""

    timers: int = 0
    cycles: int = 0
    """The sum of their gas limits."""
    late_from: int = LAST_SEQUENCE
    """The first sequence added after the previous block's window was fixed."""


_loads: Decoder[Load] = Decoder(Load)


def load_at(state: State, height: int) -> Load:
    record = state.get(keys.CALENDAR_LOAD + u64(height))
    return Load() if record is None else _loads.decode(record)


def loads(state: State, first_height: int, last_height: int) -> Iterator[tuple[int, Load]]:
    """The occupied heights in a range, ascending."""
    start, end = keys.CALENDAR_LOAD + u64(first_height), keys.CALENDAR_LOAD + u64(last_height + 1)
    for key, record in state.scan(start, end):
        yield int.from_bytes(key[1:]), _loads.decode(record)


def position(height: int, sequence: int = 0) -> bytes:
    """A place in the calendar. Positions sort by due height, then by scheduling order."""
    return keys.CALENDAR + (height << 64 | sequence).to_bytes(16)


def timers_between(state: State, start: bytes, end: bytes) -> Iterator[TimerId]:
    return (timer_id for _, timer_id in state.scan(start, end))


def backlog(state: State) -> int:
    """How many timers that were due in an earlier block still wait."""
    return int.from_bytes(state.get(_BACKLOG) or b"")


def add(block: OpenBlock, timer: Timer) -> bool:
    """File a timer under its height and sequence. True if that height was empty."""
    state = block.state
    load = load_at(state, timer.height)
    load.timers += 1
    load.cycles += timer.gas_limit
    if block.timer_phase_begun and timer.height <= block.height + 1:
        load.late_from = min(load.late_from, timer.sequence)
    state.set(keys.CALENDAR_LOAD + u64(timer.height), encode(load))
    state.set(position(timer.height, timer.sequence), timer.id)
    return load.timers == 1


def remove(block: OpenBlock, timer: Timer) -> None:
    block.state.delete(position(timer.height, timer.sequence))
    change_load(block.state, timer.height, timers=-1, cycles=-timer.gas_limit)
    if timer.height < block.height:
        _change_backlog(block.state, -1)


def change_load(state: State, height: int, *, timers: int, cycles: int) -> None:
    load = load_at(state, height)
    load.timers += timers
    load.cycles += cycles
    if load.timers:
        state.set(keys.CALENDAR_LOAD + u64(height), encode(load))
    else:
        state.delete(keys.CALENDAR_LOAD + u64(height))


def close_height(block: OpenBlock) -> None:
    """Count what is left in this block's bucket as backlog."""
    if left := load_at(block.state, block.height).timers:
        _change_backlog(block.state, left)


def _change_backlog(state: State, change: int) -> None:
    if waiting := backlog(state) + change:
        state.set(_BACKLOG, u64(waiting))
    else:
        state.delete(_BACKLOG)

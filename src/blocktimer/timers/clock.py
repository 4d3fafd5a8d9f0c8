"""Clock timers whose slot is ahead, in the order of time. An idle block reads only the first."""

from collections.abc import Iterator

from blocktimer.fees.block import OpenBlock
from blocktimer.primitives.address import TimerId
from blocktimer.primitives.codec import u64
from blocktimer.primitives.times import LAST_TIME_MS
from blocktimer.state import State, keys, leading_number, prefix_end

_END = prefix_end(keys.CLOCK)


def now(block: OpenBlock) -> int:
    """A block's time may be any number, and a slot's is a date."""
    return min(max(block.time_ms, 0), LAST_TIME_MS)


def key(slot: int, serial: int) -> bytes:
    return keys.CLOCK + u64(slot) + u64(serial)


def first_slot(state: State) -> int | None:
    return leading_number(state.first(keys.CLOCK, _END))


def reached(block: OpenBlock) -> Iterator[TimerId]:
    """Oldest slot first, then as scheduled."""
    return (timer_id for _, timer_id in block.state.scan(keys.CLOCK, key(now(block) + 1, 0)))

"""Timers with a backed tip that an intake has yet to reach, highest tip first.

An intake goes oldest first, so a crowd that tips nothing could fill it. One that is full draws on this too.
"""

from collections.abc import Iterator

from blocktimer.primitives.address import TimerId
from blocktimer.primitives.codec import u64
from blocktimer.state import State, keys, prefix_end
from blocktimer.timers.record import Timer

CLOCK = b"c"
"""The name of the clock's intake. A policy names its own."""

_BITS = 7
"""Tips that agree in this many leading bits form a class, so a search has few classes to look into."""
_CLASS_BYTES = 2
_LAST_CLASS = 2 ** (8 * _CLASS_BYTES) - 1


def join(state: State, timer: Timer, intake: bytes, moment: int) -> None:
    """List a timer that has a stake, to be found from `moment` on. The caller saves it."""
    if (stake := timer.stake) is not None:
        dropped = max(0, stake.tip_fp.bit_length() - _BITS)
        descending = _LAST_CLASS - (dropped << _BITS | stake.tip_fp >> dropped)
        key = keys.EXPRESS + intake + descending.to_bytes(_CLASS_BYTES) + u64(moment) + u64(timer.serial)
        timer.stake = stake._replace(express_key=key)
        state.set(key, timer.id)


def in_higher_class(tip_fp: int) -> int:
    """A tip that a full intake takes before this one."""
    return tip_fp + (tip_fp >> _BITS - 1) + 1


def leave(state: State, timer: Timer) -> None:
    if (stake := timer.stake) is not None and stake.express_key:
        state.delete(stake.express_key)
        timer.stake = stake._replace(express_key=b"")


def reached(state: State, intake: bytes, moment: int) -> Iterator[TimerId]:
    start = prefix = keys.EXPRESS + intake
    end = prefix_end(prefix)
    while found := state.first(start, end):
        tip_class = found[0][: len(prefix) + _CLASS_BYTES]
        yield from (timer_id for _, timer_id in state.scan(tip_class, tip_class + u64(moment + 1)))
        start = prefix_end(tip_class)

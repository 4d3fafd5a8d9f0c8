"""When the timers that wait for no slot end: watches and paused timers."""

from collections.abc import Iterator

from blocktimer.primitives.address import TimerId
from blocktimer.primitives.codec import u64
from blocktimer.state import State, keys, leading_number, prefix_end
from blocktimer.timers.record import Timer

_END = prefix_end(keys.DEADLINE)


def deadline(timer: Timer) -> int | None:
    """The last height that such a timer lives through."""
    if timer.pause is None:
        return timer.expires_at if timer.is_watch else None
    return min(timer.pause.until, timer.expires_at) if timer.is_watch else timer.pause.until


def add(state: State, timer: Timer) -> None:
    if (height := deadline(timer)) is not None:
        state.set(keys.DEADLINE + u64(height) + u64(timer.serial), timer.id)


def remove(state: State, timer: Timer) -> None:
    if (height := deadline(timer)) is not None:
        state.delete(keys.DEADLINE + u64(height) + u64(timer.serial))


def passed_before(state: State, height: int) -> Iterator[TimerId]:
    return (timer_id for _, timer_id in state.scan(keys.DEADLINE, keys.DEADLINE + u64(height)))


def first(state: State) -> int | None:
    return leading_number(state.first(keys.DEADLINE, _END))

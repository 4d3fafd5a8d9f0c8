"""When timers end without being due: watches, paused timers, and those that `sweep_expired` covers."""

from collections.abc import Iterator

from blocktimer.primitives.address import TimerId
from blocktimer.primitives.codec import u64
from blocktimer.state import State, keys, leading_number, prefix_end
from blocktimer.timers.record import Timer

_END = prefix_end(keys.DEADLINE)


def deadline(timer: Timer) -> int | None:
    """The last height that such a timer lives through."""
    # A plan's expiry lies after its slot, so such a timer is due by then.
    by_expiry = timer.is_watch or (timer.is_swept and timer.plan is None)
    if timer.pause is None:
        return timer.expires_at if by_expiry else None
    return min(timer.pause.until, timer.expires_at) if by_expiry else timer.pause.until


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

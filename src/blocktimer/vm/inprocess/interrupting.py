"""Making an actor that runs on another thread stand still. It changes no result.

Metered code calls nothing while it computes, but it keeps writing to its meter. So the meter's class is
swapped for one that notices writes, and a run that nobody interrupts pays nothing for this.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from blocktimer.fees.meter import Meter
from blocktimer.vm.actor.frame import running


class _Thread(threading.local):
    pause: Callable[[], bool] | None = None


_thread = _Thread()


def pause_point() -> bool:
    """For long work that charges nothing, such as compiling. Returns whether to call again soon."""
    return _thread.pause is not None and _thread.pause()


class _InterruptedMeter(Meter):
    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
        if not pause_point():
            object.__setattr__(self, "__class__", Meter)


@contextmanager
def interruptible(pause: Callable[[], bool]) -> Iterator[Callable[[], None]]:
    """Gives a function for other threads to call.

    If this thread is then running an actor, it calls `pause` at each charge, until that returns False.
    """
    of_this_thread = vars(running)

    def interrupt() -> None:
        if (frame := of_this_thread.get("frame")) is not None:
            object.__setattr__(frame.meter, "__class__", _InterruptedMeter)

    outer, _thread.pause = _thread.pause, pause
    try:
        yield interrupt
    finally:
        _thread.pause = outer

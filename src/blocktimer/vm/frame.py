"""The frame that is running on this thread, and the ways in which it is stopped."""

import sys
import threading
from typing import TYPE_CHECKING, NoReturn

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.primitives.errors import BrokenInvariant, StorageError
from blocktimer.vm.protocol import Context, Host

if TYPE_CHECKING:
    from blocktimer.vm.attributes import Attributes
    from blocktimer.vm.instance import Instance

ACTOR_MODULE = "blocktimer_actor"
"""Every actor's `__name__`, and so the mark of the classes and functions that it defines."""

MACHINE_FAULTS = (MemoryError, RecursionError, KeyboardInterrupt, SystemExit, BrokenInvariant, StorageError)
"""What depends on the machine and not on the chain. No actor may see one."""

_STACK_NEEDED = 3_000


class Frame:
    __slots__ = ("attributes", "context", "depth_left", "fault", "host", "instance", "meter")

    instance: "Instance"

    def __init__(self, context: Context, host: Host, meter: Meter, depth_left: int) -> None:
        self.context = context
        self.host = host
        self.meter = meter
        self.depth_left = depth_left
        self.attributes: Attributes | None = None
        self.fault: BaseException | None = None


class _Running(threading.local):
    # None between frames, where nothing that reads it can be called.
    frame: Frame = None  # type: ignore[assignment]


running = _Running()


def charge(cycles: int) -> None:
    meter = running.frame.meter
    meter.cycles_left -= cycles
    if meter.cycles_left < 0:
        raise OutOfGas


def abort() -> NoReturn:
    """Keep the exception being handled for the executor, and empty the meter so that no more code runs."""
    frame = running.frame
    if frame.fault is None:
        frame.fault = sys.exception()
    frame.meter.cycles_left = -1
    raise OutOfGas


def reserve_stack() -> None:
    """Leave room for the deepest nesting that the limits allow, however deep the caller already is."""
    limit = sys.getrecursionlimit()
    try:
        sys._getframe(max(0, limit - _STACK_NEEDED))
    except ValueError:
        return
    sys.setrecursionlimit(limit + _STACK_NEEDED)

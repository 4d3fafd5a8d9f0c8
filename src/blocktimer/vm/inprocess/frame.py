"""The running frame's meter, and the ways in which a frame is stopped."""

import sys
from typing import Any, NoReturn, Protocol, cast

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.primitives.errors import BrokenInvariant, StorageError
from blocktimer.rules.versions import Rules
from blocktimer.vm.actor import frame
from blocktimer.vm.actor.tools import Tools
from blocktimer.vm.protocol import Context, Host

MACHINE_FAULTS = (MemoryError, RecursionError, KeyboardInterrupt, SystemExit, BrokenInvariant, StorageError)
"""What depends on the machine and not on the chain. No actor may see one."""


class Onlooker(Protocol):
    """Whoever a frame is shown to. See `debugging`."""

    def load(self, frame: "MeteredFrame", instance: Any) -> None:
        """Run the body of a new `Instance`."""

    def print(self, values: tuple[Any, ...], options: dict[str, Any]) -> None: ...


class MeteredFrame(frame.Frame):
    __slots__ = (
        "changed_module",
        "depth_left",
        "fault",
        "hashes",
        "held",
        "meter",
        "onlooker",
        "rules",
        "unpaid",
    )

    def __init__(self, context: Context, host: Host, tools: Tools, meter: Meter, depth_left: int) -> None:
        self.context, self.host, self.tools, self.attributes = context, host, tools, None
        self.rules: Rules = context.rules
        self.meter = meter
        self.depth_left = depth_left
        self.onlooker: Onlooker | None = None
        self.fault: BaseException | None = None
        self.hashes: Any = None
        self.held: Any = None
        """What `runtime.hashing` and `runtime.nesting` keep, once it is needed."""
        self.unpaid = 0
        """How much of `costs.MAX_UNPAID` is used up."""
        self.changed_module = False
        """Whether the loaded module is no longer as its body left it, in a way that no snapshot shows."""


class _Running(Protocol):
    frame: MeteredFrame


running = cast(_Running, frame.running)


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

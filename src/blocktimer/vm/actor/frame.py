"""The frame that is running on this thread."""

import threading
from typing import Any

from blocktimer.vm.actor.attributes import Attributes
from blocktimer.vm.actor.host import Host
from blocktimer.vm.actor.tools import Tools

ACTOR_MODULE = "blocktimer_actor"
"""Every actor's `__name__`, and so the mark of the classes and functions that it defines."""


class Frame:
    """One run of one handler. An executor's subclass fills it in."""

    __slots__ = ("attributes", "context", "host", "tools")
    context: Any
    """Has the fields of `vm.protocol.Context`."""
    host: Host
    tools: Tools
    attributes: Attributes | None
    """The storage of a plain class."""


class _Running(threading.local):
    # None between frames, where nothing that reads it can be called.
    frame: Frame = None  # type: ignore[assignment]


running = _Running()

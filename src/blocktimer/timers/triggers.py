"""What makes a timer due."""

from typing import ClassVar

from msgspec import Struct

from blocktimer.primitives.execution import TimerKind
from blocktimer.timers.record import WatchKey


class AtHeight(Struct, frozen=True, gc=False):
    kind: ClassVar[TimerKind] = "HEIGHT"
    watch_keys: ClassVar[tuple[WatchKey, ...]] = ()
    due_height: int


class OnChange(Struct, frozen=True, gc=False):
    kind: ClassVar[TimerKind] = "STATE_WATCH"
    due_height: ClassVar[None] = None
    watch_keys: tuple[WatchKey, ...]

"""Lending copies of the SDK to threads and frames. Nothing here waits, so no query holds up a block."""

import linecache
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess.frame import MeteredFrame
from blocktimer.vm.inprocess.sdk.loader import SdkCopy
from blocktimer.vm.inprocess.sdk.steps import UNLIMITED


class _Borrowed(threading.local):
    copy: SdkCopy | None = None


_borrowed = _Borrowed()
_spare: list[SdkCopy] = []


class Lease:
    """The copy that this thread holds, or else one that no other thread does."""

    __slots__ = ("_outermost", "copy")

    def __enter__(self) -> SdkCopy:
        copy = _borrowed.copy
        self._outermost = copy is None
        if copy is None:
            try:
                copy = _spare.pop()
            except IndexError:
                copy = SdkCopy()
            _borrowed.copy = copy
        self.copy = copy
        return copy

    def __exit__(self, *error: object) -> None:
        if self._outermost:
            _borrowed.copy = None
            _spare.append(self.copy)


class SdkFrame(Lease):
    """Gives one frame an SDK with no past, and gives its caller back what it had."""

    __slots__ = ("_caller", "_callers_state", "_frame")

    def __init__(self, frame: MeteredFrame) -> None:
        self._frame = frame

    def __enter__(self) -> SdkCopy:
        copy = Lease.__enter__(self)
        guard = copy.guard
        self._caller = guard.frame
        if guard.frame is not None:
            self._callers_state = guard.balance(), guard.is_earning, copy.memory.set_aside()
        guard.start(self._frame, self._frame.rules.costs.sdk_steps.free)
        return copy

    def __exit__(self, *error: object) -> None:
        guard = self.copy.guard
        if self._caller is None:
            guard.start(None, UNLIMITED)
            self.copy.memory.reset()
        else:
            steps, earning, contents = self._callers_state
            guard.start(self._caller, steps, earning=earning)
            guard.disregard(self._frame.meter.cycles_used)
            self.copy.memory.reset(contents)
        Lease.__exit__(self)


@contextmanager
def steps_set_aside() -> Iterator[None]:
    """What runs meanwhile pays cycles for its steps, and leaves the frame's own as they are."""
    if (copy := _borrowed.copy) is None:
        yield
        return
    guard = copy.guard
    frame, steps, earning = guard.frame, guard.balance(), guard.is_earning
    guard.start(frame, 0, earning=False)
    try:
        yield
    finally:
        guard.start(frame, steps, earning=earning)


def register_source(source: Source) -> None:
    """Let `inspect` find the text of a continuation."""
    lines = [line + "\n" for line in source.lines]
    linecache.cache[source.label] = (len(source.text), None, lines, source.label)

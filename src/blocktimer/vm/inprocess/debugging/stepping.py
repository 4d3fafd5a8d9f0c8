"""The `breakpoint` of a showing, and keeping the debugger that it starts to code that people wrote."""

import builtins
import sys
from bdb import Bdb, BdbQuit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from types import FrameType
from typing import Any

from blocktimer.vm.actor.own_words import is_traced
from blocktimer.vm.inprocess.debugging.allowance import unbilled
from blocktimer.vm.inprocess.frame import abort, running

_CYCLES_FOR_A_PROMPT = 100_000_000
_EVALUATE = ("user_call", "user_line", "user_return", "user_exception", "user_opcode", "break_here")
"""The methods of a debugger under which it runs what a person typed."""


class Breakpoint:
    """A hook stops in the frame that calls it, so no frame of ours may lie between it and the actor's."""

    def __init__(self) -> None:
        self._profiler: Any = None
        self._caller: FrameType | None = None

    @property
    def __call__(self) -> Callable[..., Any]:
        # No hook gives its debugger back, and some stop at once. This meets it before it starts.
        self.stop_looking()
        self._profiler, self._caller = sys.getprofile(), sys._getframe(1)
        sys.setprofile(self._look_for_debugger)
        return breakpoint

    def _look_for_debugger(self, frame: FrameType, event: str, argument: object) -> None:
        if frame is self._caller:
            self.stop_looking()
        elif frame.f_code is Bdb.set_trace.__code__:
            _restrain(frame.f_locals["self"])
            self.stop_looking()

    def stop_looking(self) -> None:
        if self._caller is not None:
            self._caller = None
            # One that is written in C cannot be put back from here.
            sys.setprofile(self._profiler if callable(self._profiler) else None)


def _restrain(debugger: Any) -> None:
    if "stop_here" in vars(debugger):
        return
    stop_here, get_stack = debugger.stop_here, debugger.get_stack

    def own_stack(*arguments: Any) -> tuple[list[Any], int]:
        stack, current = get_stack(*arguments)
        kept = [place for place, (frame, _) in enumerate(stack) if place == current or _is_shown(frame)]
        return [stack[place] for place in kept], kept.index(current) if kept else 0

    debugger.stop_here = lambda frame: stop_here(frame) and bool(frame.f_lineno) and _is_shown(frame)
    debugger.get_stack = own_stack
    for name in _EVALUATE:
        if hasattr(debugger, name):
            setattr(debugger, name, _at_no_cost(getattr(debugger, name), debugger))
    if hasattr(debugger, "onecmd"):
        debugger.onecmd = _with_own_cycles(debugger.onecmd)


def _is_shown(frame: FrameType) -> bool:
    """The actor's code in a showing, and whatever called the chain."""
    caller: FrameType | None = frame
    while caller is not None and not str(caller.f_globals.get("__name__")).startswith("blocktimer."):
        caller = caller.f_back
    return caller is None or is_traced(frame.f_code)


def _at_no_cost(method: Callable[..., Any], debugger: Bdb) -> Callable[..., Any]:
    @wraps(method)
    def call(frame: FrameType, *arguments: Any) -> Any:
        if running.frame is None or not is_traced(frame.f_code):
            return method(frame, *arguments)
        try:
            with unbilled(_CYCLES_FOR_A_PROMPT), _pythons_builtins(frame.f_builtins):
                result = method(frame, *arguments)
            if debugger.quitting:
                raise BdbQuit
        except BaseException:
            # An actor could catch this, and the chain would take it for the actor's own error.
            abort()
        return result

    return call


def _with_own_cycles(run_command: Callable[[str], Any]) -> Callable[[str], Any]:
    """One that loops for ever must leave some for the next."""

    def call(line: str) -> Any:
        with nullcontext() if running.frame is None else unbilled(_CYCLES_FOR_A_PROMPT):
            return run_command(line)

    return call


def _own_locals() -> dict[str, Any]:
    return {name: value for name, value in sys._getframe(1).f_locals.items() if not name.startswith("$")}


@contextmanager
def _pythons_builtins(actors: dict[str, Any]) -> Iterator[None]:
    """At the prompt, those that an actor lacks work too, such as `dir`."""
    lent = {name: value for name, value in vars(builtins).items() if name not in actors}
    actors.update(lent, locals=_own_locals)
    try:
        yield
    finally:
        for name in lent:
            del actors[name]

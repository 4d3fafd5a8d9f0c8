"""The executor of showings, and the choice of the frames that need one."""

import sys
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

from blocktimer.vm.actor.syntax.linking import parse
from blocktimer.vm.inprocess.compiler.traced import compile_traced, counts_as_a_call
from blocktimer.vm.inprocess.debugging.homes import Homes, lend_text, traced_name
from blocktimer.vm.inprocess.debugging.printing import Printer
from blocktimer.vm.inprocess.debugging.stepping import Breakpoint
from blocktimer.vm.inprocess.executor import PythonExecutor
from blocktimer.vm.inprocess.frame import MeteredFrame
from blocktimer.vm.inprocess.instance import Instance
from blocktimer.vm.inprocess.program import Program
from blocktimer.vm.protocol import Context


def needs_showing(program: Program, context: Context, homes: Homes) -> bool:
    home = homes.of(program, context)
    return program.may_speak or (home is not None and _is_tool_tracing())


def _is_tool_tracing() -> bool:
    """Whether a coverage tool or a debugger follows this thread."""
    if sys.version_info >= (3, 12):
        tools = sys.monitoring
        if tools.get_tool(tools.COVERAGE_ID) or tools.get_tool(tools.DEBUGGER_ID):
            return True
    return sys.gettrace() is not None


class _Traced(NamedTuple):
    names: tuple[str, ...]
    bytecode: tuple[CodeType, ...]


@lru_cache(maxsize=128)
def _traced(program: Program, home: Path | None) -> _Traced:
    names = {file: traced_name(file, home) for file in program.source.files}
    return _Traced(tuple(names.values()), compile_traced(parse(program.source), names))


class _ShownFrame(MeteredFrame):
    """Traced code does not count its calls, so their depth is read from the stack."""

    __slots__ = ("_depth_at_start", "_start")

    def __init__(self, showing: "Showing", *fields: Any) -> None:
        self._start = sys._getframe(1)
        super().__init__(*fields)
        self.onlooker = showing

    @property
    def depth_left(self) -> int:
        return self._depth_at_start - self._calls()

    @depth_left.setter
    def depth_left(self, levels: int) -> None:
        self._depth_at_start = levels + self._calls()

    def _calls(self) -> int:
        frame: FrameType | None = sys._getframe()
        calls = 0
        while frame is not None and frame is not self._start:
            calls, frame = calls + counts_as_a_call(frame.f_code), frame.f_back
        return calls


class Showing:
    """What the frames of one showing share. Entering it gives the executor that runs them."""

    def __init__(self, homes: Homes) -> None:
        self._homes, self._printer, self._breakpoint = homes, Printer(), Breakpoint()

    def __enter__(self) -> PythonExecutor:
        executor = PythonExecutor()
        executor._new_frame = partial(_ShownFrame, self)
        return executor

    def __exit__(self, *error: object) -> None:
        self._breakpoint.stop_looking()

    def load(self, frame: MeteredFrame, instance: Instance) -> None:
        program = instance.program
        traced = _traced(program, self._homes.of(program, frame.context))
        for file, name in zip(program.source.files, traced.names, strict=True):
            lend_text(file, name)
        if "breakpoint" in instance.builtins:
            instance.builtins["breakpoint"] = self._breakpoint
        instance.load(frame, traced.bytecode, for_reuse=False)

    def print(self, values: tuple[Any, ...], options: dict[str, Any]) -> None:
        self._printer.print(values, options)

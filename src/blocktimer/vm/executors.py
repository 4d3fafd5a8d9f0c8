"""The executors that a genesis can name."""

from typing import Any

from blocktimer.primitives.errors import Incompatible, InvalidInput, suggest
from blocktimer.vm.inprocess.executor import PythonExecutor
from blocktimer.vm.protocol import Executor
from blocktimer.vm.sandbox.executor import SandboxExecutor

EXECUTORS: dict[str, type[PythonExecutor | SandboxExecutor]] = {
    "inprocess": PythonExecutor,
    SandboxExecutor.name: SandboxExecutor,
}
DEFAULT_EXECUTOR = "inprocess"


def executor_named(name: str | None) -> Executor[Any]:
    """None means the default."""
    if (kind := EXECUTORS.get(DEFAULT_EXECUTOR if name is None else name)) is None:
        raise InvalidInput(f"unknown executor {name!r:.80}; {suggest(str(name), EXECUTORS)}")
    return kind()


def executor_with(fingerprint: str) -> Executor[Any]:
    """The one that a stored chain runs on."""
    for kind in EXECUTORS.values():
        if kind.fingerprint == fingerprint:
            return kind()
    raise Incompatible(
        f"the chain runs on executor {fingerprint!r}, which this release lacks; "
        "upgrade blocktimer, or open it with the executor that made it"
    )

"""The executors that a genesis can name."""

from collections.abc import Collection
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


def as_executor(given: Executor[Any] | str | None) -> Executor[Any] | None:
    """What a caller passed as `executor`. None leaves the choice to the chain."""
    if isinstance(given, str):
        return executor_named(given)
    if given is None or (
        isinstance(getattr(given, "fingerprint", None), str) and not isinstance(given, type)
    ):
        return given
    raise InvalidInput(
        f"executor must be {', '.join(map(repr, EXECUTORS))} or an instance of your own, not {given!r:.80}"
    )


def agreed_executor(in_genesis: str | None, asked: str | None) -> str | None:
    """Neither wins over the other, as a chain that starts on the wrong one can never be put right."""
    if asked is None or in_genesis in (None, asked):
        return in_genesis if asked is None else asked
    raise InvalidInput(
        f"the genesis names the executor {in_genesis!r:.80}, not {asked!r:.80}; leave {asked!r:.80} out, "
        "or change the genesis"
    )


def check_executor_is_no_parameter(parameters: Collection[str]) -> None:
    if "executor" in parameters:
        raise InvalidInput(
            "executor is no parameter, as a chain keeps it for life; give a new chain --executor NAME, "
            "or put executor at the top of its scenario or genesis, outside params"
        )


def executor_name(fingerprint: str) -> str:
    """The name that chooses it. An embedder's own has only its fingerprint."""
    return next((name for name, kind in EXECUTORS.items() if kind.fingerprint == fingerprint), fingerprint)


def announcement(name: str, guest: str | None) -> str:
    """What a node says as it starts."""
    if guest:
        return f"Executor: {name}, with guest {guest}"
    return f"Executor: {name}. It is no sandbox, so let only those whom you trust deploy."


def executor_with(fingerprint: str) -> Executor[Any]:
    """The one that a stored chain runs on."""
    for kind in EXECUTORS.values():
        if kind.fingerprint == fingerprint:
            return kind()
    raise Incompatible(
        f"the chain runs on executor {fingerprint!r}, which this release lacks; "
        "upgrade blocktimer, or open it with the executor that made it"
    )

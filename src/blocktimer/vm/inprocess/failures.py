"""Turning what an actor raised into a `Failure`."""

from collections.abc import Iterator
from itertools import groupby
from traceback import walk_tb

from blocktimer.fees.meter import OutOfGas
from blocktimer.primitives.errors import HANDLER_RAISED, OUT_OF_GAS, Failure, Unauthorized
from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess.bridge import failure_behind
from blocktimer.vm.inprocess.frame import MACHINE_FAULTS, MeteredFrame
from blocktimer.vm.inprocess.own_words import is_raised_by_actor
from blocktimer.vm.inprocess.runtime.control import STAND_INS
from blocktimer.vm.inprocess.runtime.text import render

_MAX_MESSAGE = 2_000
_MAX_ENTRIES = 20
_MESSAGE_CYCLES = 100_000


def describe(error: BaseException, frame: MeteredFrame, source: Source) -> Failure:
    """Raises the error again if it is the machine's and not the actor's."""
    causes = list(_wrapped_by_sdk(error))
    fault = frame.fault or next(filter(_is_fault, causes), None)
    if fault is not None and not isinstance(fault, RecursionError):
        raise fault
    traceback = format_traceback(error, source)
    if fault is not None:
        # Where the interpreter gives up depends on the machine, so the price must not.
        frame.meter.cycles_left = -1
        return Failure(OUT_OF_GAS, "out of gas: generators or objects nest too deeply; use a loop", traceback)
    if frame.meter.exhausted:
        return frame.meter.failure(traceback)
    if refused := failure_behind(causes[-1]):
        return refused.under(traceback)
    denied = _is_from_sdk(error) and type(error).__name__ == "PermissionDeniedError"
    code, message = Unauthorized.code if denied else HANDLER_RAISED, _message(error, frame)
    return Failure(code, message, traceback, own_words=message if is_raised_by_actor(error) else "")


def _is_from_sdk(error: BaseException) -> bool:
    return type(error).__module__.startswith("cowboy_sdk.")


def _wrapped_by_sdk(error: BaseException) -> Iterator[BaseException]:
    yield error
    for _ in range(_MAX_ENTRIES):
        if not _is_from_sdk(error) or error.__cause__ is None:
            return
        yield (error := error.__cause__)


def _is_fault(error: BaseException) -> bool:
    if isinstance(error, MACHINE_FAULTS):
        return True
    actors_own = type(error) in (BaseException, BaseExceptionGroup, *STAND_INS.values())
    return not (
        isinstance(error, Exception | OutOfGas) or actors_own or type(error).__module__ == ACTOR_MODULE
    )


def _message(error: BaseException, frame: MeteredFrame) -> str:
    """Making it may run the actor's code, which is bounded but free, and cannot reach the host."""
    cycles_left, frame.meter.cycles_left = frame.meter.cycles_left, _MESSAGE_CYCLES
    del frame.host
    frame.attributes = None
    try:
        text = render(str, error)[:_MAX_MESSAGE]
    except BaseException as problem:
        if _is_fault(problem) and not isinstance(problem, RecursionError):
            raise
        text = "(its message could not be made)"
    finally:
        frame.meter.cycles_left = cycles_left
    name = type(error).__name__
    return (f"{name}: {text}" if text else name).encode(errors="backslashreplace").decode()


def format_traceback(error: BaseException, source: Source) -> str:
    """Only the actor's own frames."""
    places = [
        (line, frame.f_code.co_name)
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_code.co_filename == source.label and line
    ]
    entries = []
    for (line, function), repeats in groupby(places):
        text = source.lines[line - 1].strip()[:200]
        entry = f'  File "{source.filename}", line {line}, in {function}\n    {text}'
        more = len(list(repeats)) - 1
        entries.append(f"{entry}\n  [{more} more of the same]" if more else entry)
    if len(entries) > _MAX_ENTRIES:
        entries[_MAX_ENTRIES // 2 : -_MAX_ENTRIES // 2] = ["  ..."]
    return "\n".join(["Traceback (most recent call last):", *entries]) if entries else ""

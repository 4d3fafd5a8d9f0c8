"""Turning what an actor raised into a `Failure`."""

from collections.abc import Iterator
from itertools import groupby
from traceback import walk_tb

from blocktimer.fees.meter import OutOfGas
from blocktimer.primitives.errors import HANDLER_RAISED, OUT_OF_GAS, Failure, Unauthorized
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.actor.values import is_from_sdk, native_attribute
from blocktimer.vm.inprocess.bridge import failure_behind
from blocktimer.vm.inprocess.frame import MACHINE_FAULTS, MeteredFrame
from blocktimer.vm.inprocess.own_words import words_in
from blocktimer.vm.inprocess.runtime.control import is_actors_error
from blocktimer.vm.inprocess.runtime.text import render

_MAX_MESSAGE = 2_000
_MAX_ENTRIES = 20
_NO_TEXT = "(its message could not be made)"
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
    name = str.__str__(native_attribute(type, type(error), "__name__"))
    code = Unauthorized.code if is_from_sdk(error) and name == "PermissionDeniedError" else HANDLER_RAISED
    text = _text(error, frame)
    message = f"{name}: {_NO_TEXT if text is None else text}" if text != "" else name
    return Failure(
        code, message, traceback, own_words=words_in(error, name, name if text is None else message)
    )


def _wrapped_by_sdk(error: BaseException) -> Iterator[BaseException]:
    yield error
    for _ in range(_MAX_ENTRIES):
        if not is_from_sdk(error) or (cause := native_attribute(BaseException, error, "__cause__")) is None:
            return
        yield (error := cause)


def _is_fault(error: BaseException) -> bool:
    if issubclass(kind := type(error), MACHINE_FAULTS):
        return True
    is_ordinary = kind is BaseException or issubclass(kind, Exception | BaseExceptionGroup | OutOfGas)
    return not (is_ordinary or is_actors_error(kind))


def _text(error: BaseException, frame: MeteredFrame) -> str | None:
    """Making it may run the actor's code, which is bounded but free, and cannot reach the host."""
    cycles_left, frame.meter.cycles_left = frame.meter.cycles_left, _MESSAGE_CYCLES
    del frame.host
    frame.attributes = None
    try:
        return str.__str__(render(str, error))[:_MAX_MESSAGE].encode(errors="backslashreplace").decode()
    except BaseException as problem:
        if _is_fault(problem) and not isinstance(problem, RecursionError):
            raise
        return None
    finally:
        frame.meter.cycles_left = cycles_left


def format_traceback(error: BaseException, source: Source) -> str:
    """Only the actor's own frames."""
    places = [
        (line, frame.f_code.co_name)
        for frame, line in walk_tb(native_attribute(BaseException, error, "__traceback__"))
        if frame.f_code.co_filename == source.label and 0 < (line or 0) <= len(source.lines)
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

"""Turning what an actor raised into a `Failure`."""

from blocktimer.fees.meter import OutOfGas
from blocktimer.primitives.errors import HANDLER_RAISED, OUT_OF_GAS, Failure, Unauthorized
from blocktimer.vm.actor.raised import format_traceback, places_of, printable, worded, wrapped_by_sdk
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.inprocess.bridge import failure_behind, upgrade_behind
from blocktimer.vm.inprocess.frame import MACHINE_FAULTS, MeteredFrame
from blocktimer.vm.inprocess.runtime.control import is_actors_error
from blocktimer.vm.inprocess.runtime.text import render

_MESSAGE_CYCLES = 100_000


def describe(error: BaseException, frame: MeteredFrame, source: Bundle) -> Failure:
    """Raises the error again if it is the machine's and not the actor's."""
    causes = list(wrapped_by_sdk(error))
    fault = frame.fault or next(filter(is_fault, causes), None)
    if fault is not None and not isinstance(fault, RecursionError):
        raise fault
    traceback = format_traceback(places_of(error, source.lines_before), source)
    if fault is not None:
        # Where the interpreter gives up depends on the machine, so the price must not.
        frame.meter.cycles_left = -1
        return Failure(OUT_OF_GAS, "out of gas: generators or objects nest too deeply; use a loop", traceback)
    if frame.meter.exhausted:
        return frame.meter.failure(traceback)
    if refused := failure_behind(causes[-1]):
        return refused.under(traceback)
    is_denial, message, own_words = worded(error, _text(error, frame))
    if upgrade := upgrade_behind(error):
        return Failure(HANDLER_RAISED, upgrade, traceback, first_wording=message, own_words=own_words)
    return Failure(
        Unauthorized.code if is_denial else HANDLER_RAISED, message, traceback, own_words=own_words
    )


def is_fault(error: BaseException) -> bool:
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
        return printable(render(str, error))
    except BaseException as problem:
        if is_fault(problem) and not isinstance(problem, RecursionError):
            raise
        return None
    finally:
        frame.meter.cycles_left = cycles_left

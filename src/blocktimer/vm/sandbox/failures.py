"""Turning the way in which a frame ended into a `Failure`, whose code only the host chooses."""

from typing import Any

from blocktimer.primitives.errors import HANDLER_RAISED, Failure, Unauthorized
from blocktimer.primitives.suggesting import suggest_quickly
from blocktimer.primitives.text import shortened
from blocktimer.rules import refusals
from blocktimer.vm.actor.raised import MAX_ENTRIES, MAX_MESSAGE, Place, format_traceback
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.fuel import Tank
from blocktimer.vm.sandbox.mailbox import LONGEST_MESSAGE, Stop
from blocktimer.vm.sandbox.messages import BadMessage
from blocktimer.vm.sandbox.terms import Terms

_LONGEST_TEXT, _LONGEST_TRACEBACK = 2 * MAX_MESSAGE, 4_096
_STOPPED = {
    Stop.CRASH: "the interpreter stopped, most likely for want of memory; hold less at once",
    Stop.TOO_DEEP: "calls or objects nest too deeply, or the callers hold too much memory; use a loop",
    Stop.NO_SYSTEM: "an actor has no operating system to call; use pvm_host, and return or raise to end",
}
_UNREADABLE = (
    f"a message to or from the chain is malformed or too long; stay within {LONGEST_MESSAGE:,} bytes"
)


def stopped(why: Stop | None, traceback: str) -> Failure:
    """None stands for a message that could not cross."""
    return Failure(HANDLER_RAISED, _UNREADABLE if why is None else _STOPPED[why], traceback)


def reported(reply: list[Any], source: Bundle, made: list[Failure]) -> Failure:
    """`made` are the refusals that the host has made in this frame."""
    match reply:
        case [wire.RAISED, int(is_denial), str(message), str(own_words), places]:
            return Failure(
                Unauthorized.code if is_denial else HANDLER_RAISED,
                message[:_LONGEST_TEXT],
                traceback(places, source),
                own_words=own_words[:_LONGEST_TEXT],
            )
        case [wire.REFUSED, int(number), places] if 0 <= number < len(made):
            return made[number].under(traceback(places, source))
    raise BadMessage


def no_such_handler(handler: str, names: list[Any], source: Bundle, tank: Tank, terms: Terms) -> Failure:
    if any(type(name) is not str for name in names):
        raise BadMessage
    tank.spend(terms.refusal_fuel)
    return refusals.no_such_handler(source.filename, handler, suggest_quickly(handler, names))


def traceback(places: Any, source: Bundle) -> str:
    """Leaves out whatever is not a place."""
    whole: list[Place] = []
    for place in places[: MAX_ENTRIES + 1] if type(places) is list else ():
        match place:
            case [int(line), str(function), int(more)] if 0 <= more < 1 << 32:
                whole.append((line, function, more))
    return shortened(format_traceback(whole, source), _LONGEST_TRACEBACK)

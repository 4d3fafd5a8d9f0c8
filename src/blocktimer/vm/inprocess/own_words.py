"""Telling what an actor said from what Python said, whose wording differs between versions."""

from opcode import opmap

from blocktimer.vm.actor.frame import ACTOR_MODULE

_RAISE = opmap["RAISE_VARARGS"]


def is_raised_by_actor(error: BaseException) -> bool:
    """Whether it began at a `raise` or an `assert` in an actor's source."""
    if (origin := error.__traceback__) is None:
        return False
    while origin.tb_next is not None:
        origin = origin.tb_next
    frame = origin.tb_frame
    return frame.f_globals.get("__name__") == ACTOR_MODULE and frame.f_code.co_code[origin.tb_lasti] == _RAISE

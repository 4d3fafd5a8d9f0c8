"""Telling what an actor said from what Python said, whose wording differs between versions."""

import re
from json import JSONDecodeError
from opcode import opmap
from types import CodeType, FunctionType

from blocktimer.vm.actor.values import native_attribute

_LABELS = ("<actor ", "<fsm_")
"""Of a source, and of the halves that the SDK makes of its continuations, where it compiles them itself."""
_RAISE = opmap["RAISE_VARARGS"]
_ADD_NO_WORDS = (BaseException, AttributeError, ImportError, KeyError, NameError)

TRACED = object()
"""The last constant of an actor's code that has its file's path, for a debugger, in place of the label."""


def is_traced(code: CodeType) -> bool:
    return TRACED in code.co_consts[-1:]


def is_actor_code(code: CodeType) -> bool:
    """The methods that a dataclass generates have an actor's globals, but not the label of its source."""
    return code.co_filename.startswith(_LABELS) or is_traced(code)


def is_actor_function(value: object) -> bool:
    return type(value) is FunctionType and is_actor_code(value.__code__)


def is_raised_by_actor(error: BaseException) -> bool:
    """Whether it began at a `raise` or an `assert` in an actor's source."""
    if (origin := native_attribute(BaseException, error, "__traceback__")) is None:
        return False
    while origin.tb_next is not None:
        origin = origin.tb_next
    code = origin.tb_frame.f_code
    operation, operands = code.co_code[origin.tb_lasti : origin.tb_lasti + 2]
    # What begins at a bare `raise` is Python's complaint that there is nothing to raise.
    return bool(is_actor_code(code) and operation == _RAISE and operands)


def words_in(error: BaseException, name: str, message: str) -> str:
    """What a calling actor may read of a failure's message."""
    if not is_raised_by_actor(error):
        return ""
    if type(error) is JSONDecodeError or type(error) is re.error:
        return name
    for kind in native_attribute(type, type(error), "__mro__"):
        if (show := native_attribute(type, kind, "__dict__").get("__str__")) is not None:
            if is_actor_function(show) or any(kind is plain for plain in _ADD_NO_WORDS):
                return message
            break
    # A group, an OSError or a UnicodeError sets the actor's text in a sentence of Python's.
    texts = (text for text in native_attribute(BaseException, error, "args") if type(text) is str)
    return next(
        (f"{name}: {text}" for text in texts if text and text in message and text.isprintable()), name
    )

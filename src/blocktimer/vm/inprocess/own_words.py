"""Telling what an actor said from what Python said, whose wording differs between versions."""

import re
from json import JSONDecodeError
from opcode import opmap
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from blocktimer.primitives.errors import Failure
from blocktimer.vm.actor.values import native_attribute

_RAISE = opmap["RAISE_VARARGS"]
_ADD_NO_WORDS = (BaseException, AttributeError, ImportError, KeyError, NameError)


class Seal:
    """Goes with a `HostError` in place of the whole message, which no path through attributes leads to."""

    def __init__(self, failure: Failure) -> None:
        _sealed[self] = failure

    def __deepcopy__(self, memo: object) -> "Seal":
        return self


_sealed: WeakKeyDictionary[Seal, Failure] = WeakKeyDictionary()


def unsealed(seal: object) -> Failure | None:
    return _sealed.get(seal) if type(seal) is Seal else None


def is_actor_code(code: CodeType) -> bool:
    """The methods that a dataclass generates have an actor's globals, but not the label of its source."""
    return code.co_filename.startswith("<actor ")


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


def raisable(value: Any) -> Any:
    """The operand of `raise`. Python objects to a bad one here, and so not at the actor's own line."""
    if issubclass(type(value), BaseException):
        return value
    if _is_exception_class(value):
        return value()
    raise value


def cause(value: Any) -> Any:
    """The same for the operand of `from`."""
    if value is None or _is_exception_class(value) or issubclass(type(value), BaseException):
        return None if value is None else raisable(value)
    raise TypeError from value


def _is_exception_class(value: Any) -> bool:
    return issubclass(type(value), type) and issubclass(value, BaseException)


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

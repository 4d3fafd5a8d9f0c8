"""Keeping Python's words, and the whole of a refusal, out of what an actor raises and reads."""

from typing import Any
from weakref import WeakKeyDictionary

from blocktimer.primitives.errors import Failure


class Seal:
    """Goes with a `HostError` in place of the whole message, which no path through attributes leads to."""

    def __init__(self, failure: Failure) -> None:
        _sealed[self] = failure

    def __deepcopy__(self, memo: object) -> "Seal":
        return self


_sealed: WeakKeyDictionary[Seal, Failure] = WeakKeyDictionary()


def unsealed(seal: object) -> Failure | None:
    return _sealed.get(seal) if type(seal) is Seal else None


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

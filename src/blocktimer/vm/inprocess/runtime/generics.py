"""Subscripts of `typing`, free of its cache.

That cache outlives a frame, and takes `List[int | str]` for `List[str | int]` if it met the other first.
"""

import typing
from types import GenericAlias, UnionType
from typing import Any
from weakref import WeakValueDictionary

from blocktimer.vm.actor.values import SCALARS
from blocktimer.vm.inprocess.runtime.unpaid import skim

_MAX_DEPTH = 8
_alive: WeakValueDictionary[Any, Any] = WeakValueDictionary()


def subscript(form: Any, parameters: Any) -> Any:
    """The same parameters give the same object for as long as anyone holds it."""
    if type(form).__module__ != "typing" and getattr(form, "__module__", None) != "typing":
        return form[parameters]
    key = id(form), _exactly(skim(parameters))
    if (alias := _alive.get(key)) is None:
        for clear in vars(typing)["_cleanups"]:
            clear()
        alias = form[parameters]
        if type(alias).__module__ == "typing" and type(alias).__weakrefoffset__:
            _alive[key] = alias
    return alias


class _Same:
    """Equal only for one and the same object, which it keeps alive."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __hash__(self) -> int:
        return id(self._value)

    def __eq__(self, other: object) -> bool:
        return type(other) is _Same and other._value is self._value


def _exactly(value: Any, depth: int = 0) -> Any:
    kind = type(value)
    if depth > _MAX_DEPTH:
        return _Same(value)
    if kind is tuple or kind is list:
        return kind, *(_exactly(item, depth + 1) for item in value)
    if kind is GenericAlias or kind is UnionType:
        return kind, _Same(getattr(value, "__origin__", None)), _exactly(value.__args__, depth + 1)
    return (kind, repr(value)) if kind in SCALARS else _Same(value)

"""Swapping a native callable for a metered one at the place where it is used.

The native types keep their names, so `isinstance`, `match` and subclassing work as usual.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from enum import EnumType
from functools import cached_property
from types import (
    BuiltinMethodType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    WrapperDescriptorType,
)
from typing import Annotated, Any

from blocktimer.vm.actor.own_words import is_actor_function
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.callbacks import Disguised, callback, construct_freely
from blocktimer.vm.inprocess.runtime.iterators import TEXT, Counted, gathered, spread
from blocktimer.vm.inprocess.runtime.methods import FREE_ON_SHORT_TEXT, METHOD_RULES, sort_in_place
from blocktimer.vm.inprocess.runtime.nesting import note_container
from blocktimer.vm.inprocess.runtime.sizes import PLAIN_TEXT, as_count, built, reserve, size, weigh
from blocktimer.vm.inprocess.runtime.text import render
from blocktimer.vm.inprocess.runtime.unpaid import skim

_CONSTRUCTED = (int, float, str, bytes, bytearray, list, tuple, dict, deque)
_ANNOTATED = type(Annotated[int, 0])
_PRESIZED = (bytes, bytearray, list, tuple)
_CALL_BACK = (property, cached_property)


def metered_method(value: Any) -> Any:
    """An attribute whose name is that of a costly native method."""
    kind = type(value)
    if kind is BuiltinMethodType or kind is MethodWrapperType:
        owner, name = value.__self__, value.__name__
        if type(owner) in PLAIN_TEXT and len(owner) <= costs.SHORT_TEXT and name in FREE_ON_SHORT_TEXT:
            return value
        rule = _RULES.get(name)
        return value if rule is None else MethodType(rule, value)
    if kind is MethodDescriptorType or kind is WrapperDescriptorType:
        return MethodType(_unbound, value)
    if kind is MethodType and isinstance(value.__self__, Counter):
        return MethodType(_counter_method, value)
    return value


def metered(callee: Any) -> Any:
    """Anything that is about to be called."""
    if type(callee) is FunctionType:
        return callee
    if not isinstance(callee, type):
        return metered_method(callee) if type(callee) is not _ANNOTATED else _annotated(callee)
    if issubclass(callee, _CONSTRUCTED):
        return MethodType(_construct, callee)
    if issubclass(callee, _CALL_BACK):
        return Disguised(_with_callbacks, callee)
    if type(callee) is EnumType and callee._member_map_:
        return Disguised(_member_of, callee)
    return _type_of if callee is type else callee


def metered_key(key: Any) -> Callable[[Any], Any] | None:
    return None if key is None else metered(key)


def metered_callbacks(options: dict[str, Any]) -> dict[str, Any]:
    """The keywords of a library function, some of which it will call."""
    return {name: metered(value) for name, value in options.items()} if options else options


def _unbound(descriptor: Any, owner: Any, /, *arguments: Any, **options: Any) -> Any:
    return metered_method(descriptor.__get__(owner, type(owner)))(*arguments, **options)


def _sort(method: Any, /, *, key: Any = None, reverse: Any = False) -> None:
    sort_in_place(method.__self__, metered_key(key), reverse)


def _counter_method(method: Any, /, *arguments: Any, **options: Any) -> Any:
    if method.__name__ not in ("update", "subtract"):
        weigh(method.__self__)
    result = method(*map(spread, arguments), **options)
    return Counted(result) if method.__name__ == "elements" else result


def _construct(kind: type, /, *arguments: Any, **options: Any) -> Any:
    source = arguments[0] if arguments else next(iter(options.values()), None)
    if issubclass(kind, str) and len(arguments) + len(options) == 1:
        if kind.__new__ is not str.__new__ or kind.__init__ is not str.__init__:
            # An enum, or a class with a constructor of its own, needs the value and not its text.
            weigh(source)
            return built(construct_freely(kind, *arguments, **options))
        text = render(str, source)
        return text if kind is str else kind(text if not isinstance(source, int) else source)
    if issubclass(kind, (bytes, bytearray)):
        reserve(as_count(source))
    if isinstance(source, TEXT) and issubclass(kind, (str, bytes, bytearray)):
        charge(costs.NATIVE_CALL + size(source))
    else:
        charge(costs.NATIVE_CALL)
        (gathered if issubclass(kind, _PRESIZED) and not is_actor_function(kind.__new__) else spread)(source)
        if isinstance(kind, EnumType):
            skim(source)
    value = kind(*arguments, **options)
    if kind is deque or kind is defaultdict:
        note_container(value)
    return built(value) if issubclass(kind, (int, dict)) else value


def _with_callbacks(kind: type, /, *arguments: Any, **options: Any) -> Any:
    return kind(*map(callback, arguments), **{name: callback(value) for name, value in options.items()})


def _annotated(alias: Any) -> Any:
    return alias if (guarded := callback(alias.__origin__)) is alias.__origin__ else guarded


def _member_of(kind: type, /, *arguments: Any, **options: Any) -> Any:
    """The error for a value that no member has prints it."""
    for argument in arguments:
        if type(argument) is not int and type(argument) is not str:
            skim(argument)
    return kind(*arguments, **options)


def _type_of(*arguments: Any) -> type:
    if len(arguments) != 1:
        raise TypeError("type() takes one argument in an actor; write a class statement")
    return type(arguments[0])


_RULES: dict[str, Callable[..., Any]] = {**METHOD_RULES, "sort": _sort}

COSTLY_METHODS = frozenset({*_RULES, "elements", "most_common", "subtract", "total"})
COSTLY_TYPES = frozenset({"Counter", "OrderedDict", "defaultdict", "deque", "__class__", "cached_property"})

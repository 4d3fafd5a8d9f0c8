"""Native code that an actor reaches with no price: a bound on its work, and no address in its result."""

import operator
from collections.abc import Callable
from enum import EnumType
from functools import wraps
from types import BuiltinMethodType, FunctionType, MethodType, MethodWrapperType
from typing import Any

from blocktimer.vm.actor.own_words import is_actor_function
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.runtime.addresses import is_only_data, masked
from blocktimer.vm.inprocess.runtime.iterators import Range, gathered_freely
from blocktimer.vm.inprocess.runtime.unpaid import UNKNOWN, ask, bounded, skim, spend

_TEXT = (str, bytes, bytearray)
_BUILDERS = (*_TEXT, list, tuple)
WATCHED_METHODS = frozenset({"__call__", "__new__", "__repr__", "__str__"})


class Disguised:
    """Calls a guard with the real callee as its first argument, and has the callee's name in messages."""

    def __init__(self, guard: Callable[..., Any], real: Any) -> None:
        self._guard, self._real = guard, real
        self.__module__, self.__qualname__ = real.__module__, real.__qualname__

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return self._guard(self._real, *arguments, **options)

    def __repr__(self) -> str:
        return repr(self._real)


def callback(callee: Any) -> Any:
    """What Python itself is about to call, as a decorator, a property or a special method."""
    if issubclass(type(callee), type) and issubclass(callee, _BUILDERS):
        return Disguised(construct_freely, callee)
    return callee


def starred(callee: Any) -> Any:
    """Python prints a callee that has no name when it cannot unpack `*` or `**` for it."""
    return callee if type(callee) in (FunctionType, MethodType) else bounded(callee)


def inspected(argument: Any) -> Any:
    """One that native code may print, or copy into a list."""
    # A range charges for its own length, if it comes to that.
    return argument if type(argument) is Range else gathered_freely(skim(argument))


def all_inspected(arguments: Any) -> Any:
    for argument in arguments if type(arguments) in (list, tuple) else ():
        inspected(argument)
    return arguments


def watched(method: Any) -> Any:
    """An attribute with one of the names in `WATCHED_METHODS`."""
    kind = type(method)
    if kind is BuiltinMethodType or kind is MethodWrapperType:
        if callback(owner := method.__self__) is owner:
            return method
        return Disguised(_new, method) if method.__name__ == "__new__" else callback(owner)
    function = method.__func__ if kind is MethodType else method
    if type(function) is not FunctionType or is_actor_function(function):
        return method
    if function.__name__ not in ("__repr__", "__str__", "_counter_method"):
        return method
    return MethodType(_showing(function), method.__self__) if kind is MethodType else _showing(function)


def _showing(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def show(*arguments: Any, **options: Any) -> Any:
        if len(arguments) == 1 and not options:
            skim(arguments[0])
        return masked(function(*arguments, **options))

    return show


def safe_arguments(base: type, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """For the native constructor of `base`."""
    if len(arguments) != 1:
        return arguments
    [source] = arguments
    if issubclass(base, str):
        return arguments if issubclass(type(source), str) else (_text_of(source),)
    if issubclass(base, _TEXT) and hasattr(type(source), "__index__"):
        length, _ = ask(operator.index, source)
        # A larger number is an OverflowError.
        if length is not UNKNOWN and costs.MAX_LENGTH < length < 2**63:
            spend(length // costs.BYTES_PER_CYCLE)
    return (gathered_freely(source),)


def _text_of(value: Any) -> Any:
    text = str(skim(value))
    return text if is_only_data(value) else masked(text)


def _new(native: Any, /, *arguments: Any, **options: Any) -> Any:
    base = native.__self__
    if arguments and issubclass(type(arguments[0]), type) and issubclass(arguments[0], base):
        arguments = arguments[0], *safe_arguments(base, arguments[1:])
    return native(*arguments, **options)


def construct_freely(kind: Any, /, *arguments: Any, **options: Any) -> Any:
    """An actor's own `__new__` reaches the native one through `watched`."""
    create, initialise = kind.__new__, kind.__init__
    if isinstance(kind, EnumType) or type(create) is FunctionType:
        return kind(*arguments, **options)
    if not is_actor_function(initialise):
        return kind(*safe_arguments(kind, arguments), **options)
    if not issubclass(kind, str) or type(kind) is not type:
        return kind(*arguments, **options)
    made = create(kind, *safe_arguments(kind, arguments), **options)
    initialise(made, *arguments, **options)
    return made

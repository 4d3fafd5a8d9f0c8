"""The builtins of an actor, and the guards that rewritten code reaches under names that start with `$`."""

import builtins
from collections.abc import Callable
from functools import reduce
from typing import Any

from blocktimer.fees.meter import OutOfGas
from blocktimer.vm.inprocess import costs, raising
from blocktimer.vm.inprocess.frame import abort, charge, running
from blocktimer.vm.inprocess.runtime import access, control, generics, hashing
from blocktimer.vm.inprocess.runtime.addresses import vet
from blocktimer.vm.inprocess.runtime.callbacks import all_inspected, callback, inspected, starred
from blocktimer.vm.inprocess.runtime.calls import metered, metered_key, metered_method
from blocktimer.vm.inprocess.runtime.iterators import Counted, Range, gathered, lazy, link, spread
from blocktimer.vm.inprocess.runtime.methods import sort_in_place
from blocktimer.vm.inprocess.runtime.operators import OPERATORS, add, dividing, power
from blocktimer.vm.inprocess.runtime.sets import FrozenSet, Set
from blocktimer.vm.inprocess.runtime.sizes import (
    built,
    compared,
    require_bits,
    searched,
    shifted,
    size,
    weigh,
)
from blocktimer.vm.inprocess.runtime.text import format_field, render
from blocktimer.vm.inprocess.runtime.unpaid import check_stack

_PLAIN_FUNCTIONS = """abs callable chr classmethod hasattr isinstance issubclass len next ord property slice
    staticmethod super bool object"""
_TYPES = "bytearray bytes dict float int list memoryview str tuple type Ellipsis NotImplemented"
_EXCEPTIONS = """ArithmeticError AssertionError AttributeError BaseException BaseExceptionGroup BufferError
    ConnectionError DeprecationWarning EOFError Exception ExceptionGroup FileNotFoundError FloatingPointError
    IOError ImportError IndexError KeyError LookupError ModuleNotFoundError NameError NotImplementedError
    OSError OverflowError PermissionError RuntimeError RuntimeWarning StopIteration SyntaxError TimeoutError
    TypeError UnboundLocalError UnicodeDecodeError UnicodeEncodeError UnicodeError UserWarning ValueError
    Warning ZeroDivisionError BrokenPipeError ConnectionRefusedError ConnectionResetError FileExistsError
    FutureWarning InterruptedError ReferenceError StopAsyncIteration SystemError"""


def _sum(iterable: Any, /, start: Any = 0) -> Any:
    items = list(gathered(iterable))
    weigh(items)
    if type(start) is int and set(map(type, items)) <= {int, bool}:
        return built(sum(items, start))
    # Python 3.12 rounds a sum of floats differently, so add them one by one.
    return reduce(add, items, start)


def _extreme(native: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*arguments: Any, key: Any = None, **options: Any) -> Any:
        if len(arguments) == 2 and key is None and type(arguments[0]) is type(arguments[1]) is int:
            return native(*arguments, **options)
        items = list(gathered(arguments[0] if len(arguments) == 1 else arguments))
        if key is None:
            return native(compared(items), **options)
        measure = metered(key)
        return native(items, key=lambda item: compared(measure(item)), **options)

    return choose


def sort(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> list[Any]:
    items = list(gathered(iterable))
    sort_in_place(items, metered_key(key), reverse)
    return items


def applying(native: Callable[..., Any]) -> Callable[..., Any]:
    """Meter a lazy iterator whose first argument is a function."""
    return lambda function, *iterables: Counted(native(metered_key(function), *map(link, iterables)))


def _iter(source: Any, /, *sentinel: Any) -> Any:
    return Counted(iter(metered(source), *sentinel)) if sentinel else iter(spread(source))


def _round(number: Any, ndigits: Any = None) -> Any:
    if isinstance(number, int) and isinstance(ndigits, int):
        require_bits(-3 * ndigits)
    charge(costs.NATIVE_CALL + size(number))
    return built(round(number, ndigits))


def _print(*values: Any, **options: Any) -> None:
    """An actor has no terminal, and a node must not fill its log with an actor's debugging."""
    # Actors can read that docstring, so it stays as it is. Only a showing makes the text.
    if running.frame is not None and running.frame.onlooker is not None:
        running.frame.onlooker.print(values, options)


def _breakpoint(*arguments: Any, **options: Any) -> None:
    """Only a showing stops, and it has one of its own."""


IDLE_BREAKPOINT = access.share(_breakpoint, "breakpoint")
"""Not among the `BUILTINS`, as protocol 1 has no such name."""


_FUNCTIONS: dict[str, Any] = {
    **{name: getattr(builtins, name) for name in _PLAIN_FUNCTIONS.split()},
    "all": lambda iterable: all(spread(iterable)),
    "any": lambda iterable: any(spread(iterable)),
    "ascii": lambda value: render(ascii, value),
    "bin": lambda number: built(bin(number)),
    "delattr": access.delete_attribute,
    "divmod": dividing(divmod),
    "enumerate": lazy(enumerate),
    "filter": applying(filter),
    "format": lambda value, spec="": format_field(value, None, spec),
    "frozenset": FrozenSet,
    "getattr": access.get_attribute,
    "hex": lambda number: built(hex(number)),
    "iter": _iter,
    "map": applying(map),
    "max": _extreme(max),
    "min": _extreme(min),
    "oct": lambda number: built(oct(number)),
    "pow": power,
    "print": _print,
    "range": Range,
    "repr": lambda value: render(repr, value),
    "reversed": lazy(reversed),
    "round": _round,
    "set": Set,
    "setattr": access.set_attribute,
    "sorted": sort,
    "sum": _sum,
    "vars": access.own_attributes,
    "zip": lazy(zip),
}

_GUARDS: dict[str, Any] = {
    **OPERATORS,
    "GeneratorExit": GeneratorExit,
    **{f".{name}": guard for name, guard in access.ATTRIBUTE_GUARDS.items()},
    "OutOfGas": OutOfGas,
    "abort": abort,
    "all_inspected": all_inspected,
    "annotated": control.annotated,
    "built": built,
    "callback": callback,
    "cause": raising.cause,
    "charge": charge,
    "check_stack": check_stack,
    "compared": compared,
    "format": format_field,
    "gathered": gathered,
    "hash": hashing.object_hash,
    "all_hashable": hashing.all_hashable,
    "hashable": hashing.hashable,
    "inspected": inspected,
    "int": int,
    "lambda": control.metered_lambda,
    "link": link,
    "managed": control.managed,
    "metered": metered,
    "method": metered_method,
    "numbered": hashing.numbered,
    "raisable": raising.raisable,
    "range": range,
    "searched": searched,
    "set": Set,
    "shifted": shifted,
    "skip_if_abandoned": control.skip_if_abandoned,
    "spread": spread,
    "starred": starred,
    "subscript": generics.subscript,
    "too_many_calls": control.too_many_calls,
    "type": type,
    "vars": access.own_attributes,
    "vet": vet,
    "writable": access.writable,
    "writable_receiver": access.writable_receiver,
}

SELF_METERING = frozenset(_FUNCTIONS) - {"property"}
"""The builtins that need no guard at the place of the call."""

BUILTINS: dict[str, Any] = {
    **{name: access.share(function, name) for name, function in _FUNCTIONS.items()},
    **{name: getattr(builtins, name) for name in (_TYPES + " " + _EXCEPTIONS).split()},
    **control.STAND_INS,
    **{f"${name}": guard for name, guard in _GUARDS.items()},
    "__build_class__": control.build_class,
}

"""A bound on the work that has no price, such as printing an argument into an error's message.

Charging for it would change old receipts. So each frame has an allowance, and past that it is out of gas.
Looking at a value here runs none of the actor's code, since that would be charged.
"""

import functools
import operator
import sys
import typing
from abc import ABCMeta
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import Field, InitVar
from enum import Enum, EnumType, auto
from types import (
    FrameType,
    GenericAlias,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    SimpleNamespace,
)
from typing import Any, NoReturn

from blocktimer.fees.meter import OutOfGas
from blocktimer.vm.actor.own_words import is_actor_code
from blocktimer.vm.actor.values import SCALARS, native_attribute
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import MACHINE_FAULTS, running

UNKNOWN: Any = object()
# Hashing a class of any other kind could run the actor's code.
_PLAIN_METACLASSES = (type, ABCMeta, EnumType)


def exhaust() -> NoReturn:
    running.frame.meter.cycles_left = -1
    raise OutOfGas


def forfeit_snapshot() -> None:
    """For what a module's body leaves in the frame. A body that reads the context runs again in each one."""
    running.frame.context.rules  # noqa: B018


def spend(amount: int) -> None:
    forfeit_snapshot()
    frame = running.frame
    frame.unpaid += amount
    if frame.unpaid > costs.MAX_UNPAID:
        exhaust()


def check_stack() -> None:
    """For recursion that no count of calls sees. Python's own limit depends on who called the executor."""
    try:
        frame: FrameType | None = sys._getframe(costs.MAX_STACK)
    except ValueError:
        return
    while frame is not None:
        if is_actor_code(frame.f_code):
            exhaust()
        frame = frame.f_back


def skim(value: Any) -> Any:
    """Allow for native code that prints or compares all of a value."""
    if (parts := _inside(value)) is not None and (extent := _extent(value, parts)) > costs.SHORT_TEXT:
        spend(extent)
    return value


def bounded(value: Any) -> Any:
    """The same where native code seldom goes through the value, so only one that is too large counts."""
    if (parts := _inside(value)) is not None:
        _extent(value, parts)
    return value


def _extent(root: Any, parts: Collection[Any]) -> int:
    """A part counts each time that it occurs but is visited once, so this is quick on any value."""
    # By id: the part itself, so that the id stays its own, its extent and its depth.
    known: dict[int, list[Any]] = {}

    def enter(value: Any, parts: Collection[Any]) -> tuple[list[Any], Iterator[Any]]:
        known[id(value)] = [value, 0, 0]
        return [value, costs.UNPAID_CONTAINER + len(parts), 1], iter(parts)

    path = [enter(root, parts)]
    while True:
        entry, items = path[-1]
        for item in items:
            if (kind := type(item)) is int:
                entry[1] += item.bit_length() // 64
            elif kind is str or kind is bytes or kind is bytearray:
                entry[1] += len(item) // costs.BYTES_PER_CYCLE
            elif (seen := known.get(id(item))) is not None:
                entry[1:] = entry[1] + seen[1], max(entry[2], seen[2] + _levels(entry[0]))
            elif (inner := _inside(item)) is not None:
                path.append(enter(item, inner))
                break
        else:
            path.pop()
            known[id(entry[0])] = entry
            if entry[1] > costs.MAX_UNPAID or entry[2] > costs.MAX_UNPAID_DEPTH:
                exhaust()
            if not path:
                return int(entry[1])
            above = path[-1][0]
            above[1:] = above[1] + entry[1], max(above[2], entry[2] + _levels(above[0]))
        if len(path) > costs.MAX_UNPAID_DEPTH:
            exhaust()


def _levels(value: Any) -> int:
    """How much of Python's recursion limit printing one level can take."""
    return 1 if type(value) is list or type(value) is tuple or type(value) is dict else 4


def _fields(native: type, *names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [native_attribute(native, value, name) for name in names]


def _attributes(value: Any) -> list[Any]:
    return list(object.__getattribute__(value, "__dict__").values())


def _dataclass_fields(value: Any, kind: type) -> list[Any] | None:
    members: dict[str, Any] = {}
    for base in reversed(native_attribute(type, kind, "__mro__")[:-1]):
        members.update(native_attribute(type, base, "__dict__"))
    if (fields := members.get("__dataclass_fields__")) is None:
        return None
    own = object.__getattribute__(value, "__dict__") if "__dict__" in members else {}
    found = []
    for name, field in fields.items():
        if not (field.repr or field.compare):
            continue
        try:
            slot = members.get(name)
            found.append(slot.__get__(value) if type(slot) is MemberDescriptorType else own.get(name))
        except AttributeError:
            continue
    return found


_EMPTY: dict[Any, Any] = {}
PARTS: dict[type, Callable[[Any], Collection[Any]]] = {
    list: list.copy,
    tuple: lambda items: tuple.__getitem__(items, slice(None)),
    dict: lambda table: [*dict.keys(table), *dict.values(table)],
    deque: lambda items: list(deque.__iter__(items)),
    **dict.fromkeys(map(type, (_EMPTY.keys(), _EMPTY.values(), _EMPTY.items())), list),
    MappingProxyType: lambda table: list(table.items()),
    BaseException: _fields(BaseException, "args"),
    OSError: lambda error: [*PARTS[BaseException](error), *_fields(OSError, "filename", "filename2")(error)],
    SimpleNamespace: _attributes,
    Enum: lambda member: [object.__getattribute__(member, "__dict__").get("_value_")],
    slice: _fields(slice, "start", "stop", "step"),
    functools.partial: _fields(functools.partial, "func", "args", "keywords"),
    operator.itemgetter: lambda getter: getter.__reduce__()[1],
    auto: _attributes,
    InitVar: _fields(InitVar, "type"),
    Field: _fields(Field, "type", "default", "metadata"),
    MethodType: _fields(MethodType, "__self__"),
    staticmethod: _fields(staticmethod, "__func__"),
    classmethod: _fields(classmethod, "__func__"),
    GenericAlias: _fields(GenericAlias, "__args__"),
    type(typing.ClassVar[int]): _attributes,
}
"""What the text of each native kind of value shows."""
HOLDERS = tuple(kind for kind in PARTS if kind is not Enum)
"""Those to look into wherever they are compared or printed. Members of enums are too common for that."""


def _inside(value: Any) -> Collection[Any] | None:
    kind = type(value)
    if type(kind) is type and kind in SCALARS:
        return None
    for base in native_attribute(type, kind, "__mro__"):
        if (parts := PARTS.get(base) if type(base) in _PLAIN_METACLASSES else None) is not None:
            return parts(value)
    return _dataclass_fields(value, kind)


class _NoHost:
    def __getattr__(self, name: str) -> NoReturn:
        raise OutOfGas


def ask(question: Callable[..., Any], *arguments: Any) -> tuple[Any, int]:
    """Run some of the actor's code free of charge and cut off from the chain.

    Gives the answer, or `UNKNOWN` if it raised, and the cycles that it took, for the caller to `spend`.
    """
    frame = running.frame
    meter, allowed = frame.meter, costs.MAX_UNPAID - frame.unpaid
    if meter.cycles_left < 0:
        raise OutOfGas
    # While its failure is described, a frame has no host.
    before = meter.cycles_left, getattr(frame, "host", _NO_HOST), frame.attributes
    meter.cycles_left, frame.host, frame.attributes = allowed, _NO_HOST, None
    try:
        answer = question(*arguments)
    except MACHINE_FAULTS:
        raise
    except (Exception, OutOfGas):
        answer = UNKNOWN
    finally:
        cycles = allowed - meter.cycles_left
        meter.cycles_left, frame.host, frame.attributes = before
    if frame.fault is not None:
        exhaust()
    return answer, cycles


_NO_HOST: Any = _NoHost()

"""Proof that a loaded module is still exactly as its body left it, so that a call may skip running it again.

The source has no `global` or `nonlocal`, and assigning to an attribute of a class or a function
discards the snapshot. What remains are the containers that the module can reach, which are compared
after each call. A module that reaches anything of an unknown kind has no snapshot.
"""

import enum
import sys
from collections import namedtuple
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from operator import is_
from types import (
    BuiltinFunctionType,
    FunctionType,
    GenericAlias,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    ModuleType,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.actor.mapping import StorageMapping
from blocktimer.vm.actor.own_modules import OwnModule
from blocktimer.vm.actor.values import SCALARS
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule, shared_objects
from blocktimer.vm.inprocess.runtime.control import STAND_INS
from blocktimer.vm.inprocess.runtime.iterators import Range
from blocktimer.vm.inprocess.runtime.patterns import Pattern
from blocktimer.vm.inprocess.runtime.sets import FrozenSet, Set
from blocktimer.vm.inprocess.sdk.slots import SlotsOf, has_only_slots
from blocktimer.vm.inprocess.sdk.sorted_set import SortedSet

_STATELESS = SCALARS | {
    *(GenericAlias, UnionType, Pattern, Range, StorageMapping, OwnModule, object),
    *(GetSetDescriptorType, MemberDescriptorType, MethodDescriptorType, WrapperDescriptorType),
    type(vars(namedtuple("Pair", "first"))["first"]),
}
_STATELESS_MODULES = ("typing", "dataclasses", "__future__")
# Hidden from actors.
_BOOKKEEPING = frozenset({"__annotations__", "__dataclass_fields__", "__dataclass_params__"})
_MAX_OBJECTS = 20_000
_MADE_AT_RUN_TIME = 1 << 9


class Snapshot:
    def __init__(self) -> None:
        self._containers: list[Any] = []
        self._namespaces: list[Any] = []
        self._lengths: list[int] = []
        self._items: list[Any] = []
        self._copies: list[dict[str, Any]] = []

    @classmethod
    def take(cls, roots: Iterable[Any], modules: Iterable[dict[str, Any]] = ()) -> "Snapshot | None":
        """The globals of `modules` are compared too, but followed only as far as they are in `roots`."""
        snapshot, pending, seen = cls(), list(roots), dict[int, Any]()
        for space in modules:
            snapshot._containers += [space, space.values()]
        while pending:
            value = pending.pop()
            if _has_own_metaclass(type(value)) or (
                issubclass(type(value), type) and _has_own_metaclass(value)
            ):
                # Even hashing such a class can run the actor's code.
                return None
            if id(value) in seen or id(value) in shared_objects or type(value) in _STATELESS:
                continue
            seen[id(value)] = value
            if len(seen) > _MAX_OBJECTS or (inside := snapshot._watch(value)) is None:
                return None
            pending.extend(inside)
        snapshot._lengths = list(map(len, snapshot._containers))
        snapshot._items = list(chain.from_iterable(snapshot._containers))
        snapshot._copies = list(map(dict, snapshot._namespaces))
        return snapshot

    def holds(self) -> bool:
        if self._namespaces != self._copies:
            return False
        # By identity, since 1, 1.0 and True are equal.
        return not self._containers or (
            list(map(len, self._containers)) == self._lengths
            and all(map(is_, chain.from_iterable(self._containers), self._items))
        )

    def _watch(self, value: Any) -> Iterable[Any] | None:
        """Note what can change in a value, and return what it refers to; None if that is not known."""
        kind = type(value)
        if kind is tuple:
            return list(value)
        if kind in (list, set, SortedSet, SlotsOf, bytearray):
            self._containers.append(value)
            return list(value)
        if kind is dict:
            self._containers += [value, value.values()]
            return [*value, *value.values()]
        if kind is FrozenSet:
            return list(value._members)
        if kind is Set:
            return [value._members]
        if kind is FunctionType:
            self._namespaces.append(vars(value))
            return [value.__defaults__, value.__kwdefaults__, *_closure(value), *vars(value).values()]
        if kind is property or kind is enum.property:
            return [value.fget, value.fset, value.fdel]
        if kind in (staticmethod, classmethod):
            return [value.__func__]
        if issubclass(kind, type):
            if value.__module__ != ACTOR_MODULE:
                return [] if _is_imported(value) else None
            self._namespaces.append(vars(value))
            members = [member for name, member in vars(value).items() if name not in _BOOKKEEPING]
            return [*value.__bases__, *members]
        return _inside_instance(value)


def _has_own_metaclass(kind: type) -> bool:
    return type(kind) is not type and (type(type(kind)) is not type or not _is_imported(type(kind)))


def _is_imported(kind: type) -> bool:
    """An actor's class can name another module, and one that a library made for it names the library's."""
    module = sys.modules.get(kind.__module__) if type(kind.__module__) is str else None
    return (
        not kind.__flags__ & _MADE_AT_RUN_TIME
        or any(kind is stand_in for stand_in in STAND_INS.values())
        or getattr(module, kind.__name__, None) is kind
    )


def _closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents


def _inside_instance(value: Any) -> Iterable[Any] | None:
    """Asks only the type, since asking the value could run the actor's code."""
    kind = type(value)
    if kind is BuiltinFunctionType:
        return [] if isinstance(value.__self__, type | ModuleType) else None
    if kind.__module__ in _STATELESS_MODULES or issubclass(kind, ReadOnlyModule):
        return []
    if has_only_slots(kind):
        return [SlotsOf(value)]
    if kind.__module__ != ACTOR_MODULE or "__getattribute__" in chain.from_iterable(
        map(vars, _own_bases(kind))
    ):
        return None
    ordinary = [base for base in _own_bases(kind) if "__slots__" not in vars(base)]
    return (
        [kind, vars(value)] if len(ordinary) == len(kind.__mro__) - 1 or issubclass(kind, enum.Enum) else None
    )


def _own_bases(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if base.__module__ == ACTOR_MODULE]

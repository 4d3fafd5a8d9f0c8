"""Proof that a loaded module is still exactly as its body left it, so that a call may skip running it again.

The source has no `global` or `nonlocal`, and assigning to an attribute of a class or a function
discards the snapshot. What remains are the containers that the module can reach, which are compared
after each call. A module that reaches anything of an unknown kind has no snapshot.
"""

import dataclasses
from collections import namedtuple
from collections.abc import Iterable
from enum import Enum
from itertools import chain
from operator import is_
from types import (
    FunctionType,
    GenericAlias,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

from blocktimer.vm.frame import ACTOR_MODULE
from blocktimer.vm.mapping import StorageMapping
from blocktimer.vm.runtime.access import ReadOnlyModule, shared_objects
from blocktimer.vm.runtime.encoding import SCALARS
from blocktimer.vm.runtime.iterators import Range
from blocktimer.vm.runtime.sets import FrozenSet, Set

_STATELESS = SCALARS | {
    *(GenericAlias, UnionType, ReadOnlyModule, Range, StorageMapping, object, type(dataclasses.MISSING)),
    *(GetSetDescriptorType, MemberDescriptorType, MethodDescriptorType, WrapperDescriptorType),
    type(vars(namedtuple("Pair", "first"))["first"]),
}
_SDK_VALUES = frozenset({"Address", "TokenId"})
# The first three are hidden from actors, and the SDK reads the last only while it decorates a class.
_BOOKKEEPING = frozenset(
    {"__annotations__", "__dataclass_fields__", "__dataclass_params__", "_actor_definition"}
)
_MAX_OBJECTS = 20_000


class Snapshot:
    def __init__(self) -> None:
        self._containers: list[Any] = []
        self._namespaces: list[Any] = []

    @classmethod
    def take(cls, roots: Iterable[Any]) -> "Snapshot | None":
        snapshot, pending, seen = cls(), list(roots), dict[int, Any]()
        while pending:
            value = pending.pop()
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

    _lengths: list[int]
    _items: list[Any]
    _copies: list[dict[str, Any]]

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
            return iter(value)
        if kind in (list, set, bytearray):
            self._containers.append(value)
            return iter(value)
        if kind is dict:
            self._containers += [value, value.values()]
            return [*value, *value.values()]
        if kind is FrozenSet:
            return iter(value._members)
        if kind is Set:
            return [value._members]
        if kind is FunctionType:
            self._namespaces.append(vars(value))
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return [value.__defaults__, value.__kwdefaults__, *cells, *vars(value).values()]
        if kind is property:
            return [value.fget, value.fset, value.fdel]
        if kind in (staticmethod, classmethod):
            return [value.__func__]
        if isinstance(value, type):
            if value.__module__ != ACTOR_MODULE:
                return []
            self._namespaces.append(vars(value))
            members = [member for name, member in vars(value).items() if name not in _BOOKKEEPING]
            return [kind, *value.__bases__, *members]
        return _inside_instance(value)


def _inside_instance(value: Any) -> Iterable[Any] | None:
    kind = type(value)
    if kind.__module__ == "typing" or (
        kind.__module__ == "cowboy_sdk.types" and kind.__name__ in _SDK_VALUES
    ):
        return []
    if (
        callable(value)
        and isinstance(getattr(value, "__self__", None), type)
        and not hasattr(value, "__func__")
    ):
        return []  # A native class method, such as the `__new__` of an enum's members.
    ordinary = all(
        base.__module__ == ACTOR_MODULE and "__slots__" not in vars(base) for base in kind.__mro__[:-1]
    )
    if kind.__module__ == ACTOR_MODULE and (ordinary or isinstance(value, Enum)):
        return [kind, vars(value)]
    return None

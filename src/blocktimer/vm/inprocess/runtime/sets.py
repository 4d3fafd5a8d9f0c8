"""Sets that iterate in insertion order, whatever the hash seed."""

from collections import abc
from collections.abc import Iterable, Iterator
from typing import Any, Self

from blocktimer.vm.actor.values import native_attribute
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.iterators import spread
from blocktimer.vm.inprocess.runtime.unpaid import PARTS


def _members(items: Iterable[Any]) -> dict[Any, None]:
    members = dict.fromkeys(spread(items))
    charge(costs.NATIVE_CALL + 2 * len(members))
    return members


class OrderedSet(abc.Set[Any]):
    __slots__ = ("_members",)

    def __init__(self, items: Iterable[Any] = (), /) -> None:
        self._members = _members(items)

    def __contains__(self, item: object) -> bool:
        return (FrozenSet(item) if isinstance(item, Set) else item) in self._members

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[Any]:
        charge(2 * len(self._members))
        return iter(self._members)

    def copy(self) -> Self:
        return type(self)(self)

    def union(self, *others: Iterable[Any]) -> Self:
        return type(self)([item for items in (self, *others) for item in spread(items)])

    def intersection(self, *others: Iterable[Any]) -> Self:
        kept = list(self)
        for other in map(_members, others):
            kept = [item for item in kept if item in other]
        return type(self)(kept)

    def difference(self, *others: Iterable[Any]) -> Self:
        dropped = OrderedSet().union(*others)._members
        return type(self)([item for item in self if item not in dropped])

    def symmetric_difference(self, other: Iterable[Any]) -> Self:
        theirs = OrderedSet(other)
        return self.difference(theirs).union(theirs.difference(self))

    def issubset(self, other: Iterable[Any]) -> bool:
        return self <= OrderedSet(other)

    def issuperset(self, other: Iterable[Any]) -> bool:
        return self >= OrderedSet(other)

    def isdisjoint(self, other: Iterable[Any]) -> bool:
        return not self.intersection(other)

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def _braces(self) -> str:
        return "{" + ", ".join(map(repr, self._members)) + "}" if self._members else ""


PARTS[OrderedSet] = lambda items: list(native_attribute(OrderedSet, items, "_members"))


class FrozenSet(OrderedSet):
    __slots__ = ()

    def __hash__(self) -> int:
        # Hashing happens a seed-dependent number of times, so it must not charge.
        return hash(frozenset(self._members))

    def __repr__(self) -> str:
        return f"frozenset({self._braces()})"


class Set(OrderedSet, abc.MutableSet[Any]):
    __slots__ = ()

    def add(self, value: Any) -> None:
        self._members[value] = None

    def discard(self, value: Any) -> None:
        self._members.pop(value, None)

    def pop(self) -> Any:
        if not self._members:
            raise KeyError("pop from an empty set")
        return self._members.popitem()[0]

    def clear(self) -> None:
        self._members.clear()

    def update(self, *others: Iterable[Any]) -> None:
        for other in others:
            self._members.update(_members(other))

    def intersection_update(self, *others: Iterable[Any]) -> None:
        self._become(self.intersection(*others))

    def difference_update(self, *others: Iterable[Any]) -> None:
        self._become(self.difference(*others))

    def symmetric_difference_update(self, other: Iterable[Any]) -> None:
        self._become(self.symmetric_difference(other))

    def _become(self, other: OrderedSet) -> None:
        self._members.clear()
        self._members.update(other._members)

    def __repr__(self) -> str:
        return self._braces() or "set()"


Set.__name__ = Set.__qualname__ = "set"
FrozenSet.__name__ = FrozenSet.__qualname__ = "frozenset"

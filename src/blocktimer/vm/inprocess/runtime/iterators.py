"""Iteration is paid for at its source, so that native code cannot consume items for free."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import length_hint
from types import GeneratorType, WrapperDescriptorType
from typing import Any

from blocktimer.vm.actor.own_words import is_actor_function
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge, running
from blocktimer.vm.inprocess.runtime.unpaid import UNKNOWN, ask, exhaust

TEXT = (str, bytes, bytearray, memoryview)
_EMPTY: dict[Any, Any] = {}
SET_VIEWS: tuple[type[Any], ...] = (type(_EMPTY.keys()), type(_EMPTY.items()))
COLLECTIONS: tuple[type[Any], ...] = (list, tuple, dict, deque, type(_EMPTY.values()), *SET_VIEWS)
_SIZED = TEXT + COLLECTIONS

_RANGE_STRIDE = 64
_NO_LENGTH = 2**63 - 1
"""`len` raises OverflowError past this."""
_FREE_RANGE_LENGTH = 65_536


def spread(iterable: Any) -> Any:
    """Pay for one pass over a native collection. Every other iterable charges for itself."""
    if isinstance(iterable, _SIZED):
        charge(len(iterable))
    return iterable


def gathered(iterable: Any) -> Any:
    """The same for one that goes into a list, where Python first makes as much room as it claims."""
    if isinstance(iterable, _SIZED):
        charge(len(iterable))
        return iterable
    return gathered_freely(iterable)


def gathered_freely(iterable: Any) -> Any:
    if type(iterable) is Range:
        if iterable._range[costs.MAX_UNPAID : _NO_LENGTH] and not iterable._range[_NO_LENGTH:]:
            exhaust()
    elif type(iterable) not in _HONEST and _claims_a_length(type(iterable)):
        length, _ = ask(length_hint, iterable)
        if length is not UNKNOWN and length > costs.MAX_UNPAID:
            exhaust()
    return iterable


def appended(target: Any, iterable: Any) -> Any:
    """What a list is extended by. A native iterator over that same list would never end."""
    if type(iterable) is list:
        charge(len(iterable))
        return iterable
    if (
        type(iterable) in _HONEST
        or type(getattr(type(iterable), "__next__", None)) is not WrapperDescriptorType
    ):
        return gathered(iterable)
    return chain.from_iterable(_batches(target, iterable))


def _batches(target: list[Any], items: Iterator[Any]) -> Iterator[Iterator[Any]]:
    start, taken = list.__len__(target), 0
    while list.__len__(target) - start >= taken:
        # Each item that was there to begin with has cost a cycle.
        if taken > running.frame.meter.cycles_used + costs.MAX_LENGTH // costs.BYTES_PER_CYCLE:
            exhaust()
        taken += _FREE_RANGE_LENGTH
        yield islice(items, _FREE_RANGE_LENGTH)


def _claims_a_length(kind: type) -> bool:
    return any(is_actor_function(getattr(kind, name, None)) for name in ("__len__", "__length_hint__"))


class Counted:
    """An iterator that charges for each item, and `cycles` more if its items are large."""

    __slots__ = ("_cycles", "_items")

    def __init__(self, items: Iterable[Any], cycles: int = 0) -> None:
        self._items = iter(items)
        self._cycles = costs.LAZY_ITEM + cycles

    def __iter__(self) -> "Counted":
        return self

    def __next__(self) -> Any:
        charge(self._cycles)
        return next(self._items)


_HONEST = frozenset({Counted, GeneratorType})


def link(iterable: Any) -> Any:
    """An input of a lazy iterator. A long chain of purely native iterators would overflow the C stack."""
    if not hasattr(type(iterable), "__next__"):
        return spread(iterable)
    charge(costs.LAZY_ITEM)
    return Counted(iterable)


def lazy(native: Callable[..., Any]) -> Callable[..., Any]:
    """Meter an iterator that yields no more than its arguments do."""

    def create(*arguments: Any, **options: Any) -> Any:
        charge(costs.NATIVE_CALL)
        return native(*map(link, arguments), **{name: link(value) for name, value in options.items()})

    return create


class Range(Sequence[int]):
    """A `range` that charges a stride ahead of whatever iterates over it."""

    __slots__ = ("_range",)

    def __init__(self, *bounds: int) -> None:
        self._range = range(*bounds)

    start = property(lambda self: self._range.start)
    stop = property(lambda self: self._range.stop)
    step = property(lambda self: self._range.step)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(_strides(self._range))

    def __reversed__(self) -> Iterator[int]:
        return chain.from_iterable(_strides(self._range[::-1]))

    def __len__(self) -> int:
        length = len(self._range)
        if length > _FREE_RANGE_LENGTH:
            # list() allocates this many places before it takes the first item.
            charge(length // costs.BYTES_PER_CYCLE)
        return length

    def __bool__(self) -> bool:
        return bool(self._range)

    def __contains__(self, value: object) -> bool:
        return (
            int(value) in self._range if isinstance(value, int) else any(number == value for number in self)
        )

    def count(self, value: Any) -> int:
        return int(value in self)

    def index(self, value: Any) -> int:  # type: ignore[override]
        if value not in self:
            raise ValueError("the value is not in the range")
        return self._range.index(int(value))

    def __getitem__(self, index: Any) -> Any:
        found = self._range[index]
        return Range(found.start, found.stop, found.step) if isinstance(found, range) else found

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Range) and self._range == other._range

    def __hash__(self) -> int:
        return hash(self._range)

    def __repr__(self) -> str:
        return repr(self._range)


Range.__name__ = Range.__qualname__ = "range"


def _strides(numbers: range) -> Iterator[range]:
    bits = max(numbers.start.bit_length(), numbers.stop.bit_length())
    while stride := numbers[:_RANGE_STRIDE]:
        charge(costs.NATIVE_CALL + len(stride) * (2 + bits // 64))
        yield stride
        numbers = numbers[_RANGE_STRIDE:]

"""What the SDK's rewritten code calls, as `$guard`, before work that has no bound of its own."""

import sys
from collections.abc import Callable
from operator import eq, ge, gt, index, le, lt, ne
from types import FunctionType
from typing import Any, NoReturn

from blocktimer.vm.actor.values import SCALARS
from blocktimer.vm.inprocess.frame import MACHINE_FAULTS, abort
from blocktimer.vm.inprocess.runtime.access import shared_objects, writable
from blocktimer.vm.inprocess.runtime.addresses import masked
from blocktimer.vm.inprocess.runtime.iterators import COLLECTIONS, TEXT
from blocktimer.vm.inprocess.runtime.sets import OrderedSet
from blocktimer.vm.inprocess.sdk.extent import (
    MAX_NESTING,
    STEPS_FOR_A_CONTAINER,
    Extent,
    Parts,
    TooDeep,
    printed_parts,
)
from blocktimer.vm.inprocess.sdk.steps import Steps

_STEPS_FOR_A_NUMBER = 4
_STEPS_FOR_A_FIELD = 3
BYTES_PER_STEP = 64
"""So few that steps also bound the memory which a frame can fill."""
_BYTES_COPIED_PER_STEP = 256
_ITEMS_COPIED_PER_STEP = 8
_BITS_PER_WORD = 256
_SHORT = 128
_FRAMES_TO_PRINT = 4
# Python refuses a larger count by itself, on every machine and in its own words.
_MOST_ALLOCATED = sys.maxsize - sys.getsizeof(b"")

_SMALL = frozenset({type(None), bool, int, float, type})
_HASHED = (frozenset, dict, set, OrderedSet)
_SIZED: tuple[Any, ...] = (*TEXT, *COLLECTIONS, set, frozenset)
_RELATIONS = {"Eq": eq, "NotEq": ne, "Lt": lt, "LtE": le, "Gt": gt, "GtE": ge}
_CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}


class Guard(Steps):
    __slots__ = ("depth_left",)

    def __init__(self) -> None:
        super().__init__()
        self.depth_left = MAX_NESTING
        """Passes from a frame to those that it calls, as the stack does."""

    def too_deep(self) -> NoReturn:
        raise TooDeep

    def caught(self) -> None:
        """Opens each `except`, which would otherwise turn the machine's fault into a result."""
        error = sys.exception()
        if isinstance(error, MACHINE_FAULTS) and type(error) is not TooDeep:
            abort()

    def require_room(self, size: int) -> None:
        if self.frame is not None and size > (most := self.frame.rules.limits.sdk_value_bytes):
            raise OverflowError(
                f"the SDK would build a value of over {most:,} bytes; "
                "split it up, or check that no number stands where bytes belong"
            )

    def reserve(self, size: int) -> None:
        self.require_room(size)
        self.spend(size // BYTES_PER_STEP)

    def length(self, source: Any) -> Any:
        """The argument of `bytes` or `to_bytes`, where a number asks for that many."""
        kind = type(source)
        if kind is bytes:
            return source
        if not hasattr(kind, "__index__") or hasattr(kind, "__bytes__"):
            return self.scanned(source)
        # Asked once, so that an actor's `__index__` cannot give Python another answer.
        count = index(source)
        if _SHORT < count <= _MOST_ALLOCATED:
            self.reserve(count)
        return count if count <= _MOST_ALLOCATED and not issubclass(kind, int) else source

    def scanned(self, value: Any) -> Any:
        """A value that native code is about to pass over once."""
        kind = type(value)
        if kind is str or kind is bytes:
            if len(value) > _SHORT:
                self.spend(len(value) // BYTES_PER_STEP)
        elif kind is not int and issubclass(kind, _SIZED):
            per_step = BYTES_PER_STEP if issubclass(kind, TEXT) else _ITEMS_COPIED_PER_STEP
            self.spend(_native_length(value) // per_step)
        return value

    def listed(self, value: Any) -> Any:
        """A value whose every item is about to become a member of a collection."""
        if issubclass(type(value), _SIZED):
            self.spend(_native_length(value) // _ITEMS_COPIED_PER_STEP)
        return value

    def built(self, value: Any) -> Any:
        """A sum or a slice, which is not much larger than what it was made of."""
        kind = type(value)
        if kind is bytes or kind is str:
            if len(value) > _SHORT:
                self.reserve(len(value))
        elif kind is not int:
            self.scanned(value)
        return value

    def grown(self, value: Any) -> None:
        """After `+=`, which copies bytes and frees the old ones, so that a loop of them is quadratic."""
        if type(value) is bytes or type(value) is str:
            self.require_room(len(value))
            self.spend(len(value) // _BYTES_COPIED_PER_STEP)

    def compared(self, value: Any) -> Any:
        """A value that is about to be compared with many others."""
        kind = type(value)
        if kind is str or kind is bytes:
            self.spend(len(value) // _BYTES_COPIED_PER_STEP)
        elif kind not in _SMALL:
            self._walk(value)
        return value

    def compare(self, left: Any, relation: str, right: Any) -> Any:
        """Only two values of one kind are compared part by part, and then either bounds the work."""
        kind, other = type(left), type(right)
        if kind is str or kind is bytes:
            if len(left) > _BYTES_COPIED_PER_STEP:
                self.compared(left)
        elif kind not in _SMALL and (issubclass(kind, other) or issubclass(other, kind)):
            self._walk(left)
        return _RELATIONS[relation](left, right)

    def contains(self, item: Any, container: Any) -> bool:
        kind = type(item)
        if issubclass(type(container), _HASHED):
            if kind is not str and kind is not bytes and issubclass(kind, tuple):
                self._walk(item)
        elif kind is str or kind is bytes or kind in _SMALL:
            self.listed(container)
        else:
            self._walk(container)
        return item in container

    def measure(self, value: Any, parts: Parts, *, is_written: bool = True) -> Extent:
        """The caller pays for the work, unless the value is refused."""
        extent = Extent(parts)
        try:
            extent.take(value, self.depth_left)
            if is_written and extent.size > _SHORT:
                self.require_room(extent.size)
        except (TooDeep, OverflowError):
            self.spend(extent.items - extent.repeated + extent.containers * STEPS_FOR_A_CONTAINER)
            raise
        return extent

    def _walk(self, value: Any, *, is_written: bool = False) -> Extent:
        extent = self.measure(value, printed_parts, is_written=is_written)
        self.spend(extent.steps + extent.size // BYTES_PER_STEP)
        return extent

    def field(self, value: Any, conversion: str, spec: str) -> Any:
        """One field of an f-string."""
        self.spend(_STEPS_FOR_A_FIELD)
        if conversion:
            value = self.shown(_CONVERSIONS[conversion], value)
        if type(value) is str and not spec:
            return self.built(value)
        return self.shown(lambda shown: format(shown, spec), value)

    def shown(self, native: Callable[[Any], str], value: Any) -> Any:
        """Text with zeros for each memory address."""
        kind = type(value)
        if kind is str or kind in _SMALL:
            return native(self.scanned(value))
        plain, depth_left = self._walk(value, is_written=True).plain, self.depth_left
        self.depth_left -= _FRAMES_TO_PRINT
        try:
            text = self.built(native(value))
        finally:
            self.depth_left = depth_left
        return text if plain else masked(text)

    def multiply(self, left: Any, right: Any) -> Any:
        if issubclass(type(left), _SIZED):
            return left * self._repeats(left, right)
        if issubclass(type(right), _SIZED):
            return self._repeats(right, left) * right
        return self.long_arithmetic(left, right) * right

    def _repeats(self, sequence: Any, times: Any) -> Any:
        if not hasattr(type(times), "__index__"):
            return times
        if 0 < (count := index(times)) <= sys.maxsize:
            item_size = 1 if issubclass(type(sequence), TEXT) else 8
            self.reserve(count * _native_length(sequence) * item_size)
        return count

    def long_arithmetic(self, left: Any, right: Any) -> Any:
        """The left side of a product or a quotient."""
        if issubclass(type(left), int) and issubclass(type(right), int):
            self.spend(_words(left) * _words(right) - 1)
        return left

    def floor_divide(self, left: Any, right: Any) -> Any:
        return self.long_arithmetic(left, right) // right

    def remainder(self, left: Any, right: Any) -> Any:
        return self.long_arithmetic(left, right) % right

    def shift_left(self, left: Any, right: Any) -> Any:
        if issubclass(type(right), int) and (bits := int.__index__(right)) > _BITS_PER_WORD:
            self.reserve(bits // 8)
        return left << right

    def iterate(self, source: Any) -> Any:
        """The SDK's `iter`. An actor can take the iterator out of a `BoundedRange`."""
        return map(self._turn, source) if type(source) is range else iter(source)

    def _turn(self, number: int) -> int:
        self.spend(_STEPS_FOR_A_NUMBER)
        return number

    def owner(self, owner: Any) -> Any:
        """The object on the left of an attribute assignment. Decorators assign to whatever they are given."""
        kind = type(owner)
        if kind is FunctionType:
            is_fresh = owner.__globals__.get("$guard") is self
        else:
            is_fresh = not issubclass(kind, type)
        if (is_fresh and id(owner) not in shared_objects) or self.frame is None or kind in SCALARS:
            return owner
        return writable(owner)


def _native_length(value: Any) -> int:
    """Never a subclass's own `__len__`, which would cost the actor cycles."""
    if (kind := type(value)) not in _SIZED:
        kind = next(base for base in _SIZED if issubclass(kind, base))
    length: int = kind.__len__(value)
    return length


def _words(number: int) -> int:
    return 1 + int.bit_length(number) // _BITS_PER_WORD

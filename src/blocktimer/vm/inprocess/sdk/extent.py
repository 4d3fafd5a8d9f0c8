"""How large a value is once it is written out. Lists that share parts can be exponentially large."""

from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from types import MethodType, SimpleNamespace
from typing import Any, TypeAlias

from blocktimer.vm.inprocess.runtime.iterators import COLLECTIONS
from blocktimer.vm.inprocess.runtime.sets import OrderedSet

MAX_NESTING = 1_500
"""In Python frames: half of what the executor keeps free, so that no stack gives up first."""

STEPS_FOR_A_CONTAINER = 4
_STEPS_FOR_A_REPEAT = 4
"""An actor paid only once to build what a value holds many times over."""

Parts: TypeAlias = Callable[[Any], Collection[Any] | None]
_ATOMS = frozenset({type(None), bool, float})
_TEXT = (str, bytes, bytearray)


class TooDeep(RecursionError):
    """What Python would raise, at a depth that is the same on every stack."""

    def __init__(self, where: str = "calling a Python object") -> None:
        super().__init__(f"maximum recursion depth exceeded while {where}")


TooDeep.__name__, TooDeep.__qualname__, TooDeep.__module__ = "RecursionError", "RecursionError", "builtins"


class Extent:
    """Visits each container once, however often it occurs, and runs none of an actor's code."""

    __slots__ = ("_known", "_parts", "containers", "items", "plain", "repeated", "size")

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._known: dict[int, tuple[int, int, int, Any]] = {}
        self.items = 0
        """With every repeat."""
        self.containers = 0
        """Without repeats."""
        self.repeated = 0
        """Those of the items that lie in a container which has occurred before."""
        self.size = 0
        """In bytes. No encoding is shorter."""
        self.plain = True
        """Whether it holds only built-in scalars, lists, tuples and dicts, and not itself."""

    def take(self, value: Any, max_depth: int) -> None:
        self._visit((value,), max_depth)
        self.size += self.items

    @property
    def steps(self) -> int:
        """For one pass over it, without its text."""
        return self.items + self.containers * STEPS_FOR_A_CONTAINER + self.repeated * _STEPS_FOR_A_REPEAT

    def _visit(self, values: Collection[Any], depth_left: int) -> int:
        """Return how deep they nest."""
        self.items += len(values)
        size = depth = 0
        for value in values:
            kind = type(value)
            if kind is int:
                size += value.bit_length() >> 3
            elif kind is str or kind is bytes:
                size += len(value)
            elif kind in _ATOMS:
                pass
            elif (known := self._known.get(id(value))) is not None:
                items, inner_size, inner_depth, _ = known
                self.items, self.repeated, size = self.items + items, self.repeated + items, size + inner_size
                self.plain &= inner_depth > 0
                depth = max(depth, inner_depth)
            else:
                if kind is not list and kind is not dict and kind is not tuple:
                    self.plain = False
                if (parts := value if kind is list else self._parts(value)) is None:
                    size += _length(value)
                    continue
                if depth_left <= 0:
                    raise TooDeep
                self.containers += 1
                items, inner_size, inner_depth = self.items, self.size, 1
                if parts:
                    # A depth of 0 marks a container that is still open.
                    self._known[id(value)] = (0, 0, 0, value)
                    inner_depth += self._visit(parts, depth_left - 1)
                    self._known[id(value)] = (self.items - items, self.size - inner_size, inner_depth, value)
                if inner_depth > depth:
                    depth = inner_depth
        if depth > depth_left:
            raise TooDeep
        self.size += size
        return depth


def _length(value: Any) -> int:
    kind = type(value)
    if issubclass(kind, int):
        return int.bit_length(value) >> 3
    return next((base.__len__(value) for base in _TEXT if issubclass(kind, base)), 0)


def encoded_parts(value: Any) -> Collection[Any] | None:
    """Only what is sure to be encoded: any other object may put something smaller in its place."""
    kind = type(value)
    return [*value, *value.values()] if kind is dict else value if kind is tuple else None


def printed_parts(value: Any) -> Collection[Any] | None:
    """What native code visits when it prints, hashes or compares a value."""
    kind = type(value)
    if issubclass(kind, dict):
        return [*dict.keys(value), *dict.values(value)]
    for base in (list, tuple, deque, set, frozenset):
        if issubclass(kind, base):
            return list(base.__iter__(value))
    if issubclass(kind, COLLECTIONS):
        return list(value)
    if issubclass(kind, SimpleNamespace):
        return _attributes(value, ["__dict__"])
    for holder, names in _PRINTED_ATTRIBUTES.items():
        if issubclass(kind, holder):
            return _attributes(value, names)
    fields = getattr(kind, "__dataclass_fields__", None)
    return _attributes(value, fields) if type(fields) is dict else None


_PRINTED_ATTRIBUTES = {
    OrderedSet: ["_members"],
    BaseException: ["args"],
    MethodType: ["__self__"],
    partial: ["func", "args", "keywords"],
    slice: ["start", "stop", "step"],
}


def _attributes(value: Any, names: Collection[str]) -> list[Any]:
    found = []
    for name in names:
        with suppress(AttributeError):
            found.append(object.__getattribute__(value, name))
    return found

"""The one kind of set that the SDK hands to an actor."""

from collections.abc import Callable, Iterator
from typing import Any

_MAKE_A_SET = """copy difference intersection symmetric_difference union
    __and__ __or__ __sub__ __xor__ __rand__ __ror__ __rsub__ __rxor__"""


class SortedSet(set[Any]):
    """Costs what a native set does, but its order does not follow the hash seed."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(set.__iter__(self)))

    def pop(self) -> Any:
        if not self:
            return super().pop()
        self.remove(first := min(self))
        return first

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}" if self else "set()"


def _staying_sorted(method: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*arguments: Any) -> Any:
        result = method(*arguments)
        return result if result is NotImplemented else SortedSet(result)

    return apply


for _name in _MAKE_A_SET.split():
    setattr(SortedSet, _name, _staying_sorted(getattr(set, _name)))
SortedSet.__name__, SortedSet.__qualname__, SortedSet.__module__ = "set", "set", "builtins"

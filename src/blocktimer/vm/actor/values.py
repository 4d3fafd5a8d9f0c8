"""The plain values behind an actor's objects."""

from collections.abc import Callable
from typing import Any

SCALARS = frozenset({type(None), bool, int, float, str, bytes})
_EXACT: tuple[tuple[Any, Callable[[Any], Any]], ...] = (
    (int, int.__index__),
    (str, str.__str__),
    (float, float.__float__),
    ((bytes, bytearray, memoryview), lambda value: bytes(memoryview(value))),
)


def exact_scalar(value: Any) -> Any:
    """The plain value behind a subclass, a buffer or an SDK address; None if there is none."""
    for kinds, convert in _EXACT:
        if isinstance(value, kinds):
            return convert(value)
    if type(value).__module__.startswith("cowboy_sdk.") and hasattr(value, "__bytes__"):
        return bytes(value)
    return None


def a_or_an(value: object) -> str:
    """The kind of a value, for a message."""
    kind = type(value).__name__
    return f"{'an' if kind[:1].lower() in 'aeiou' else 'a'} {kind}"

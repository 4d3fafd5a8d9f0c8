"""The plain values behind an actor's objects."""

from collections.abc import Callable
from enum import Enum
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
    if is_from_sdk(value) and hasattr(value, "__bytes__"):
        return bytes(value)
    return None


def native_attribute(base: type, value: Any, name: str) -> Any:
    """An attribute as a native base class has it, whatever the value's own class says."""
    return vars(base)[name].__get__(value)


def is_from_sdk(value: object) -> bool:
    module = native_attribute(type, type(value), "__module__")
    return type(module) is str and module.startswith("cowboy_sdk.")


def a_or_an(value: object) -> str:
    """The kind of a value, for a message."""
    kind = type(value).__name__
    return f"{'an' if kind[:1].lower() in 'aeiou' else 'a'} {kind}"


def unstorable(value: object) -> TypeError:
    remedy = "use numbers, text, bytes, lists, dicts and sets"
    if isinstance(value, Enum):
        remedy = "store its .value, or give the class a member as the default"
    elif hasattr(type(value), "__dataclass_fields__"):
        remedy = "store dataclasses.asdict() of it"
    return TypeError(f"{a_or_an(value)} cannot be stored; {remedy}")

"""The SDK's objects that a loaded module may keep, in a form that a snapshot can watch."""

from collections.abc import Iterator
from typing import Any

_KINDS = frozenset(
    {"cowboy_sdk.types.Address", "cowboy_sdk.types.TokenId", "cowboy_sdk.actor._ActorDefinition"}
)


def has_only_slots(kind: type) -> bool:
    return f"{kind.__module__}.{kind.__name__}" in _KINDS


class SlotsOf:
    """What an object holds at the time of asking."""

    def __init__(self, owner: Any) -> None:
        self._owner, self._names = owner, type(owner).__slots__

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[Any]:
        return iter([getattr(self._owner, name, None) for name in self._names])

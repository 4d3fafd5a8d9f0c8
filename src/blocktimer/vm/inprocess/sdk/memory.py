"""Everything that a copy of the SDK can remember, so that each frame starts without it."""

from collections.abc import Sequence
from itertools import chain
from operator import is_
from typing import Any, TypeAlias

Contents: TypeAlias = Sequence[tuple[Any, Any]]
"""Lists and dicts, each with what it held."""


class Memory:
    def __init__(self) -> None:
        self._at_first: list[tuple[Any, Any]] = []
        self._variables: list[tuple[dict[str, Any], dict[str, Any]]] = []

    def track(self, container: list[Any] | dict[Any, Any]) -> None:
        self._at_first.append((container, _held(container)))

    def track_variables(self, namespace: dict[str, Any], names: Sequence[str]) -> None:
        self._variables.append((namespace, {name: namespace[name] for name in names}))

    def is_untouched(self) -> bool:
        """By identity, since a comparison could run an actor's code."""
        pairs = zip(self._contents(), (*self._at_first, *self._variables), strict=True)
        return all(_same(now, at_first) for (_, now), (_, at_first) in pairs)

    def set_aside(self) -> Contents:
        contents = self._contents()
        self.reset()
        return contents

    def reset(self, contents: Contents = ()) -> None:
        """Go back to the start, and from there to what was set aside."""
        for container, held in self._at_first:
            if type(container) is list:
                container[:] = held
            else:
                dict.clear(container)
                if held:
                    container.update(held)
        for namespace, variables in self._variables:
            namespace.update(variables)
        for container, held in contents:
            if type(container) is list:
                container[:] = held
            else:
                dict.update(container, held)

    def _contents(self) -> Contents:
        return [
            *((container, _held(container)) for container, _ in self._at_first),
            *((space, {name: space[name] for name in names}) for space, names in self._variables),
        ]


def _held(container: Any) -> Any:
    # The SDK's own dict fills itself from the host when it is asked.
    return container.copy() if type(container) is list else dict(dict.items(container))


def _same(first: Any, second: Any) -> bool:
    if len(first) != len(second):
        return False
    if type(first) is dict:
        first, second = chain(first, first.values()), chain(second, second.values())
    return all(map(is_, first, second))

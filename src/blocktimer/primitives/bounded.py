"""A cache with a budget in bytes."""

from collections.abc import Hashable
from threading import Lock
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class BoundedCache(dict[K, V]):
    """Read it as a dict, from any thread. No result may depend on what it holds."""

    def __init__(self, budget: int) -> None:
        self._sizes: list[tuple[K, int]] = []
        self._room = budget
        self._lock = Lock()

    def keep(self, key: K, value: V, size: int) -> None:
        with self._lock:
            if key in self:
                return
            self._room -= size
            while self._room < 0 and self._sizes:
                # A scattered choice. Timers come round in a cycle, so dropping the least recently used
                # would drop each actor just before its turn.
                place = hash(key) % len(self._sizes)
                self._sizes[place], self._sizes[-1] = self._sizes[-1], self._sizes[place]
                dropped, freed = self._sizes.pop()
                del self[dropped]
                self._room += freed
            self._sizes.append((key, size))
            self[key] = value

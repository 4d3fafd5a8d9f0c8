"""Small state values that were read or written lately. A block reads most of its keys more than once."""

from weakref import ref

from blocktimer.primitives.errors import StorageError
from blocktimer.state.store import Store, Table, Writes

CACHED_KEYS = 16_384
MAX_CACHED_VALUE_BYTES = 512
_LARGEST_BATCH = CACHED_KEYS // 2
_STATE = Table.STATE  # Looking up an enum member is slow.


class ReadCache(dict[bytes, bytes | None]):
    """A dict, so that a hit runs no Python code. None marks a key that the store lacks."""

    def __init__(self, store: Store) -> None:
        self._store = ref(store)  # A cycle would keep a dropped store's folder locked.

    def __missing__(self, key: bytes) -> bytes | None:
        if (store := self._store()) is None:
            raise StorageError("the data folder is closed; open it again")
        value = store.get(_STATE, key)
        if value is None or len(value) <= MAX_CACHED_VALUE_BYTES:
            self._make_room()
            self[key] = value
        return value

    def note_written(self, writes: Writes) -> None:
        """A deleted key is dropped: it is seldom read again, and ended timers would crowd out the rest."""
        if len(writes) > _LARGEST_BATCH:
            self.clear()
            return
        self._make_room()
        for key, value in writes.items():
            if value is None or len(value) > MAX_CACHED_VALUE_BYTES:
                self.pop(key, None)
            else:
                self[key] = value

    def _make_room(self) -> None:
        if len(self) >= CACHED_KEYS:
            self.clear()

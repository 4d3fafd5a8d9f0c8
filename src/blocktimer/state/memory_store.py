"""A store that lives in dicts."""

from blocktimer.state.forking import ForkableStore
from blocktimer.state.index import KeyIndex
from blocktimer.state.store import Batch, Item, Reader, Table


class MemoryStore(ForkableStore):
    def __init__(self) -> None:
        super().__init__()
        self._tables: list[dict[bytes, bytes]] = [{} for _ in Table]
        self._indexes = [KeyIndex(values) for values in self._tables]

    def reader(self, table: Table) -> Reader:
        return self._tables[table].get

    def _get(self, table: Table, key: bytes) -> bytes | None:
        return self._tables[table].get(key)

    def _first(self, table: Table, start: bytes, end: bytes) -> Item | None:
        key = self._indexes[table].first_key(start, end)
        return None if key is None else (key, self._tables[table][key])

    def _page(self, table: Table, start: bytes, end: bytes, limit: int, reverse: bool) -> list[Item]:
        return self._indexes[table].page(start, end, limit, reverse)

    def _write(self, batch: Batch) -> None:
        for table, writes in batch.items():
            values = self._tables[table]
            for key, value in writes.items():
                if value is None:
                    values.pop(key, None)
                else:
                    values[key] = value
            self._indexes[table].note(writes)

    def _release(self) -> None:
        """The dicts stay, so forks outlive their parent."""

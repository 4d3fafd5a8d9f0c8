"""Writes laid over a table without changing it: an open block, or a fork."""

from collections.abc import Callable

from blocktimer.state.index import KeyIndex
from blocktimer.state.store import Item, Table, Writes

First = Callable[[Table, bytes, bytes], Item | None]


class Overlay:
    """A key in `values` hides the one below, and stays until `clear`. None marks a deleted key."""

    __slots__ = ("_first_below", "_skips", "_table", "index", "values")

    def __init__(self, table: Table, first_below: First) -> None:
        self.values: dict[bytes, bytes | None] = {}
        self.index = KeyIndex(self.values)
        self._table = table
        self._first_below = first_below
        self._skips: dict[bytes, bytes] = {}  # From a hidden key to the end of its hidden run.

    def update(self, writes: Writes) -> None:
        self.values.update(writes)
        self.index.note(writes)

    def clear(self) -> None:
        self.values.clear()
        self.index.clear()
        self._skips.clear()

    def first(self, start: bytes, end: bytes) -> Item | None:
        values = self.values
        own = self.index.first_key(start, end) if values else None
        below = self._first_below(self._table, start, own or end)
        if below is not None and below[0] in values:
            below = self._first_visible(below, own or end)
        if below is None and own is not None and (value := values[own]) is not None:
            return own, value
        return below

    def _first_visible(self, item: Item | None, end: bytes) -> Item | None:
        """Step over hidden keys and remember the jump, or draining a queue would be quadratic."""
        passed = []
        while item is not None and (key := item[0]) in self.values:
            passed.append(key)
            resume = self._skips.get(key) or key + b"\0"
            item = self._first_below(self._table, resume, end)
        for key in passed:
            self._skips[key] = resume
        return item

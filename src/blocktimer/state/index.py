"""Order for a dict, paid for only where somebody reads a range.

A key's first byte is its kind. A kind is not sorted until a range read covers it, and its later
changes wait for the next such read. Most kinds are only ever looked up, and cost nothing here.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from blocktimer.state.sorted_keys import SortedKeys
from blocktimer.state.store import Item, Writes

KINDS = 256
MAX_WAITING_KEYS = 65_536


class KeyIndex:
    """Orders the keys of `values` whose value is not None. Its owner reports each key it writes."""

    __slots__ = ("_backlogs", "_keys", "_noted", "_stale", "_tracked", "_values", "touched")

    def __init__(self, values: Writes) -> None:
        self.touched: list[bytes] = []  # Appending here is the quickest way to report a key.
        self._values = values
        self._keys = SortedKeys()
        self._tracked = bytearray(KINDS)
        self._stale = bytearray(b"\1" * KINDS)  # Not tracked, or with a backlog.
        self._backlogs: defaultdict[int, list[bytes]] = defaultdict(list)
        self._noted = 0

    def note(self, keys: Writes) -> None:
        """Report written keys, and catch up now and then so that the backlogs stay bounded."""
        if 1 not in self._tracked:
            return
        self.touched.extend(keys)
        self._noted += len(keys)
        if self._noted > MAX_WAITING_KEYS:
            self._noted = 0
            self._file_touched()
            while self._backlogs:
                self._place(self._backlogs.popitem()[1])

    def clear(self) -> None:
        """Report that the dict was emptied."""
        self.touched.clear()
        self._backlogs.clear()
        self._keys.clear()

    def first_key(self, start: bytes, end: bytes) -> bytes | None:
        if self.touched:
            self._file_touched()
        if not end:
            return None
        low = start[0] if start else 0
        high = end[0] + (len(end) > 1)
        if self._stale[low] if high - low == 1 else self._stale.find(1, low, high) >= 0:
            self._refresh(range(low, high))
        return self._keys.ceiling(start, end)

    def page(self, start: bytes, end: bytes, limit: int, reverse: bool) -> list[Item]:
        if self.first_key(start, end) is None:
            return []
        keys = islice(self._keys.between(start, end, reverse=reverse), limit)
        return [(key, value) for key in keys if (value := self._values[key]) is not None]

    def _file_touched(self) -> None:
        tracked, stale, backlogs = self._tracked, self._stale, self._backlogs
        for key in self.touched:
            if tracked[kind := key[0]]:
                backlogs[kind].append(key)
                stale[kind] = 1
        self.touched.clear()

    def _refresh(self, kinds: range) -> None:
        new_kinds = set()
        for kind in kinds:
            if not self._tracked[kind]:
                new_kinds.add(kind)
            elif kind in self._backlogs:
                self._place(self._backlogs.pop(kind))
            self._tracked[kind], self._stale[kind] = 1, 0
        if new_kinds:
            self._place(sorted(key for key in self._values if key[0] in new_kinds))

    def _place(self, keys: Iterable[bytes]) -> None:
        value_of, add, discard = self._values.get, self._keys.add, self._keys.discard
        for key in keys:
            if value_of(key) is None:
                discard(key)
            else:
                add(key)

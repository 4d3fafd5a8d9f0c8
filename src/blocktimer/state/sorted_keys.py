"""A sorted set of keys, cut into chunks so that a change moves little memory.

It exists for `ceiling`, which every range read calls and which takes two bisections here.
"""

from bisect import bisect_left
from collections.abc import Iterator

CHUNK_KEYS = 512


class SortedKeys:
    __slots__ = ("_chunks", "_lasts")

    def __init__(self) -> None:
        self._chunks: list[list[bytes]] = []
        self._lasts: list[bytes] = []  # The highest key of each chunk. No chunk is empty.

    def add(self, key: bytes) -> None:
        lasts = self._lasts
        number = bisect_left(lasts, key)
        if number < len(lasts):
            chunk = self._chunks[number]
            if chunk[position := bisect_left(chunk, key)] != key:
                chunk.insert(position, key)
        elif lasts:
            number -= 1
            chunk = self._chunks[number]
            chunk.append(key)
            lasts[number] = key
        else:
            self._chunks.append(chunk := [key])
            lasts.append(key)
        if len(chunk) > CHUNK_KEYS:
            half = len(chunk) // 2
            self._chunks[number : number + 1] = chunk[:half], chunk[half:]
            lasts.insert(number, chunk[half - 1])

    def discard(self, key: bytes) -> None:
        lasts = self._lasts
        number = bisect_left(lasts, key)
        if number == len(lasts):
            return
        chunk = self._chunks[number]
        if chunk[position := bisect_left(chunk, key)] != key:
            return
        del chunk[position]
        if chunk:
            lasts[number] = chunk[-1]
        else:
            del self._chunks[number], lasts[number]

    def clear(self) -> None:
        self._chunks.clear()
        self._lasts.clear()

    def ceiling(self, start: bytes, end: bytes) -> bytes | None:
        """The lowest key of a range."""
        number = bisect_left(self._lasts, start)
        if number == len(self._lasts):
            return None
        chunk = self._chunks[number]
        key = chunk[bisect_left(chunk, start)]
        return key if key < end else None

    def between(self, start: bytes, end: bytes, *, reverse: bool) -> Iterator[bytes]:
        """The keys of a range. The set must not change while this is read."""
        lasts = self._lasts
        numbers = range(bisect_left(lasts, start), min(bisect_left(lasts, end) + 1, len(lasts)))
        for number in reversed(numbers) if reverse else numbers:
            chunk = self._chunks[number]
            keys = chunk[bisect_left(chunk, start) : bisect_left(chunk, end)]
            yield from reversed(keys) if reverse else keys

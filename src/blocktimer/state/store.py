"""What every store offers: three ordered tables of bytes, written together or not at all."""

from collections.abc import Callable, Collection, Iterator, Mapping
from enum import IntEnum
from typing import Protocol

MAX_STORED_KEY_BYTES = 511  # LMDB's limit.


class Table(IntEnum):
    STATE = 0
    TRIE = 1
    HISTORY = 2


Item = tuple[bytes, bytes]
Writes = Mapping[bytes, bytes | None]
Batch = Mapping[Table, Writes]
Reader = Callable[[bytes], bytes | None]


class Store(Protocol):
    """Keys are not empty, values may be, and a range holds its start but not its end."""

    durable: bool
    readonly: bool

    def get(self, table: Table, key: bytes) -> bytes | None: ...

    def reader(self, table: Table) -> Reader:
        """The quickest form of `get` for one table. It follows later writes."""

    def prefetch(self, keys: Collection[bytes]) -> None:
        """A hint that these keys of the state are about to be read."""

    def first(self, table: Table, start: bytes, end: bytes) -> Item | None:
        """The lowest item of a range."""

    def scan(self, table: Table, start: bytes, end: bytes, *, reverse: bool = False) -> Iterator[Item]:
        """The items of a range, read lazily. After a write it goes on from the last key it gave."""

    def write(self, batch: Batch) -> None:
        """Commit a batch atomically. None deletes."""

    def fork(self) -> "Store":
        """A throwaway copy, made in constant time. Neither side sees the other's later writes."""

    def close(self) -> None: ...


def prefix_end(prefix: bytes) -> bytes:
    """The lowest key above every key that starts with `prefix`."""
    if stem := prefix.rstrip(b"\xff"):
        return stem[:-1] + bytes((stem[-1] + 1,))
    return b"\xff" * (MAX_STORED_KEY_BYTES + 1)

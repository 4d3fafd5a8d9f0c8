"""What every store offers: three ordered tables of bytes, written together or not at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import compress, repeat
from operator import is_, is_not
from typing import Protocol, cast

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

    def read_state(self, keys: Sequence[bytes]) -> dict[bytes, bytes | None]:
        """Many keys of the state at once, in the order given."""

    def first(self, table: Table, start: bytes, end: bytes) -> Item | None:
        """The lowest item of a range."""

    def scan(self, table: Table, start: bytes, end: bytes, *, reverse: bool = False) -> Iterator[Item]:
        """The items of a range, read lazily. After a write it goes on from the last key it gave."""

    def write(self, batch: Batch) -> None:
        """Commit a batch atomically. None deletes."""

    def fork(self) -> "Store":
        """A throwaway copy, made in constant time. Neither side sees the other's later writes."""

    def close(self) -> None: ...


# These two pass over every write of every block, so they run no Python code for an item.
def keys_without_value(writes: Writes) -> list[bytes]:
    return list(compress(writes, map(is_, writes.values(), repeat(None))))


def items_with_value(writes: Writes) -> Iterator[Item]:
    return cast(Iterator[Item], compress(writes.items(), map(is_not, writes.values(), repeat(None))))


def leading_number(item: Item | None, prefix_bytes: int = 1) -> int | None:
    """The height or the time that an index orders this item by: the 8 bytes after its key's prefix."""
    return None if item is None else int.from_bytes(item[0][prefix_bytes : prefix_bytes + 8])


def prefix_end(prefix: bytes) -> bytes:
    """The lowest key above every key that starts with `prefix`."""
    if stem := prefix.rstrip(b"\xff"):
        return stem[:-1] + bytes((stem[-1] + 1,))
    return b"\xff" * (MAX_STORED_KEY_BYTES + 1)

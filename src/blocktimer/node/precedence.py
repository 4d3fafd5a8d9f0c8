"""Blocks go before free reads.

Reads and blocks share one interpreter. A block lets go of the GIL at each hash and each LMDB call, and
then waits a whole switch interval behind any read that computes. So a read stands still while a block is
made: at its next use of the store, its actor's next charge, or the compiler's next suite. At none of
these does it hold a lock that a block needs.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from time import monotonic

from blocktimer.state.store import Batch, Item, Reader, Store, Table
from blocktimer.vm.inprocess.interrupting import interruptible

# When blocks leave no gap, as in catching up, reads get a turn after each turn of the blocks.
BLOCKS_TURN_SECONDS = 0.9
READS_TURN_SECONDS = 0.1


class BlockLock:
    """A re-entrant lock for whoever changes the ledger. Readers watch it, and never take it."""

    def __init__(self) -> None:
        self._lock, self._depth = threading.RLock(), 0
        self._free = threading.Event()
        self._free.set()
        self._busy_since = self._freed_at = monotonic()
        self._interrupters: set[Callable[[], None]] = set()

    def __enter__(self) -> None:
        self._lock.acquire()
        self._depth += 1
        if self._depth == 1:
            if (now := monotonic()) - self._freed_at >= READS_TURN_SECONDS:
                self._busy_since = now
            self._free.clear()
            for interrupt in self._interrupters.copy():
                interrupt()

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._freed_at = monotonic()
            self._free.set()
        self._lock.release()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """An actor that this thread runs meanwhile gives way to whoever takes the lock."""
        with interruptible(self.give_way) as interrupt:
            self._interrupters.add(interrupt)
            try:
                yield
            finally:
                self._interrupters.remove(interrupt)

    def give_way(self) -> bool:
        """Wait until the lock is free, or it is the reads' turn. Returns whether it is still held."""
        if self._depth:
            into_round = (monotonic() - self._busy_since) % (BLOCKS_TURN_SECONDS + READS_TURN_SECONDS)
            if into_round < BLOCKS_TURN_SECONDS:
                self._free.wait(BLOCKS_TURN_SECONDS - into_round)
        return self._depth > 0


class PausingStore:
    """A store that calls `pause` before each use. So do its forks."""

    def __init__(self, store: Store, pause: Callable[[], object]) -> None:
        self._store, self._pause = store, pause
        self.durable, self.readonly = store.durable, store.readonly

    def get(self, table: Table, key: bytes) -> bytes | None:
        self._pause()
        return self._store.get(table, key)

    def reader(self, table: Table) -> Reader:
        return partial(self.get, table)

    def read_state(self, keys: Sequence[bytes]) -> dict[bytes, bytes | None]:
        self._pause()
        return self._store.read_state(keys)

    def first(self, table: Table, start: bytes, end: bytes) -> Item | None:
        self._pause()
        return self._store.first(table, start, end)

    def scan(self, table: Table, start: bytes, end: bytes, *, reverse: bool = False) -> Iterator[Item]:
        self._pause()
        for item in self._store.scan(table, start, end, reverse=reverse):
            yield item
            self._pause()

    def write(self, batch: Batch) -> None:
        self._pause()
        self._store.write(batch)

    def fork(self) -> "PausingStore":
        self._pause()
        return PausingStore(self._store.fork(), self._pause)

    def close(self) -> None:
        self._store.close()

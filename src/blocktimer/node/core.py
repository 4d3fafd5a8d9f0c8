"""Where whoever drives the blocks meets whoever reads them. No reader keeps the driver waiting."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from blocktimer.ledger.blocks import Block, Header
from blocktimer.ledger.machine import Ledger
from blocktimer.node.errors import Unavailable
from blocktimer.node.health import Finding, Vitals
from blocktimer.node.journal import Journal
from blocktimer.node.metrics import Metrics
from blocktimer.node.precedence import BlockLock, PausingStore
from blocktimer.primitives.codec import T
from blocktimer.primitives.errors import StorageError
from blocktimer.state import Store

MAX_REMEMBERED = 65_536


class Core:
    def __init__(self, ledger: Ledger | None = None, vitals: Vitals | None = None) -> None:
        self.lock = BlockLock()
        """Held by whoever changes the ledger."""
        self.metrics, self.journal, self.vitals = Metrics(), Journal(), vitals or Vitals()
        self.ledger: Ledger | None = None
        self.failure: BaseException | None = None
        self.stopping = threading.Event()
        self.version = 0
        """Grows whenever a waiter should look again."""
        self.dropped: OrderedDict[bytes, str] = OrderedDict()
        """Why each accepted transaction will not run after all, by its hash."""
        self.undone: OrderedDict[bytes, bytes] = OrderedDict()
        """The parent of each block that a revert undid, by its digest."""
        self._news_lock = threading.Lock()
        self._waiters: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}
        self.attach(ledger)

    def attach(self, ledger: Ledger | None) -> None:
        """Serve this ledger from now on, or with None answer 503. The caller closes the old one."""
        if ledger is not None:
            ledger.around_cron = self.metrics.timing_cron
            self.vitals.note_chain(ledger.identity.block_time_ms)
            self.journal.chain(ledger)
        self.ledger = ledger
        self.wake()

    def health(self) -> Finding:
        if self.failure is not None:
            return Finding("failed", "the node has stopped making blocks; see its output for the cause")
        if self.stopping.is_set():
            return Finding("stopping", "the node was asked to stop")
        return self.vitals.without_chain() if self.ledger is None else self.vitals.with_chain()

    def require_ledger(self) -> Ledger:
        if (ledger := self.ledger) is None:
            raise Unavailable("the node has no chain yet, as it is starting or syncing; try again shortly")
        return ledger

    def require_running(self) -> None:
        if self.failure is not None:
            raise Unavailable("the node has stopped making blocks; see its output for the cause")
        if self.stopping.is_set():
            raise Unavailable("the node is stopping; try again when it is back")

    def view(self) -> AbstractContextManager[Ledger]:
        """A private copy of the last sealed block, which later blocks do not reach. For a quick look-up."""
        return self._view(lambda store: store)

    @contextmanager
    def long_view(self) -> Iterator[Ledger]:
        """The same for any other read. It stands still during a block, so hold no lock that one needs."""
        pause = self.lock.give_way
        with self.lock.reading(), self._view(lambda store: PausingStore(store, pause)) as ledger:
            yield ledger

    @contextmanager
    def _view(self, through: Callable[[Store], Store]) -> Iterator[Ledger]:
        ledger = self.require_ledger()
        try:
            fork = ledger.fork(sealed_only=True, through=through)
            try:
                yield fork
            finally:
                fork.close()
        except StorageError:
            if self.ledger is not ledger:
                raise Unavailable("the node's chain was replaced during the request; try again") from None
            raise

    def committed(self, block: Block | None, seconds: float) -> None:
        """Publish a height once it is durable. `block` is None if nothing happened in it."""
        ledger = self.require_ledger()
        self.metrics.record(block, seconds)
        self.vitals.note_block(ledger.time_ms)
        self.wake()
        self.journal.block(ledger, block, seconds)

    def drop(self, tx_hash: bytes, reason: str) -> None:
        """Tell those who wait for an accepted transaction that it will not run."""
        _remember(self.dropped, tx_hash, reason)
        self.journal.dropped(tx_hash, reason)
        self.wake()

    def reverted(self, undone: Iterable[Header]) -> None:
        """Call this before the ledger is rewound, so that no stream meets a gap that it cannot explain."""
        for header in undone:
            _remember(self.undone, header.digest, header.parent)

    def fail(self, error: BaseException) -> None:
        """No more blocks will come. `/health` says so, and `serve` ends with this error."""
        self.failure = self.failure or error
        self.stop()

    def stop(self) -> None:
        """End the streams and the waits, and let `serve` return."""
        self.stopping.set()
        self.wake()

    async def changed_since(self, version: int, timeout: float) -> None:
        """Wait without a thread, so that waiters cannot crowd out other requests."""
        event = asyncio.Event()
        with self._news_lock:
            if self.version != version:
                return
            self._waiters[event] = asyncio.get_running_loop()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await event.wait()
        finally:
            with self._news_lock:
                self._waiters.pop(event, None)

    def wake(self) -> None:
        with self._news_lock:
            self.version += 1
            waiters, self._waiters = self._waiters, {}
        for event, loop in waiters.items():
            with suppress(RuntimeError):  # Its server has already ended.
                loop.call_soon_threadsafe(event.set)


def _remember(memory: OrderedDict[bytes, T], key: bytes, value: T) -> None:
    memory[key] = value
    if len(memory) > MAX_REMEMBERED:
        memory.popitem(last=False)

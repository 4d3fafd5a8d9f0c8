"""Making the blocks of a single node."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, perf_counter, time_ns

from blocktimer.ledger.blocks import Block
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.validity import BlockFull
from blocktimer.node.core import Core
from blocktimer.node.errors import Unavailable
from blocktimer.node.mempool import Mempool
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import Incompatible, InvalidTransaction, Rejected

_POLL_SECONDS = 0.1


class Producer:
    def __init__(self, core: Core, mempool: Mempool) -> None:
        self._core, self._mempool = core, mempool

    @contextmanager
    def running(self, block_seconds: float) -> Iterator[None]:
        """Make blocks from a thread. With 0 seconds, a block is made only when a transaction waits."""
        thread = threading.Thread(target=self._run, args=(block_seconds,), name="blocks", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._core.stop()
            thread.join()

    def _run(self, block_seconds: float) -> None:
        stopping, due = self._core.stopping, monotonic()
        try:
            while not stopping.is_set():
                if block_seconds:
                    # After a slow block or a suspended machine, there is no burst to catch up.
                    due = max(due + block_seconds, monotonic())
                    ready = not stopping.wait(due - monotonic())
                else:
                    ready = self._mempool.not_empty.wait(_POLL_SECONDS)
                with self._core.lock:
                    if ready and (block_seconds or self._mempool.not_empty.is_set()):
                        self.make_block()
        except Unavailable:
            pass  # The node is stopping, and knows why.
        except BaseException as error:
            self._core.fail(error)

    @contextmanager
    def driving(self) -> Iterator[Ledger]:
        """The ledger, to change. Any failure but a refusal stops the node, whichever thread meets it."""
        with self._core.lock:
            self._core.require_running()
            ledger = self._core.require_ledger()
            try:
                yield ledger
            except (Rejected, Unavailable):
                ledger.discard()
                raise
            except BaseException as error:
                self._core.fail(error)
                raise Unavailable(
                    "the node has stopped making blocks; see its output for the cause"
                ) from error

    def make_block(self) -> None:
        with self.driving() as ledger:
            started = perf_counter()
            block = ledger.begin_block(time_ms=_block_time_ms(ledger)).block
            is_new_sdk = block.params.sdk_version != ledger.params.sdk_version
            if is_new_sdk and ledger.actors.executor.sdk_version and not ledger.identity.dev:
                # Past this block it could no longer be skipped, and an SDK actor's fire would stop the node.
                ledger.check_sdk(block)
            refused: set[Address] = set()
            for transaction in self._mempool.in_order():
                if transaction.sender in refused:
                    continue  # It is dropped already, and its nonce may by now be another's.
                try:
                    ledger.apply(transaction)
                except BlockFull:
                    # What comes later waits too, or a stream of small transactions could starve a large one.
                    break
                except (InvalidTransaction, Incompatible) as error:
                    # A lone node may leave out what it cannot run, such as an actor whose SDK it lacks.
                    self._mempool.drop(transaction, str(error))
                    refused.add(transaction.sender)
            self.seal(ledger, started)

    def seal(self, ledger: Ledger, started: float) -> Block | None:
        if block := ledger.seal():
            self._mempool.remove_included(block.body.transactions)
        self._core.committed(block, perf_counter() - started)
        return block

    def mine(self, blocks: int) -> None:
        """Make this many blocks at once. Stretches in which nothing happens are skipped."""
        while blocks:
            with self.driving() as ledger:
                before, work = ledger.height, ledger.next_work()
                idle = blocks if work is None else min(blocks, work - before - 1)
                if idle and not self._mempool.not_empty.is_set():
                    started = perf_counter()
                    ledger.advance_to(before + idle)
                    self._core.committed(None, perf_counter() - started)
                else:
                    self.make_block()
                blocks -= ledger.height - before


def _block_time_ms(ledger: Ledger) -> int | None:
    """A dev chain's time follows its height, so that a test repeats. Others follow the clock."""
    return None if ledger.identity.dev else max(time_ns() // 1_000_000, ledger.head.earliest_time_ms + 1)

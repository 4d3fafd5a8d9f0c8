"""Transactions that wait for a block on a single node."""

import heapq
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from blocktimer.ledger.transactions import Transaction, encode_transaction
from blocktimer.node.admission import Gate, Refusals, admit_all
from blocktimer.node.core import Core
from blocktimer.node.errors import Busy
from blocktimer.primitives.address import Address, short


class Bounds(NamedTuple):
    transactions: int = 10_000
    bytes: int = 64 << 20
    transactions_per_sender: int = 1_024
    bytes_per_sender: int = 8 << 20

    def check_share(self, sender: Address, transactions: int, size: int) -> None:
        """Both count the new transaction."""
        if transactions > self.transactions_per_sender or size > self.bytes_per_sender:
            raise Busy(f"{short(sender)} has used up its share of the mempool; send this after a block")


class _Entry(NamedTuple):
    rank: tuple[int, int]
    """The highest tip first, then the earliest to arrive."""
    transaction: Transaction
    hash: bytes
    size: int


class Mempool:
    """Each sender's transactions form one run of nonces, from the one that the chain expects."""

    def __init__(self, core: Core, bounds: Bounds | None = None) -> None:
        self._core, self._bounds = core, bounds or Bounds()
        self._lock = threading.Lock()
        self._queues: dict[Address, list[_Entry]] = {}
        self._arrivals = count()
        self._count = self._bytes = 0
        self._bytes_of: Counter[Address] = Counter()
        self.not_empty = threading.Event()

    def submit_all(self, transactions: Sequence[Transaction]) -> Refusals:
        return admit_all(self._core, transactions, self._lock, self._add)

    def next_nonce(self, sender: Address) -> int:
        with self._lock, self._core.view() as ledger:
            return self._next_nonce(sender, ledger.accounts.nonce)

    def in_order(self) -> Iterator[Transaction]:
        """What waits now, by tip and then by arrival, with each sender's nonces ascending."""
        with self._lock:
            queues = [list(queue) for queue in self._queues.values()]
        return (entry.transaction for entry in heapq.merge(*queues, key=lambda entry: entry.rank))

    def remove_included(self, transactions: Iterable[Transaction]) -> None:
        last_nonces = {transaction.sender: transaction.nonce for transaction in transactions}
        with self._lock:
            for sender, nonce in last_nonces.items():
                self._take(sender, range(nonce + 1))

    def drop(self, transaction: Transaction, reason: str) -> None:
        """Give up on a transaction, and on its sender's later ones, which it would leave behind a gap."""
        with self._lock:
            for entry in self._take(transaction.sender, range(transaction.nonce, 2**64)):
                self._core.drop(entry.hash, reason)

    def clear(self, reason: str) -> None:
        for transaction in self.in_order():
            self.drop(transaction, reason)

    def _next_nonce(self, sender: Address, nonce_of: Callable[[Address], int]) -> int:
        queue = self._queues.get(sender)
        return queue[-1].transaction.nonce + 1 if queue else nonce_of(sender)

    def _add(self, gate: Gate, transaction: Transaction) -> None:
        bounds, sender, size = self._bounds, transaction.sender, len(encode_transaction(transaction))
        gate.check_turn(transaction, self._next_nonce(sender, gate.nonce_of))
        bounds.check_share(sender, len(self._queues.get(sender, ())) + 1, self._bytes_of[sender] + size)
        if self._count >= bounds.transactions or self._bytes + size > bounds.bytes:
            raise Busy("the mempool is full; send this after a block")
        entry = _Entry(
            (-transaction.tip_per_cycle, next(self._arrivals)), transaction, transaction.hash, size
        )
        self._core.dropped.pop(entry.hash, None)
        self._queues.setdefault(sender, []).append(entry)
        self._tally(sender, 1, size)

    def _take(self, sender: Address, nonces: range) -> list[_Entry]:
        queue = self._queues.pop(sender, [])
        if kept := [entry for entry in queue if entry.transaction.nonce not in nonces]:
            self._queues[sender] = kept
        taken = [entry for entry in queue if entry.transaction.nonce in nonces]
        self._tally(sender, -len(taken), -sum(entry.size for entry in taken))
        return taken

    def _tally(self, sender: Address, transactions: int, size: int) -> None:
        self._count += transactions
        self._bytes += size
        self._bytes_of[sender] += size
        if sender not in self._queues:
            del self._bytes_of[sender]
        self._core.metrics.pending_transactions.set(self._count)
        self._core.metrics.pending_bytes.set(self._bytes)
        if not self._count:
            self.not_empty.clear()
        elif not self.not_empty.is_set():
            self.not_empty.set()

"""Transactions that wait for a block on a single node."""

import heapq
import threading
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.transactions import Transaction, encode_transaction
from blocktimer.node.admission import check_alone, check_guest_exists, check_turn
from blocktimer.node.core import Core
from blocktimer.node.errors import Busy
from blocktimer.primitives.address import Address, short


class Bounds(NamedTuple):
    transactions: int = 10_000
    bytes: int = 64 << 20
    transactions_per_sender: int = 1_024
    bytes_per_sender: int = 8 << 20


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
        self.not_empty = threading.Event()

    def submit(self, transaction: Transaction) -> None:
        with self._core.view() as ledger:
            check_alone(ledger, transaction)
            check_guest_exists(ledger, transaction.action)
        rank = (-transaction.tip_per_cycle, next(self._arrivals))
        entry = _Entry(rank, transaction, transaction.hash, len(encode_transaction(transaction)))
        # A view from before the lock could miss a block whose transactions have since left the pool.
        with self._lock, self._core.view() as ledger:
            check_turn(ledger, transaction, self._next_nonce(ledger, transaction.sender))
            self._check_room(entry)
            self._core.dropped.pop(entry.hash, None)
            self._queues.setdefault(transaction.sender, []).append(entry)
            self._tally([entry], +1)

    def next_nonce(self, sender: Address) -> int:
        with self._lock, self._core.view() as ledger:
            return self._next_nonce(ledger, sender)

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

    def _next_nonce(self, ledger: Ledger, sender: Address) -> int:
        queue = self._queues.get(sender)
        return queue[-1].transaction.nonce + 1 if queue else ledger.accounts.nonce(sender)

    def _check_room(self, entry: _Entry) -> None:
        bounds, sender = self._bounds, entry.transaction.sender
        queue = self._queues.get(sender, [])
        own_bytes = entry.size + sum(waiting.size for waiting in queue)
        if len(queue) >= bounds.transactions_per_sender or own_bytes > bounds.bytes_per_sender:
            raise Busy(f"{short(sender)} has used up its share of the mempool; send this after a block")
        if self._count >= bounds.transactions or self._bytes + entry.size > bounds.bytes:
            raise Busy("the mempool is full; send this after a block")

    def _take(self, sender: Address, nonces: range) -> list[_Entry]:
        queue = self._queues.pop(sender, [])
        if kept := [entry for entry in queue if entry.transaction.nonce not in nonces]:
            self._queues[sender] = kept
        taken = [entry for entry in queue if entry.transaction.nonce in nonces]
        self._tally(taken, -1)
        return taken

    def _tally(self, entries: list[_Entry], sign: int) -> None:
        self._count += sign * len(entries)
        self._bytes += sign * sum(entry.size for entry in entries)
        self._core.metrics.pending_transactions.set(self._count)
        self._core.metrics.pending_bytes.set(self._bytes)
        if self._count:
            self.not_empty.set()
        else:
            self.not_empty.clear()

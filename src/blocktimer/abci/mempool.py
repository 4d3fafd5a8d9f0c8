"""CometBFT holds the waiting transactions. This decides which it may hold, and follows their nonces."""

import threading
from dataclasses import dataclass

from blocktimer.abci.manifest import is_manifest
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.transactions import Transaction, decode_transaction
from blocktimer.ledger.validity import check_form
from blocktimer.node.admission import check_alone, check_turn
from blocktimer.node.core import Core
from blocktimer.node.errors import Busy
from blocktimer.node.mempool import Bounds
from blocktimer.primitives.address import Address, short
from blocktimer.primitives.errors import InvalidTransaction, Rejected

MAX_BLOCKS_BEHIND_GAP = 20
"""Gossip can bring a transaction before the one that it follows, so a gap is borne for a while."""

_BOUNDS = Bounds()


@dataclass(slots=True)
class _Entry:
    hash: bytes
    signature: bytes
    size: int
    arrived_at: int
    checked_at: int
    runnable: bool = True


class Waiting:
    def __init__(self, core: Core) -> None:
        self._core, self._lock = core, threading.Lock()
        self._by_sender: dict[Address, dict[int, _Entry]] = {}

    def check(self, raw: bytes) -> None:
        """CheckTx, for a new transaction or for one that is checked again after a block."""
        if is_manifest(raw):
            raise InvalidTransaction("a manifest is added by the block's proposer, and cannot be sent")
        transaction = decode_transaction(raw)
        with self._lock, self._core.view() as ledger:
            entry = self._by_sender.get(transaction.sender, {}).get(transaction.nonce)
            if entry and entry.signature == transaction.signature:
                self._check_again(ledger, transaction, entry)
            else:
                self._admit(ledger, transaction, len(raw))

    def next_nonce(self, sender: Address) -> int:
        with self._lock, self._core.view() as ledger:
            nonce, own = ledger.accounts.nonce(sender), self._by_sender.get(sender, {})
            while nonce in own:
                nonce += 1
            return nonce

    def mark_unrunnable(self, transaction: Transaction) -> None:
        with self._lock:
            entry = self._by_sender.get(transaction.sender, {}).get(transaction.nonce)
            if entry and entry.hash == transaction.hash:
                entry.runnable = False

    def after_commit(self, height: int, block: Block | None) -> None:
        """CometBFT checks what it holds after each block, so whatever missed the last round is gone."""
        included = {receipt.tx_hash for receipt in block.body.receipts} if block else set()
        with self._lock:
            for sender, own in list(self._by_sender.items()):
                for nonce, entry in list(own.items()):
                    if entry.hash in included or entry.checked_at < height - 1:
                        self._forget(sender, nonce)
            entries = [entry for own in self._by_sender.values() for entry in own.values()]
        self._core.metrics.pending_transactions.set(len(entries))
        self._core.metrics.pending_bytes.set(sum(entry.size for entry in entries))

    def _admit(self, ledger: Ledger, transaction: Transaction, size: int) -> None:
        sender, nonce = transaction.sender, transaction.nonce
        check_alone(ledger, transaction)
        first, own = _check_turn(ledger, transaction), self._by_sender.get(sender, {})
        if nonce in own:
            raise InvalidTransaction(f"another transaction of {short(sender)} waits with nonce {nonce}")
        own_bytes = size + sum(entry.size for entry in own.values())
        if nonce >= first + _BOUNDS.transactions_per_sender or own_bytes > _BOUNDS.bytes_per_sender:
            raise Busy(f"{short(sender)} has used up its share of the mempool; send this after a block")
        entry = _Entry(transaction.hash, transaction.signature, size, ledger.height, ledger.height)
        self._by_sender.setdefault(sender, {})[nonce] = entry
        self._core.dropped.pop(entry.hash, None)

    def _check_again(self, ledger: Ledger, transaction: Transaction, entry: _Entry) -> None:
        sender, nonce = transaction.sender, transaction.nonce
        if transaction.hash != entry.hash:
            raise InvalidTransaction(f"the signature is that of another transaction of {short(sender)}")
        try:
            check_form(transaction, ledger.identity, ledger.next_block().params)
            behind_gap = nonce > _check_turn(ledger, transaction) and nonce - 1 not in self._by_sender[sender]
            if behind_gap and ledger.height - entry.arrived_at > MAX_BLOCKS_BEHIND_GAP:
                raise InvalidTransaction(f"nonce {nonce - 1} of {short(sender)} never came; send both again")
            if not entry.runnable:
                raise InvalidTransaction("the transaction cannot be run; see the node's output")
        except Rejected as refusal:
            self._forget(sender, nonce)
            self._core.drop(entry.hash, str(refusal))
            raise
        entry.checked_at = ledger.height

    def _forget(self, sender: Address, nonce: int) -> None:
        del self._by_sender[sender][nonce]
        if not self._by_sender[sender]:
            del self._by_sender[sender]


def _check_turn(ledger: Ledger, transaction: Transaction) -> int:
    """Refuse a used nonce or a sender who cannot pay, but not a gap. Gives the chain's next nonce."""
    first = ledger.accounts.nonce(transaction.sender)
    check_turn(ledger, transaction, max(first, transaction.nonce))
    return first

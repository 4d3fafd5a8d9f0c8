"""CometBFT holds the waiting transactions. This decides which it may hold, and follows their nonces.

CometBFT does not say when it drops one, as it may even after CheckTx has passed it. But it checks all
that it holds again after each block, so whatever misses such a round is gone.
"""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from hashlib import sha256

from blocktimer.abci.manifest import is_manifest
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.transactions import Transaction, decode_transaction, encode_transaction
from blocktimer.ledger.validity import least_fee
from blocktimer.node.admission import Gate, Refusals, admit_all
from blocktimer.node.core import Core
from blocktimer.node.mempool import Bounds
from blocktimer.primitives.address import Address, short
from blocktimer.primitives.errors import InvalidTransaction, Rejected
from blocktimer.rules.params import Params

MAX_BLOCKS_BEHIND_GAP = 20
"""Gossip can bring a transaction before the one that it follows, so a gap is borne for a while."""

_BOUNDS = Bounds()
_LOST = (
    "this node's CometBFT no longer holds it, as its mempool was full or it restarted; send the same "
    "transaction again, which runs only once even if another node has it"
)


@dataclass(slots=True)
class _Entry:
    """Enough to check a transaction again without decoding it."""

    key: bytes
    """The SHA-256 of all its bytes, the signature included."""
    hash: bytes
    sender: Address
    nonce: int
    gas_limit: int
    tip_per_cycle: int
    bulk: int
    size: int
    arrived_at: int
    checked_at: int | None = None
    """None while it is on its way from the API to CometBFT."""
    fits: Params | None = None
    """The parameters under which CheckTx last judged its form."""
    runnable: bool = True


class Waiting:
    def __init__(self, core: Core) -> None:
        self._core, self._lock = core, threading.RLock()
        self._by_key: dict[bytes, _Entry] = {}
        self._by_sender: dict[Address, dict[int, _Entry]] = {}
        self._bytes_of: Counter[Address] = Counter()
        self._view = ExitStack()
        self._gate: Gate | None = None
        """One for every CheckTx between two commits."""

    def check(self, raw: bytes) -> int:
        """CheckTx, for a new transaction or for one that is checked again. Gives its gas limit."""
        key = sha256(raw).digest()
        with self._lock:
            if (gate := self._gate) is None:
                gate = self._open_view()
            if entry := self._by_key.get(key):
                self._check_again(gate, entry, raw)
            else:
                entry = self._admit(gate, raw)
            entry.fits = gate.params
            self._note_held(entry, gate.height)
        return entry.gas_limit

    def submit_all(
        self, transactions: Sequence[Transaction], broadcast: Callable[[Sequence[bytes]], Refusals]
    ) -> Refusals:
        """From the API, with the same errors as a single node gives: unlike CheckTx, it bears no gap."""
        taken: list[tuple[_Entry, bytes]] = []
        last_nonces: dict[Address, int] = {}

        def take(gate: Gate, transaction: Transaction) -> None:
            sender, raw = transaction.sender, encode_transaction(transaction)
            start = last_nonces.get(sender, gate.nonce_of(sender))
            gate.check_turn(transaction, self._free_nonce(sender, start))
            taken.append((self._add(gate, transaction, raw), raw))
            last_nonces[sender] = transaction.nonce

        try:
            refusals = admit_all(self._core, transactions, self._lock, take)
            answers = broadcast([raw for _, raw in taken])
            with self._lock:
                height = self._core.require_ledger().height
                for place, (entry, _) in enumerate(taken):
                    # Gossip may have brought it meanwhile, or only CometBFT's answer may have been lost.
                    if self._holds(entry) and (answers[place] is None or entry.checked_at is not None):
                        answers[place] = None
                        self._note_held(entry, entry.checked_at or height)
        finally:
            with self._lock:
                for entry, _ in taken:
                    if self._holds(entry) and entry.checked_at is None:
                        self._forget(entry)
        later = iter(answers)
        return [refusal or next(later) for refusal in refusals]

    def next_nonce(self, sender: Address) -> int:
        with self._lock, self._core.view() as ledger:
            return self._free_nonce(sender, ledger.accounts.nonce(sender))

    def mark_unrunnable(self, transaction: Transaction) -> None:
        with self._lock:
            entry = self._by_sender.get(transaction.sender, {}).get(transaction.nonce)
            if entry and entry.hash == transaction.hash:
                entry.runnable = False

    def after_commit(self, height: int, block: Block | None) -> None:
        included = {receipt.tx_hash for receipt in block.body.receipts} if block else set()
        with self._lock:
            self.close_view()
            for entry in list(self._by_key.values()):
                if entry.hash in included:
                    self._forget(entry)
                elif entry.checked_at is not None and entry.checked_at < height - 1:
                    self._drop(entry, _LOST)
            self._core.metrics.pending_transactions.set(len(self._by_key))
            self._core.metrics.pending_bytes.set(self._bytes_of.total())

    def close_view(self) -> None:
        """Call this whenever the core's chain has changed."""
        with self._lock:
            self._gate = None
            self._view.close()

    def _open_view(self) -> Gate:
        with ExitStack() as opening:
            self._gate = Gate(opening.enter_context(self._core.view()))
            self._view = opening.pop_all()
        return self._gate

    def _admit(self, gate: Gate, raw: bytes) -> _Entry:
        if is_manifest(raw):
            raise InvalidTransaction("a manifest is added by the block's proposer, and cannot be sent")
        gate.check_alone(transaction := decode_transaction(raw))
        _check_turn(gate, transaction)
        return self._add(gate, transaction, raw)

    def _add(self, gate: Gate, transaction: Transaction, raw: bytes) -> _Entry:
        sender, nonce = transaction.sender, transaction.nonce
        if nonce in self._by_sender.get(sender, ()):
            raise InvalidTransaction(f"another transaction of {short(sender)} waits with nonce {nonce}")
        _BOUNDS.check_share(sender, nonce - gate.nonce_of(sender) + 1, self._bytes_of[sender] + len(raw))
        entry = _Entry(
            key=sha256(raw).digest(),
            hash=transaction.hash,
            sender=sender,
            nonce=nonce,
            gas_limit=transaction.cycle_limit,
            tip_per_cycle=transaction.tip_per_cycle,
            bulk=transaction.bulk,
            size=len(raw),
            arrived_at=gate.height,
        )
        self._by_key[entry.key] = self._by_sender.setdefault(sender, {})[nonce] = entry
        self._bytes_of[sender] += entry.size
        return entry

    def _check_again(self, gate: Gate, entry: _Entry, raw: bytes) -> None:
        sender, nonce, first = entry.sender, entry.nonce, gate.nonce_of(entry.sender)
        try:
            if entry.fits != gate.params:
                gate.check_form(decode_transaction(raw))
            fee = least_fee(gate.rate(entry.tip_per_cycle), entry.bulk)
            if nonce < first or gate.balance_of(sender) < fee:
                _check_turn(gate, decode_transaction(raw))
            behind_gap = nonce > first and nonce - 1 not in self._by_sender[sender]
            if behind_gap and gate.height - entry.arrived_at > MAX_BLOCKS_BEHIND_GAP:
                raise InvalidTransaction(f"nonce {nonce - 1} of {short(sender)} never came; send both again")
            if not entry.runnable:
                raise InvalidTransaction("the transaction cannot be run; see the node's output")
        except Rejected as refusal:
            self._drop(entry, str(refusal))
            raise

    def _free_nonce(self, sender: Address, nonce: int) -> int:
        own = self._by_sender.get(sender, ())
        while nonce in own:
            nonce += 1
        return nonce

    def _holds(self, entry: _Entry) -> bool:
        return self._by_key.get(entry.key) is entry

    def _note_held(self, entry: _Entry, height: int) -> None:
        if entry.checked_at is None:
            self._core.dropped.pop(entry.hash, None)
        entry.checked_at = height

    def _drop(self, entry: _Entry, reason: str) -> None:
        self._forget(entry)
        self._core.drop(entry.hash, reason)

    def _forget(self, entry: _Entry) -> None:
        sender = entry.sender
        del self._by_key[entry.key], self._by_sender[sender][entry.nonce]
        self._bytes_of[sender] -= entry.size
        if not self._by_sender[sender]:
            del self._by_sender[sender], self._bytes_of[sender]


def _check_turn(gate: Gate, transaction: Transaction) -> None:
    """Refuse a used nonce or a sender who cannot pay, but not a gap."""
    gate.check_turn(transaction, max(gate.nonce_of(transaction.sender), transaction.nonce))

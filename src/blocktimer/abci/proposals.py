"""Building, judging and running CometBFT's blocks. Nothing here commits."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from blocktimer.abci.framing import ProtocolError
from blocktimer.abci.manifest import MAX_MANIFEST_BYTES, check_placement, manifest_transaction
from blocktimer.abci.preamble import Preamble, read_preamble
from blocktimer.abci.schema import Message
from blocktimer.abci.voting import Voter
from blocktimer.ledger import validators
from blocktimer.ledger.blocks import Block, Receipt
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.rulings import Rulings
from blocktimer.ledger.transactions import Transaction, decode_transaction
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import (
    Incompatible,
    InvalidBlock,
    InvalidTransaction,
    OutOfOrder,
    StorageError,
)

_FRAMING_BYTES = 5
"""The most that CometBFT adds to a transaction's size: a tag and a length."""

_log = logging.getLogger(__name__)


class Proposal(NamedTuple):
    height: int
    time_ms: int
    proposer: bytes
    txs: tuple[bytes, ...]
    offenders: tuple[bytes, ...] = ()
    next_validators_hash: bytes = b""

    @classmethod
    def of(cls, request: Message) -> "Proposal":
        time_ms = request.time.seconds * 1_000 + request.time.nanos // 1_000_000
        offenders = tuple(one.validator.address for one in request.misbehavior)
        return cls(
            request.height,
            time_ms,
            request.proposer_address,
            tuple(request.txs),
            offenders,
            request.next_validators_hash,
        )


Result = Receipt | InvalidTransaction | None
"""None for a reserved transaction."""


class Proposals:
    def __init__(self, ledger: Ledger, on_unrunnable: Callable[[Transaction], object], voter: Voter) -> None:
        self._ledger, self._on_unrunnable, self._voter = ledger, on_unrunnable, voter
        self._accepted: tuple[Proposal, list[Result], float] | None = None
        """Its block is still open, and is nearly always the one that is decided."""

    def prepare(self, offered: Proposal, max_bytes: int) -> list[bytes]:
        """The offered transactions that fit and are valid, then the manifest."""
        started = time.perf_counter()
        self._discard(offered)
        self._begin(offered, preamble := self._voter.propose(self._ledger, offered.next_validators_hash))
        chosen = preamble.transactions()
        results: list[Result] = [None for _ in chosen]
        room = (
            max_bytes - MAX_MANIFEST_BYTES - _FRAMING_BYTES - sum(len(raw) + _FRAMING_BYTES for raw in chosen)
        )
        for raw, transaction in _in_nonce_order(offered.txs):
            if (size := len(raw) + _FRAMING_BYTES) <= room:
                with suppress(InvalidTransaction):
                    results.append(self._try(transaction))
                    chosen.append(raw)
                    room -= size
        chosen.append(manifest_transaction(offered.height, self._ledger.plan_timers()))
        self._accepted = offered._replace(txs=tuple(chosen)), results, time.perf_counter() - started
        return chosen

    def check(self, proposal: Proposal) -> None:
        """Raise `InvalidBlock` unless an honest proposer could have made this. No timer's handler runs."""
        if self._accepted and self._accepted[0] == proposal:
            return  # This node has just made it, or has judged it in an earlier round.
        started = time.perf_counter()
        check_placement(proposal.height, proposal.txs)
        self._discard(proposal)
        self._voter.check(
            self._ledger,
            preamble := read_preamble(proposal.height, proposal.txs),
            proposal.next_validators_hash,
        )
        self._begin(proposal, preamble)
        results: list[Result] = [None for _ in preamble.transactions()]
        try:
            results += [self._try(decode_transaction(raw)) for raw in proposal.txs[len(results) : -1]]
        except InvalidTransaction as error:
            raise InvalidBlock(f"block {proposal.height} holds an invalid transaction: {error}") from None
        self._check_manifest(proposal)
        self._accepted = proposal, results, time.perf_counter() - started

    def finalize(self, decided: Proposal) -> tuple[list[Result], Block | None, float]:
        """A result for each transaction but the manifest, the ended block, and the seconds it took."""
        accepted, self._accepted = self._accepted, None
        if accepted and accepted[0] == decided:
            started, results = time.perf_counter() - accepted[2], accepted[1]
        else:
            started, results = time.perf_counter(), self._run_decided(decided)
        return results, self._ledger.end_block(), time.perf_counter() - started

    def _run_decided(self, decided: Proposal) -> list[Result]:
        self._discard(decided)
        self._begin(decided, preamble := read_preamble(decided.height, decided.txs))
        check_placement(decided.height, decided.txs)
        results: list[Result] = [None for _ in preamble.transactions()]
        for raw in decided.txs[len(results) : -1]:
            try:
                results.append(self._ledger.apply(decode_transaction(raw)))
            except InvalidTransaction as refusal:
                results.append(refusal)
        self._check_manifest(decided)
        return results

    def _discard(self, proposal: Proposal) -> None:
        ledger, self._accepted = self._ledger, None
        if proposal.height != ledger.height + 1:
            raise ProtocolError(
                f"CometBFT is at block {proposal.height}, and the chain's next is {ledger.height + 1}; "
                "give each CometBFT process an application of its own"
            )
        ledger.discard()

    def _begin(self, proposal: Proposal, preamble: Preamble) -> None:
        ledger, time_ms = self._ledger, proposal.time_ms
        rulings = Rulings(preamble.skips_upgrade, preamble.adopted, proposal.offenders)
        if not ledger.next_block(rulings).rules.time_may_go_back:
            # CometBFT's clock only goes forward, but may start before the time in our genesis.
            time_ms = max(time_ms, ledger.head.earliest_time_ms)
        fee_address = validators.fee_address_of(ledger.state, ledger.identity, proposal.proposer)
        ledger.check_sdk(
            ledger.begin_block(time_ms=time_ms, fee_recipient=fee_address, rulings=rulings).block
        )

    def _try(self, transaction: Transaction) -> Receipt:
        """Before the vote, a transaction that trips the engine can still be kept out of the chain."""
        try:
            return self._ledger.apply(transaction)
        except (InvalidTransaction, MemoryError, StorageError, Incompatible, OutOfOrder):
            raise
        except Exception as fault:
            _log.exception("Transaction 0x%s cannot be run; please report this", transaction.hash.hex())
            self._on_unrunnable(transaction)
            raise InvalidTransaction(f"running it raised {type(fault).__name__}") from None

    def _check_manifest(self, proposal: Proposal) -> None:
        window = self._ledger.plan_timers()
        if proposal.txs[-1] != manifest_transaction(proposal.height, window):
            raise InvalidBlock(
                f"the manifest of block {proposal.height} differs from its window of {len(window):,} timers"
            )


def _in_nonce_order(txs: Iterable[bytes]) -> Sequence[tuple[bytes, Transaction]]:
    """Senders keep their places in the queue. Gossip may have swapped one sender's transactions."""
    places: list[Address] = []
    waiting: dict[Address, list[tuple[bytes, Transaction]]] = defaultdict(list)
    for raw in txs:
        with suppress(InvalidTransaction):
            transaction = decode_transaction(raw)
            places.append(transaction.sender)
            waiting[transaction.sender].append((raw, transaction))
    queues = {sender: iter(sorted(own, key=lambda pair: pair[1].nonce)) for sender, own in waiting.items()}
    return [next(queues[sender]) for sender in places]

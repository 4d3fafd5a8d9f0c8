"""Which transactions a node accepts from outside. The mempool and CometBFT's CheckTx share these checks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache
from typing import Protocol

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.settlement import FIXED_POINT_BITS, Rate
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.governance import require_governor
from blocktimer.ledger.identity import Identity
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.replies import require_runner
from blocktimer.ledger.signing import is_signed_by_sender
from blocktimer.ledger.validity import check_against_state, check_form, check_low_s
from blocktimer.node.core import Core
from blocktimer.node.errors import Busy
from blocktimer.primitives.address import Address, short, to_hex
from blocktimer.primitives.errors import (
    BlocktimerError,
    InvalidInput,
    InvalidTransaction,
    Rejected,
    Unauthorized,
)
from blocktimer.primitives.jsontext import parse_json
from blocktimer.rules.params import parse_guest

_REMEMBERED_SENDERS = 4_096

Refusals = list[BlocktimerError | None]
"""For each transaction of a batch, why it is refused, or None."""


class Submitter(Protocol):
    """Takes transactions towards a block. It is called from the API's worker threads."""

    def submit_all(self, transactions: Sequence[tx.Transaction]) -> Refusals:
        """Accept or refuse each in turn. `Core.drop` reports a later refusal."""

    def next_nonce(self, sender: Address) -> int:
        """The nonce for the sender's next transaction, counting those that wait."""


class Gate:
    """What the next block asks of a transaction. Many checks share one, while its ledger stands still."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._block = ledger, ledger.next_block()
        self.height, self.params = ledger.height, self._block.params
        self.nonce_of = lru_cache(_REMEMBERED_SENDERS)(ledger.accounts.nonce)
        self.balance_of = lru_cache(_REMEMBERED_SENDERS)(ledger.accounts.balance)

    def check_form(self, transaction: tx.Transaction) -> None:
        check_form(transaction, self._ledger.identity, self.params)

    def check_alone(self, transaction: tx.Transaction) -> None:
        """Form, signature and permission. Even a dev chain, whose blocks need no signatures, demands one."""
        self.check_form(transaction)
        if not is_signed_by_sender(transaction):
            problem = "is not signed by" if transaction.signature else "has no signature of"
            raise InvalidTransaction(
                f"the transaction {problem} {short(transaction.sender)}; sign with its key"
            )
        check_low_s(transaction)  # Also under protocol 1, whose blocks may hold a twin.
        _check_permission(self._block, self._ledger.identity, transaction.sender, transaction.action)

    def check_at_first_node(self, transaction: tx.Transaction) -> None:
        self.check_alone(transaction)
        check_guest_exists(self._ledger, transaction.action)

    def check_turn(self, transaction: tx.Transaction, next_nonce: int) -> None:
        balance = self.balance_of(transaction.sender)
        check_against_state(transaction, next_nonce, balance, self.rate(transaction.tip_per_cycle))

    def rate(self, tip_per_cycle: int) -> Rate:
        prices = self._block.prices
        return Rate(prices.cycle_basefee, prices.cell_basefee, tip_per_cycle << FIXED_POINT_BITS)


Check = Callable[[Gate, tx.Transaction], object]


def admit_all(
    core: Core, transactions: Sequence[tx.Transaction], pool_lock: AbstractContextManager[object], take: Check
) -> Refusals:
    """Check each alone, which is the slow part, and then let a pool `take` or refuse it under its lock."""
    with ExitStack() as held:
        gate = Gate(ledger := held.enter_context(core.view()))
        refusals = [_refusal(Gate.check_at_first_node, gate, one) for one in transactions]
        held.enter_context(pool_lock)
        if ledger.head != core.require_ledger().head:
            # A block came meanwhile, and its transactions may have left the pool.
            gate = Gate(held.enter_context(core.view()))
        return [early or _refusal(take, gate, one) for one, early in zip(transactions, refusals, strict=True)]


def _refusal(check: Check, gate: Gate, transaction: tx.Transaction) -> BlocktimerError | None:
    try:
        check(gate, transaction)
    except (Rejected, Busy) as refusal:
        return refusal
    return None


def check_guest_exists(ledger: Ledger, action: tx.Action) -> None:
    """A mistyped hash would stop the chain for good. No block can check this, so the first node does."""
    if not isinstance(action, tx.UpdateConfig) or ledger.params.guest is None:
        return
    try:
        changes = parse_json(action.changes_json.encode())
        guest = parse_guest(changes.get("guest") if isinstance(changes, dict) else None)
    except InvalidInput:
        return  # It names no guest, or its receipt will say what is wrong.
    if not ledger.guests.has(guest):
        raise InvalidTransaction(
            f"this node lacks guest {guest}, and a chain stops at a guest that nobody has; check the hash, "
            f"or first give the node its file with `{ledger.guests.command('add')} FILE`"
        )


def _check_permission(block: OpenBlock, identity: Identity, sender: Address, action: tx.Action) -> None:
    """A block would refuse these too, but would charge for it."""
    params = block.params
    match action:
        case tx.Deploy() if params.deployers is not None and to_hex(sender) not in params.deployers:
            raise Unauthorized(f"{short(sender)} is not in deployers; ask governance to add it")
        case tx.ReplyToJob() | tx.FailJob():
            require_runner(identity, params, sender)
        case tx.RemoveSchedule() if to_hex(sender) == params.security_address:
            pass
        case (
            tx.UpdateConfig()
            | tx.CancelChange()
            | tx.SetValidator()
            | tx.AddSchedule()
            | tx.UpdateSchedule()
            | tx.RemoveSchedule()
        ):
            require_governor(block, sender)
        case tx.CancelTimer(by_governance=True) | tx.ExtendTimer(by_governance=True):
            require_governor(block, sender)

"""Which transactions a node accepts from outside. The mempool and CometBFT's CheckTx share these checks."""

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
from blocktimer.primitives.address import Address, short, to_hex
from blocktimer.primitives.errors import InvalidInput, InvalidTransaction, Unauthorized
from blocktimer.primitives.jsontext import parse_json
from blocktimer.rules.params import parse_guest


class Submitter(Protocol):
    """Takes transactions towards a block. It is called from the API's worker threads."""

    def submit(self, transaction: tx.Transaction) -> None:
        """Accept a transaction, or raise a `BlocktimerError`. `Core.drop` reports a later refusal."""

    def next_nonce(self, sender: Address) -> int:
        """The nonce for the sender's next transaction, counting those that wait."""


def admit(ledger: Ledger, transaction: tx.Transaction, next_nonce: int) -> None:
    """Raise `InvalidTransaction` or `Unauthorized` unless this can follow the sender's waiting ones."""
    check_alone(ledger, transaction)
    check_turn(ledger, transaction, next_nonce)
    check_guest_exists(ledger, transaction.action)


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


def check_alone(ledger: Ledger, transaction: tx.Transaction) -> None:
    """Form, signature and permission. Even a dev chain, whose blocks need no signatures, demands one here."""
    block = ledger.next_block()
    check_form(transaction, ledger.identity, block.params)
    if not is_signed_by_sender(transaction):
        problem = "is not signed by" if transaction.signature else "has no signature of"
        raise InvalidTransaction(f"the transaction {problem} {short(transaction.sender)}; sign with its key")
    check_low_s(transaction)  # Also under protocol 1, whose blocks may hold a twin.
    _check_permission(block, ledger.identity, transaction.sender, transaction.action)


def check_turn(ledger: Ledger, transaction: tx.Transaction, next_nonce: int) -> None:
    prices = ledger.next_block().prices
    rate = Rate(prices.cycle_basefee, prices.cell_basefee, transaction.tip_per_cycle << FIXED_POINT_BITS)
    check_against_state(transaction, next_nonce, ledger.accounts.balance(transaction.sender), rate)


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

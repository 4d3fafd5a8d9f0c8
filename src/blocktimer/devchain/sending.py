"""Turning a call on `Chain` into a transaction in the open block."""

from blocktimer.devchain.accounts import DEFAULT_SENDER
from blocktimer.ledger.blocks import Receipt
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.transactions import Action, Transaction
from blocktimer.ledger.validity import BlockFull
from blocktimer.primitives.address import parse_address
from blocktimer.primitives.errors import OUT_OF_GAS, BlocktimerError
from blocktimer.rules.params import Params


class Reverted(BlocktimerError):
    """A transaction or a query failed. A transaction is in the block, and was charged for what it used."""

    def __init__(self, receipt: Receipt) -> None:
        super().__init__(receipt)
        self.receipt = receipt
        self.code = receipt.code

    def __str__(self) -> str:
        return self.receipt.error


def send(ledger: Ledger, action: Action, sender: bytes | str | None, gas_limit: int | None = None) -> Receipt:
    address = DEFAULT_SENDER if sender is None else parse_address(sender, "sender")
    try:
        receipt = _apply(ledger, action, address, gas_limit)
    except BlockFull:
        ledger.seal()
        receipt = _apply(ledger, action, address, gas_limit)
    if not receipt.ok:
        raise _reverted(receipt, ledger.next_block().params)
    return receipt


def has_room(ledger: Ledger) -> bool:
    """Whether `send` would put one more transaction into the open block, and not seal that first."""
    if ledger.builder is None:
        return True
    params = ledger.builder.block.params
    return ledger.builder.has_room(params.tx_cycles, params.tx_cells)


def _reverted(receipt: Receipt, params: Params) -> Reverted:
    error = Reverted(receipt)
    if receipt.code == OUT_OF_GAS and receipt.cycles_used >= params.tx_cycles:
        error.add_note(
            f"On this chain tx_cycles is {params.tx_cycles:,}, and no gas_limit can pass block_cycles, "
            f"{params.block_cycles:,}. Give higher ones to Chain, or to governance.update_config."
        )
    return error


def _apply(ledger: Ledger, action: Action, sender: bytes, gas_limit: int | None) -> Receipt:
    params = (ledger.builder or ledger.begin_block()).block.params
    transaction = Transaction(
        chain_id=ledger.identity.chain_id,
        sender=sender,
        nonce=ledger.accounts.nonce(sender),
        cycle_limit=params.tx_cycles if gas_limit is None else gas_limit,
        cell_limit=params.tx_cells,
        action=action,
    )
    try:
        return ledger.apply(transaction)
    finally:
        # A refused transaction leaves no trace, not even the block that was opened for it.
        if ledger.builder and not ledger.builder.transactions:
            ledger.discard()

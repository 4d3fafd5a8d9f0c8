"""Which transactions a block may include. A mempool uses the same checks."""

from blocktimer.fees.settlement import Rate
from blocktimer.ledger.identity import Identity
from blocktimer.ledger.signing import has_low_s, is_signed_by_sender
from blocktimer.ledger.transactions import Action, Mint, Transaction, UpdateTimer, Verifier, stated
from blocktimer.primitives.address import FAUCET_ADDRESS, is_reserved, parse_address, short
from blocktimer.primitives.checks import MAX_AMOUNT, MAX_U64, whole_number
from blocktimer.primitives.errors import Incompatible, InvalidInput, InvalidTransaction
from blocktimer.primitives.money import format_coins
from blocktimer.rules.params import BASE_CYCLES, Params, needs_upgrade
from blocktimer.rules.versions import Rules, rules_for
from blocktimer.timers import updates


class BlockFull(InvalidTransaction):
    """The transaction would be valid in an emptier block."""


def check_form(transaction: Transaction, identity: Identity, params: Params) -> None:
    if transaction.chain_id != identity.chain_id:
        raise InvalidTransaction(
            f"the transaction is for chain {transaction.chain_id}; sign it for chain {identity.chain_id}"
        )
    try:
        parse_address(transaction.sender, "the sender")
        whole_number(transaction.nonce, "the nonce")
        whole_number(transaction.cycle_limit, "the gas limit", least=BASE_CYCLES, most=params.block_cycles)
        whole_number(transaction.cell_limit, "the cell limit", most=params.block_cells)
        bulk = whole_number(transaction.bulk, "its size", most=params.block_cells)
        whole_number(transaction.tip_per_cycle, "the tip", most=MAX_U64)
        whole_number(transaction.value, "the amount", most=MAX_AMOUNT)
    except InvalidInput as error:
        raise InvalidTransaction(str(error)) from None
    rules = rules_for(params)
    if transaction.cycle_limit < (least := BASE_CYCLES + rules.costs.of_bytes(bulk)):
        raise InvalidTransaction(
            f"a transaction of this size costs at least {least:,} cycles; raise its gas limit or shrink it"
        )
    if rules.lacks:
        _check_is_known(transaction.action, rules)
    if isinstance(transaction.action, Mint):
        if not identity.dev or transaction.sender != FAUCET_ADDRESS:
            raise InvalidTransaction(
                "only the faucet of a dev chain can mint; transfer from a funded account"
            )
    elif is_reserved(transaction.sender):
        raise InvalidTransaction(
            f"{short(transaction.sender)} is a reserved address, and sends no transactions"
        )


def _check_is_known(action: Action, rules: Rules) -> None:
    """A release that ran these rules could not even decode what came later, so no block may hold it."""
    if (kind := type(action).__name__) in rules.lacks:
        raise InvalidTransaction(needs_upgrade(f"the transaction {kind}"))
    if isinstance(action, UpdateTimer):
        later = updates.lacking(rules) & stated(action.changes, action.plan).keys()
        if action.plan is not None and "SetTimer" in rules.lacks:
            later = later or frozenset({"plan"})
    else:
        later = rules.lacks & stated(action.options).keys() if hasattr(action, "options") else frozenset()
    if later:
        raise InvalidTransaction(needs_upgrade(f"the option {min(later)}"))


def check_signature(
    transaction: Transaction, identity: Identity, verifier: Verifier | None, rules: Rules
) -> None:
    if identity.dev and not (transaction.signature and verifier):
        return
    if verifier is None:
        raise Incompatible("this chain's transactions are signed; install the node extra to check them")
    if not verifier(transaction):
        raise InvalidTransaction(
            f"the signature is not that of {short(transaction.sender)}; sign with its key"
        )
    # An embedder's own verifier may stand for another kind of signature.
    if verifier is is_signed_by_sender and not rules.accepts_high_s:
        check_low_s(transaction)


def check_low_s(transaction: Transaction) -> None:
    if not has_low_s(transaction.signature):
        raise InvalidTransaction(
            "the signature is in high-S form, which anyone can make; send its low-S twin"
        )


def least_fee(rate: Rate, bulk: int) -> int:
    return rate.cost(BASE_CYCLES, bulk)


def check_against_state(transaction: Transaction, next_nonce: int, balance: int, rate: Rate) -> None:
    sender, nonce = transaction.sender, transaction.nonce
    if nonce != next_nonce:
        problem = "is used up" if nonce < next_nonce else "leaves a gap"
        raise InvalidTransaction(f"nonce {nonce} of {short(sender)} {problem}; use {next_nonce}")
    if balance < (least := least_fee(rate, transaction.bulk)):
        raise InvalidTransaction(
            f"{short(sender)} has {format_coins(balance)} coins, and the least fee is {format_coins(least)}; "
            "fund it"
        )

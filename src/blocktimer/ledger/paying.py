"""Running one transaction on its sender's money.

Its limits are ceilings, not deposits: the sender needs only what the transaction really uses.
"""

from typing import NamedTuple

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.fees.settlement import Rate
from blocktimer.ledger import actions
from blocktimer.ledger.runtime import Runtime
from blocktimer.ledger.transactions import Transaction
from blocktimer.primitives.address import short
from blocktimer.primitives.errors import InsufficientFunds, Rejected
from blocktimer.primitives.execution import Outcome
from blocktimer.primitives.money import format_coins
from blocktimer.rules.params import BASE_CYCLES


class Bill(NamedTuple):
    cycles: int
    cells: int
    fee: int
    tip: int


def run_and_charge(
    runtime: Runtime, transaction: Transaction, tx_hash: bytes, rate: Rate
) -> tuple[Outcome, Bill]:
    """The sender can pay the least fee. A failure is rolled back, and charged."""
    block, sender, bulk = runtime.block, transaction.sender, transaction.bulk
    balance = block.till.accounts.balance(sender)
    can_send = balance - transaction.value >= rate.cost(BASE_CYCLES, bulk)
    spare = balance - transaction.value if can_send else balance
    precharge = min(spare, rate.cost(transaction.cycle_limit, max(transaction.cell_limit, bulk)))
    meter = Meter(
        _affordable(transaction.cycle_limit, precharge, rate.cost(1, 0)),
        _affordable(transaction.cell_limit, precharge, rate.cost(0, 1)),
    )
    block.till.precharge(sender, precharge)
    mark = block.mark()
    meter.charge(BASE_CYCLES)
    if can_send:
        outcome = _perform(runtime, transaction, tx_hash, meter)
    else:
        outcome = _short_of_funds(
            transaction, balance, f"too few to send {format_coins(transaction.value)} and pay the fee"
        )
    if _money_ran_out(transaction, meter) or rate.cost(meter.cycles_used, meter.cells_used) > precharge:
        problem = f"and the fee used them up after {meter.cycles_used:,} cycles"
        outcome = _short_of_funds(
            transaction, spare, problem, outcome.failure.traceback if outcome.failure else ""
        )

    cycles, cells = meter.cycles_used, meter.cells_used
    if outcome.failure:
        block.revert(mark)
        cells = max(cells, bulk)
    fee = min(rate.cost(cycles, cells), precharge)
    bill = Bill(cycles, cells, fee, min(rate.tip(cycles), fee))
    block.till.settle(sender, precharge, **bill._asdict())
    return outcome, bill


def _perform(runtime: Runtime, transaction: Transaction, tx_hash: bytes, meter: Meter) -> Outcome:
    try:
        return actions.perform(runtime, transaction, tx_hash, meter)
    except Rejected as refusal:
        return Outcome(failure=refusal.as_failure())
    except OutOfGas:
        return Outcome(failure=meter.failure())


def _affordable(limit: int, funds: int, price: int) -> int:
    return min(limit, funds // price) if price else limit


def _money_ran_out(transaction: Transaction, meter: Meter) -> bool:
    """Whether the meter stopped at what the sender could afford, short of the stated limit."""
    if meter.cells_left < 0:
        return meter.cell_limit < transaction.cell_limit
    return meter.exhausted and meter.cycle_limit < transaction.cycle_limit


def _short_of_funds(transaction: Transaction, units: int, problem: str, traceback: str = "") -> Outcome:
    message = (
        f"{short(transaction.sender)} has {format_coins(units)} coins to spend, {problem}; fund it or do less"
    )
    return Outcome(failure=InsufficientFunds(message).as_failure(traceback))

"""Running one transaction on its sender's money.

Its limits are ceilings, not deposits: the sender needs only what the transaction really uses.
"""

from blocktimer.fees.deposits import Bill, Deposit, run_on_deposit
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


def run_and_charge(runtime: Runtime, transaction: Transaction, tx_hash: bytes, rate: Rate) -> Bill:
    """The sender can pay the least fee. A failure is rolled back, and charged."""
    sender, bulk, till = transaction.sender, transaction.bulk, runtime.block.till
    balance = till.accounts.balance(sender)
    can_send = balance - transaction.value >= rate.cost(BASE_CYCLES, bulk)
    spare = balance - transaction.value if can_send else balance
    amount = min(spare, rate.cost(transaction.cycle_limit, max(transaction.cell_limit, bulk)))

    def run(meter: Meter) -> Outcome:
        meter.cycles_left -= runtime.block.rules.costs.of_bytes(bulk)
        if can_send:
            outcome = _perform(runtime, transaction, tx_hash, meter)
        else:
            problem = f"too few to send {format_coins(transaction.value)} and pay the fee"
            outcome = _short_of_funds(transaction, balance, problem)
        fee = rate.cost(meter.cycles_used, meter.cells_used)
        if _money_ran_out(transaction, meter) or fee > amount:
            problem = f"and the fee used them up after {meter.cycles_used:,} cycles"
            traceback = outcome.failure.traceback if outcome.failure else ""
            return _short_of_funds(transaction, spare, problem, traceback)
        if not outcome.failure and (short_by := fee + till.drawn - amount) > 0:
            problem = f"{format_coins(short_by)} too few for both the fee and what its timers hold"
            return _short_of_funds(transaction, spare, problem)
        return outcome

    cycle_limit = _affordable(transaction.cycle_limit, amount, rate.cost(1, 0))
    cell_limit = _affordable(transaction.cell_limit, amount, rate.cost(0, 1))
    deposit = Deposit(sender, amount, rate, cycle_limit, cell_limit)
    till.signer = sender
    bill = run_on_deposit(runtime.block, deposit, run, least_cells=bulk)
    till.collect_drawn(sender)
    return bill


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

"""Taking money from a timer's payer, within the allowance if it pays through one."""

from blocktimer.fees import allowances
from blocktimer.fees.allowances import Claim
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.settlement import Rate
from blocktimer.primitives.address import DEPOSITS_ADDRESS
from blocktimer.state import keys
from blocktimer.timers.record import Timer


def means(block: OpenBlock, timer: Timer, more_balance: int = 0, more_allowed: int = 0) -> int:
    """What the timer can draw on now, if its payer's balance and allowance were that much higher."""
    balance = block.till.spendable(timer.fee_payer) + more_balance
    if not timer.on_allowance:
        return balance
    return min(balance, allowances.left(block, timer.fee_payer, timer.owner) + more_allowed)


def can_hold(block: OpenBlock) -> bool:
    """A genesis may have put an actor on the account for deposits, and it could spend what lies there."""
    return block.state.get(keys.ACTOR + DEPOSITS_ADDRESS) is None


def claim(block: OpenBlock, timer: Timer, amount: int) -> Claim | None:
    return allowances.claim(block, timer.fee_payer, timer.owner, amount) if timer.on_allowance else None


def give_back(block: OpenBlock, timer: Timer, claimed: Claim | None, amount: int) -> None:
    if claimed:
        allowances.give_back(block.state, timer.fee_payer, timer.owner, claimed, amount)


def levy(block: OpenBlock, timer: Timer, rate: Rate, cycles: int) -> int:
    """Charge for work that is no run, and give the fee. The payer has the means, and no frame is open."""
    fee = rate.cost(cycles, 0)
    claim(block, timer, fee)
    block.till.precharge(timer.fee_payer, fee)
    block.till.settle(timer.fee_payer, fee, fee=fee, tip=rate.tip(cycles), cycles=cycles, cells=0)
    return fee

"""Backed bids: a tip counts only as far as money is held for it, so an empty promise takes no place.

All of it goes through the state alone, as the frame that asked may yet be undone. Callers save the timer.
"""

from blocktimer.fees import allowances
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.market import Prices
from blocktimer.fees.settlement import FIXED_POINT_BITS, Rate
from blocktimer.primitives.address import DEPOSITS_ADDRESS
from blocktimer.primitives.events import TipHeld
from blocktimer.rules.params import BASE_CYCLES, Params
from blocktimer.timers import announce, express, payers
from blocktimer.timers.record import Stake, Timer


def untipped_cost(block: OpenBlock, timer: Timer) -> int:
    """The worst case of a run at this block's basefees."""
    limit, prices = min(timer.gas_limit, block.params.fire_cap), block.prices
    return Rate(prices.lane_basefee, prices.cell_basefee).cost(limit, timer.cells(block.params))


def backed_by(spare: int, *, stated_fp: int, limit: int) -> int:
    """The tip that this much money backs."""
    affordable_fp = (spare << FIXED_POINT_BITS) // limit
    # With nothing left over, the next small fee would make the timer unfunded, and burn all of it.
    return stated_fp if stated_fp <= affordable_fp else affordable_fp // 2


def hold(block: OpenBlock, timer: Timer, stated_fp: int) -> None:
    """Back a tip, if that leaves the payer the rest of the run. Otherwise back a part of it."""
    limit = min(timer.gas_limit, block.params.fire_cap)
    spare = max(0, payers.means(block, timer) - untipped_cost(block, timer)) if payers.can_hold(block) else 0
    backed_fp = backed_by(spare, stated_fp=stated_fp, limit=limit)
    amount = limit * backed_fp >> FIXED_POINT_BITS
    if backed_fp:
        timer.version = block.rules.timer_record
        timer.stake = Stake(backed_fp, amount, payers.claim(block, timer, amount))
        block.till.take(timer.fee_payer, amount)
        block.till.accounts.adjust(DEPOSITS_ADDRESS, amount)
    facts = timer.fee_payer, stated_fp, backed_fp, amount
    block.events.append(TipHeld(block.height, timer.id, timer.target, timer.owner, *facts))


def release(block: OpenBlock, timer: Timer) -> None:
    if (stake := timer.stake) is not None:
        express.leave(block.state, timer)
        timer.stake = None
        block.till.accounts.transfer(DEPOSITS_ADDRESS, timer.fee_payer, stake.amount)
        payers.give_back(block, timer, stake.claim, stake.amount)


def forfeit(block: OpenBlock, timer: Timer) -> None:
    if timer.stake:
        _burn(block, timer, timer.stake, timer.stake.amount)


def pay_for_place(block: OpenBlock, timer: Timer, kept_fp: int = 0) -> None:
    """Lower the backed tip to `kept_fp`, and burn what the smallest fire would pay of the difference."""
    if (stake := timer.stake) and stake.tip_fp > kept_fp:
        burned = BASE_CYCLES * (stake.tip_fp - kept_fp) >> FIXED_POINT_BITS
        _burn(block, timer, stake._replace(tip_fp=kept_fp), min(stake.amount, burned))


def _burn(block: OpenBlock, timer: Timer, stake: Stake, burned: int) -> None:
    timer.stake = stake._replace(amount=stake.amount - burned)
    if not burned:
        return
    block.till.accounts.adjust(DEPOSITS_ADDRESS, -burned)
    block.till.accounts.record_burn(burned)
    block.events.append(announce.charged(block.height, timer, "forfeit", 0, burned))


def returnable(block: OpenBlock, timer: Timer) -> tuple[int, int]:
    """What `release` would add to the payer's balance, and to the allowance."""
    if (stake := timer.stake) is None:
        return 0, 0
    counts = stake.claim and allowances.is_current(block, timer.fee_payer, timer.owner, stake.claim)
    return stake.amount, stake.amount if counts else 0


def backed(params: Params, timer: Timer, stated_fp: int) -> int:
    """As much of a stated tip as counts."""
    if not params.backed_bids:
        return stated_fp
    return min(stated_fp, timer.stake.tip_fp) if timer.stake else 0


def capped(timer: Timer, tip_fp: int, prices: Prices) -> int:
    """Another's money tips at most the basefee: today's, or that of the block in which it was held."""
    if not timer.is_sponsored:
        return tip_fp
    return min(tip_fp, max(prices.lane_basefee << FIXED_POINT_BITS, timer.stake.tip_fp if timer.stake else 0))

"""Under `backed_bids`: what is held for the tip of a timer's next run."""

from types import SimpleNamespace

from tests.model.naive import allowances
from tests.model.naive.world import BASE_CYCLES, DEPOSITS, ONE


def stated_tip(world, timer):
    """For 2^96 cycles."""
    basefee = world.fire_basefee
    max_fee = 2 * basefee if timer.max_fee_per_cycle is None else timer.max_fee_per_cycle
    in_auction = max(0, min(timer.max_priority_fee_per_cycle or 0, max_fee - basefee)) * ONE
    tip = {"fifo": 0, "aging": timer.bid_fp, "auction": in_auction}[world.params.policy]
    return min(tip, basefee * ONE) if timer.sponsored else tip


def hold(world, timer):
    release(world, timer)
    if not (world.params.backed_bids and (stated := stated_tip(world, timer))):
        return
    limit = world.limit_of(timer)
    spare = max(0, allowances.funds_for(world, timer) - world.worst_case(timer, tip=0))
    backed = stated if stated * limit <= spare * ONE else spare * ONE // limit // 2
    amount = limit * backed // ONE
    if backed:
        source = allowances.take(world, timer, amount)
        timer.stake = SimpleNamespace(backed=backed, amount=amount, source=source)
        world.credit(DEPOSITS, amount)
    world.emit("TipHeld", timer, fee_payer=timer.fee_payer, stated_fp=stated, backed_fp=backed, amount=amount)


def within_backing(world, timer, tip):
    """As much of a tip, for 2^96 cycles, as counts."""
    if not world.params.backed_bids:
        return tip
    return min(tip, timer.stake.backed if timer.stake else 0)


def sponsors_cap(world, timer):
    """For 2^96 cycles."""
    return max(world.fire_basefee * ONE, timer.stake.backed if timer.stake else 0)


def release(world, timer):
    if stake := timer.stake:
        timer.stake = None
        world.credit(DEPOSITS, -stake.amount)
        allowances.give_back(world, stake.source, stake.amount)


def forfeit(world, timer, most=None):
    """Burn what is held, or `most` of it."""
    if (stake := timer.stake) and (lost := stake.amount if most is None else min(stake.amount, most)):
        stake.amount -= lost
        world.credit(DEPOSITS, -lost)
        world.burned += lost
        announce_forfeit(world, timer, lost)


def pay_for_place(world, timer, kept=0):
    if timer.stake and timer.stake.backed > kept:
        forfeit(world, timer, most=BASE_CYCLES * (timer.stake.backed - kept) // ONE)
        timer.stake.backed = kept


def announce_forfeit(world, timer, fee):
    world.emit("TimerCharged", timer, fee_payer=timer.fee_payer, cause="forfeit", cycles=0, fee=fee)


def funds_with_stake(world, timer, fires=()):
    """What the payer could spend if the stake came back, and the pre-charges of `fires` too."""
    refunds = [(fire.source, fire.precharge) for fire in fires]
    refunds += [(timer.stake.source, timer.stake.amount)] if timer.stake else []
    for source, amount in refunds:
        allowances.give_back(world, source, amount)
    funds = allowances.funds_for(world, timer)
    for source, amount in refunds:
        allowances.give_back(world, source, -amount)
    return funds

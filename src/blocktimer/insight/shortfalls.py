"""Where the money of a forecast runs out: found on the fork, or estimated past its end."""

from collections.abc import Iterable, Iterator

from blocktimer.fees import allowances
from blocktimer.fees.block import OpenBlock
from blocktimer.insight.forecast_record import Shortfall
from blocktimer.insight.wording import sentence
from blocktimer.ledger.advice import funding, remedies
from blocktimer.ledger.advice.funding import Need
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address
from blocktimer.primitives.events import TimerCancelledInsufficientFunds, TimerPaused
from blocktimer.timers.record import Timer
from blocktimer.timers.table import timers_of

Unfunded = TimerCancelledInsufficientFunds | TimerPaused


def shortfall_of(event: Unfunded, timer: Timer, after: OpenBlock, fees: Iterable[int]) -> Shortfall:
    """`after` is the block that follows the event's, and `fees` are those of the timer's runs until then."""
    need = Need(timer.fee_payer, timer.owner, timer.on_allowance, event.required).lasting(timer, fees)
    allowance = allowances.find(after.state, timer.fee_payer, timer.owner)
    # Where both are short, the event gives the smaller of the balance and the allowance.
    found = sorted(funding.lacks(after, need, event.height), key=lambda lack: lack.available)
    steps = [
        "fund the payer before then"
        if lack.cause == "balance"
        else f"{lack.problem}, so before then {funding.new_grant(need, allowance.limit if allowance else 0)}"
        for lack in found
    ]
    remedy = sentence("; also, ".join(steps) or "fund the payer before then")
    renews_at = next((lack.renews_at for lack in found if lack.renews_at), None)
    if renews_at:
        remedy += f" It renews at block {renews_at:,}, which restarts nothing by itself."
    if timer.generation and not timer.repeats and (repeat := remedies.for_a_loop(after)):
        remedy += f" In place of a re-arming loop, {repeat}."
    return Shortfall(
        timer_id=timer.id,
        fee_payer=timer.fee_payer,
        required=event.required,
        available=event.available,
        cause=found[0].cause if found else "balance",
        pauses=isinstance(event, TimerPaused),
        renews_at=renews_at,
        remedy=remedy,
    )


def estimate_dry_height(start: Ledger, end: Ledger, timer: Timer, precharge: int) -> int | None:
    """Where the means of `timer` fall under a pre-charge, if they go on falling as they did."""
    blocks = end.height - start.height
    heights = [
        end.height + max(0, after - precharge) * blocks // (before - after) + 1
        for before, after in _means(start, end, timer)
        if after < before
    ]
    allowance = allowances.find(end.state, timer.fee_payer, timer.owner) if timer.on_allowance else None
    if allowance and allowance.expires_at is not None:
        heights.append(max(allowance.expires_at, end.height) + 1)
    return min(heights, default=None)


def held_from(ledger: Ledger, payer: Address, owner: Address | None = None) -> int:
    """What backs the tips that `payer` pays: all of them, or those of one owner."""
    paid_for = (one for one in timers_of(ledger.state, owner or payer) if one.fee_payer == payer)
    return sum(one.stake.amount for one in paid_for if one.stake and owner in (None, one.owner))


def _means(start: Ledger, end: Ledger, timer: Timer) -> Iterator[tuple[int, int]]:
    """Each as it was at the start and at the end. An allowance that renews does not run down."""
    payer = timer.fee_payer
    yield (
        start.accounts.balance(payer) + held_from(start, payer),
        end.accounts.balance(payer) + held_from(end, payer),
    )
    before, after = (allowances.find(ledger.state, payer, timer.owner) for ledger in (start, end))
    if timer.on_allowance and before and after and after.serial == before.serial and not after.per_blocks:
        held, held_later = (held_from(ledger, payer, timer.owner) for ledger in (start, end))
        yield before.limit - before.spent + held, after.limit - after.spent + held_later

"""Runs that are sold ahead, beside the lane. All that one needs is paid or held when it is booked."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from blocktimer.fees import allowances
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.deposits import Deposit
from blocktimer.fees.meter import Charge, free
from blocktimer.fees.settlement import Rate
from blocktimer.primitives.address import DEPOSITS_ADDRESS, TimerId
from blocktimer.primitives.codec import u64
from blocktimer.primitives.events import TimerBooked
from blocktimer.rules import plan_refusals
from blocktimer.state import State, keys, leading_number, prefix_end
from blocktimer.timers import payers
from blocktimer.timers.options import latest_expiry
from blocktimer.timers.record import Booking, Plan, Timer, save_timer

DEFAULT_CELL_LIMIT = 10_000
_STEEPNESS = 9
"""The last cycle of a height costs this many basefees more than the first."""
_LOAD = struct.Struct(">QQ")
_NO_LOAD = _LOAD.pack(0, 0)
_END = prefix_end(keys.BOOKING)


class Load(NamedTuple):
    runs: int
    cycles: int


class Price(NamedTuple):
    premium: int
    deposit: int


def load_at(state: State, height: int) -> Load:
    return Load(*_LOAD.unpack(state.get(keys.BOOKED_LOAD + u64(height)) or _NO_LOAD))


def booked_at(state: State, height: int) -> Iterator[TimerId]:
    """In booking order."""
    return (timer_id for _, timer_id in state.scan_prefix(keys.BOOKING + u64(height)))


def first_height(state: State) -> int | None:
    return leading_number(state.first(keys.BOOKING, _END))


def room_at(block: OpenBlock, height: int) -> int:
    """In cycles."""
    load = load_at(block.state, height)
    is_open = load.runs < block.rules.limits.bookings
    return max(0, block.params.booked_cycles_per_block - load.cycles) if is_open else 0


def first_with_room(block: OpenBlock, height: int, gas_limit: int, charge: Charge = free) -> int | None:
    """From `height` on. Each height that it passes is full, so somebody has paid for it."""
    if gas_limit <= block.params.booked_cycles_per_block:
        for later in range(height, latest_expiry(block) + 1):
            charge(block.rules.costs.read)
            if gas_limit <= room_at(block, later):
                return later
    return None


def default_cells(block: OpenBlock) -> int:
    return min(DEFAULT_CELL_LIMIT, block.params.max_cells_per_fire)


def price_at(block: OpenBlock, height: int, gas_limit: int, cell_limit: int) -> Price:
    """The premium follows the middle of the cycles bought, so that splitting a booking gains nothing."""
    capacity, prices = block.params.booked_cycles_per_block, block.prices
    middle = load_at(block.state, height).cycles + gas_limit // 2
    premium = prices.lane_basefee * gas_limit * (capacity + _STEEPNESS * middle) // capacity
    return Price(premium, Rate(prices.lane_basefee, prices.cell_basefee).cost(gas_limit, cell_limit))


def check(block: OpenBlock, timer: Timer, plan: Plan, height: int, charge: Charge | None = None) -> Price:
    """The price of a booking, or its refusal. Only one that can `charge` looks for another height."""
    limit, payer = timer.gas_limit, timer.fee_payer
    if height > (latest := latest_expiry(block)):
        raise plan_refusals.too_far_to_book(height, latest=latest)
    if not payers.can_hold(block):
        raise plan_refusals.deposits_unsafe()
    # A repeat's limit was valid when it was set, and the cap may have been lowered since.
    for parameter in ("booked_cycles_per_block", "max_cycles_per_fire"):
        if limit > (most := getattr(block.params, parameter)):
            raise plan_refusals.too_large_to_book(limit, parameter, most)
    if limit > (room := room_at(block, height)):
        later = first_with_room(block, height + 1, limit, charge) if charge else None
        raise plan_refusals.height_full(height, room=room, gas_limit=limit, later=later)
    price = price_at(block, height, limit, timer.cells(block.params))
    if plan.max_premium is not None and price.premium > plan.max_premium:
        raise plan_refusals.premium_too_high(height, premium=price.premium, most=plan.max_premium)
    if timer.on_allowance and (left := allowances.left(block, payer, timer.owner)) < sum(price):
        raise plan_refusals.cannot_afford_booking(payer, price=sum(price), available=left, by_allowance=True)
    if (funds := block.till.spendable(payer)) < sum(price):
        raise plan_refusals.cannot_afford_booking(
            payer, price=sum(price), available=funds, by_allowance=False
        )
    return price


def book(block: OpenBlock, timer: Timer, height: int, price: Price) -> TimerBooked:
    """Take the money and the room that `check` found, and save the timer."""
    payer, prices, accounts = timer.fee_payer, block.prices, block.till.accounts
    claim = payers.claim(block, timer, sum(price))
    block.till.take(payer, sum(price))
    accounts.record_burn(price.premium)
    accounts.adjust(DEPOSITS_ADDRESS, price.deposit)
    cells = timer.cells(block.params)
    timer.booking = Booking(prices.lane_basefee, prices.cell_basefee, cells, price.deposit, claim)
    timer.status, timer.height, timer.sequence = "booked", height, block.take_numbers(b"sequence")
    _file(block.state, timer, +1)
    save_timer(block.state, timer)
    return TimerBooked(
        block.height, timer.id, timer.target, timer.owner, height, timer.gas_limit, payer, *price
    )


def redeem(block: OpenBlock, timer: Timer, booking: Booking) -> Deposit:
    """Free the room, and turn the deposit into the pre-charge of its run."""
    _file(block.state, timer, -1)
    timer.booking, timer.status, timer.height, timer.sequence = None, "running", 0, 0
    block.till.precharge(DEPOSITS_ADDRESS, booking.deposit)
    return Deposit(timer.fee_payer, booking.deposit, booking.rate, timer.gas_limit, booking.cell_limit)


def cancel(block: OpenBlock, timer: Timer, booking: Booking) -> None:
    """It goes through the state alone, as the frame that cancels may yet be undone."""
    _file(block.state, timer, -1)
    timer.booking = None
    block.till.accounts.transfer(DEPOSITS_ADDRESS, timer.fee_payer, booking.deposit)
    payers.give_back(block, timer, booking.claim, booking.deposit)


def _file(state: State, timer: Timer, change: int) -> None:
    at, load = u64(timer.height), load_at(state, timer.height)
    state.set(keys.BOOKING + at + u64(timer.sequence), timer.id if change > 0 else None)
    runs, cycles = load.runs + change, load.cycles + change * timer.gas_limit
    state.set(keys.BOOKED_LOAD + at, _LOAD.pack(runs, cycles) if runs else None)

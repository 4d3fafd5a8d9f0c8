"""Selling room at a height."""

from types import SimpleNamespace

from tests.model.naive import allowances
from tests.model.naive.world import DEPOSITS, INVALID, refuse_if

USUAL_CELL_LIMIT = 10_000


def booked_at(world, height):
    booked = [timer for timer in world.timers.values() if timer.booking and timer.due == height]
    return sorted(booked, key=lambda timer: timer.order)


def room_at(world, height):
    sold = sum(timer.gas_limit for timer in booked_at(world, height))
    return max(0, world.params.booked_cycles_per_block - sold)


def prices(world, height, gas_limit, cell_limit):
    """The premium and the deposit, at a height that has the room."""
    capacity = world.params.booked_cycles_per_block
    booked, full_price = capacity - room_at(world, height), world.fire_basefee * gas_limit
    premium = full_price * (capacity + 9 * (booked + gas_limit // 2)) // capacity
    return premium, full_price + world.cell_basefee * cell_limit


def first_with_room(world, meter, height, gas_limit):
    if gas_limit > world.params.booked_cycles_per_block:
        return None
    for candidate in range(height, world.height + world.params.max_ttl_blocks + 1):
        if meter:
            meter.charge(world.costs.read)
        if room_at(world, candidate) >= gas_limit:
            return candidate
    return None


def usual_cell_limit(world):
    return min(USUAL_CELL_LIMIT, world.params.max_cells_per_fire)


def quote(world, meter, height, gas_limit):
    refuse_if((height <= world.height, INVALID))
    room = room_at(world, height) if height <= world.height + world.params.max_ttl_blocks else 0
    first = first_with_room(world, meter, height, gas_limit)
    premium, deposit = (
        prices(world, height, gas_limit, usual_cell_limit(world)) if room >= gas_limit else (None, None)
    )
    return {"room": room, "premium": premium, "deposit": deposit, "first_with_room": first}


def next_height(world, timer):
    return max(timer.plan.slot, world.height + 1)


def check(world, timer, meter=None):
    """Refuse a booking of the timer's next slot that cannot be made."""
    height, most = next_height(world, timer), timer.plan.max_premium
    refuse_if(
        (height > world.height + world.params.max_ttl_blocks, INVALID),
        (timer.gas_limit > world.params.booked_cycles_per_block, INVALID),
        (timer.gas_limit > world.params.max_cycles_per_fire, INVALID),
    )
    if room_at(world, height) < timer.gas_limit:
        first_with_room(world, meter, height + 1, timer.gas_limit)
        refuse_if((True, "ERR_HEIGHT_FULL"))
    premium, deposit = prices(world, height, timer.gas_limit, world.cell_limit_of(timer))
    refuse_if(
        (most is not None and premium > most, "ERR_PREMIUM_TOO_HIGH"),
        (allowances.funds_for(world, timer) < premium + deposit, "ERR_INSUFFICIENT_FUNDS"),
    )


def book(world, timer):
    height, cell_limit = next_height(world, timer), world.cell_limit_of(timer)
    premium, deposit = prices(world, height, timer.gas_limit, cell_limit)
    timer.booking = SimpleNamespace(
        source=allowances.take(world, timer, premium + deposit),
        precharge=deposit,
        cell_limit=cell_limit,
        basefees=(world.fire_basefee, world.cell_basefee),
    )
    timer.place, timer.due, timer.order = "booked", height, world.tick()
    world.burned += premium
    world.credit(DEPOSITS, deposit)
    terms = {"gas_limit": timer.gas_limit, "fee_payer": timer.fee_payer, "premium": premium}
    world.emit("TimerBooked", timer, due_height=height, deposit=deposit, **terms)


def release(world, timer):
    """Take the deposit out of the system account, for the run or for the payer."""
    booking, timer.booking = timer.booking, None
    world.credit(DEPOSITS, -booking.precharge)
    return booking

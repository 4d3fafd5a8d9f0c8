"""What an actor can read of a timer, a booking's price or an allowance: plain values by name."""

from typing import Any

from blocktimer.fees import allowances
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.meter import Charge, free
from blocktimer.primitives.address import Address
from blocktimer.rules import refusals
from blocktimer.timers import bookings
from blocktimer.timers.options import block_height, checked_cell_limit, checked_gas_limit, latest_expiry
from blocktimer.timers.record import Timer

_COPIED = (
    *("id", "kind", "owner", "target", "fee_payer", "handler", "gas_limit", "cell_limit", "scheduled_at"),
    *("retries", "retry_after", "retry_count", "fire_seq"),
    *("bid_fp", "max_fee_per_cycle", "max_priority_fee_per_cycle", "bid_agent"),
)


def of_plan(timer: Timer) -> dict[str, Any]:
    """By the names of `set_timer`'s options, then how far it has come. None is for what it does not have."""
    plan, by_clock = timer.plan, timer.is_clock
    return {
        "every": plan.every if plan and not by_clock else None,
        "every_ms": plan.every if plan and by_clock else None,
        "cron": plan and plan.cron,
        "times": plan and plan.times,
        "missed": plan and plan.missed,
        "grace": plan.grace if plan and not by_clock else None,
        "grace_ms": plan.grace if plan and by_clock else None,
        "max_failures": plan and plan.max_failures,
        "booked": timer.booking is not None,
        "max_premium": plan and plan.max_premium,
        "slot": plan and plan.slot,
        "previous_slot": plan and plan.previous_slot,
        "runs": plan and plan.runs,
        "failures": plan and plan.failures,
        "pause_cause": timer.pause and timer.pause.cause,
        "paused_until": timer.pause and timer.pause.until,
    }


def of_timer(block: OpenBlock, timer: Timer) -> dict[str, Any]:
    return {
        **{name: getattr(timer, name) for name in _COPIED},
        "status": timer.status_at(block.height - 1),
        "due_height": timer.height or None,
        "expires_at": None if timer.plan else timer.expires_at,
        **of_plan(timer),
    }


def of_booking(
    block: OpenBlock, height: object, gas_limit: object, cell_limit: object, charge: Charge = free
) -> dict[str, Any]:
    """The prices are None where it cannot be booked."""
    params = block.params
    if (wanted := block_height(height)) <= block.height:
        raise refusals.height_passed(due=wanted, now=block.height)
    limit = params.fire_cap if gas_limit is None else checked_gas_limit(params, gas_limit)
    cells = bookings.default_cells(block) if cell_limit is None else checked_cell_limit(params, cell_limit)
    room = bookings.room_at(block, wanted) if wanted <= latest_expiry(block) else 0
    price = bookings.price_at(block, wanted, limit, cells) if limit <= room else None
    return {
        "room": room,
        "premium": price.premium if price else None,
        "deposit": price.deposit if price else None,
        "first_with_room": bookings.first_with_room(block, wanted, limit, charge),
    }


def of_allowance(block: OpenBlock, sponsor: Address, owner: Address) -> dict[str, Any] | None:
    if (allowance := allowances.standing(block, sponsor, owner)) is None:
        return None
    return {
        "limit": allowance.limit,
        "per_blocks": allowance.per_blocks,
        "expires_at": allowance.expires_at,
        "left": allowance.left_at(block.height),
        "renews_at": allowance.renews_after(block.height),
    }

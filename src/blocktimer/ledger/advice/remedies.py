"""The remedies that warnings and explanations share. Each is offered only where the chain would take it."""

from blocktimer.fees.block import OpenBlock
from blocktimer.primitives.times import DAY_MS


def has_plans(block: OpenBlock) -> bool:
    return "set_timer" not in block.rules.lacks


def for_a_far_height(block: OpenBlock, blocks_ahead: int) -> str:
    """For a timer that is due later than any `expires_at` that it can be given."""
    params = block.params
    extend = f"call extend_timer in the last {params.max_ttl_blocks:,} blocks before it is due"
    if not has_plans(block):
        return f"{extend}, or upgrade the chain to protocol 2 and use set_timer"
    if blocks_ahead * block.block_time_ms > params.max_horizon_days * DAY_MS:
        return extend
    return "use set_timer with height or at_ms in its place, which needs no extending"


def for_a_loop(block: OpenBlock) -> str | None:
    if not has_plans(block):
        return None
    return "use set_timer with every, every_ms or cron, which outlives a failed run and pauses when unfunded"


def sells_bookings(block: OpenBlock, gas_limit: int) -> bool:
    return has_plans(block) and gas_limit <= block.params.booked_cycles_per_block

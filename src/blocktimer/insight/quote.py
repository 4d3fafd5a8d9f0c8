"""What one more timer at a height would meet: found by scheduling one on a fork."""

from contextlib import closing
from itertools import islice
from typing import NamedTuple

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.market import Prices
from blocktimer.fees.settlement import FIXED_POINT_BITS, Rate
from blocktimer.insight.ahead import ASSUMPTION, Lookahead, ShouldStop
from blocktimer.insight.bids import WinningBid, outbid_scores, outbid_tips
from blocktimer.insight.probe import PROBE_ID, place_probe
from blocktimer.insight.quote_record import Prospect, Quote
from blocktimer.ledger.advice import expected_rate
from blocktimer.ledger.builder import BlockBuilder
from blocktimer.ledger.machine import LAST_HEIGHT, Ledger
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.events import TimerEvent, TimerExpired, TimerFired
from blocktimer.rules.params import Params
from blocktimer.timers import calendar
from blocktimer.timers.options import latest_expiry
from blocktimer.timers.record import Timer, find_timer, load_timer

__all__ = ["DEFAULT_MAX_CYCLES", "Quote", "quote"]

DEFAULT_MAX_CYCLES = 100_000_000


class _Finding(NamedTuple):
    outcome: Prospect
    delay: int | None
    bid: WinningBid | None
    params: Params
    prices: list[Prices]
    """Those of the blocks in which the timer is due."""


def quote(
    ledger: Ledger,
    height: int,
    *,
    gas_limit: int | None = None,
    max_cycles: int = DEFAULT_MAX_CYCLES,
    should_stop: ShouldStop | None = None,
) -> Quote:
    now, notes = ledger.next_block(), []
    if whole_number(height, "the height", most=LAST_HEIGHT) < now.height:
        raise InvalidInput(
            f"the height {height:,} is past, as the chain is at {ledger.height:,}; "
            f"quote {now.height + 1:,} or later"
        )
    if height == now.height:
        height += 1
        notes.append(f"Block {now.height:,} is the open one, so the first that takes a timer is {height:,}.")
    if height > latest_expiry(now):
        notes.append(f"A timer scheduled now expires at {latest_expiry(now):,}; extend it before then.")
    least, most = now.params.min_gas_limit, now.params.max_cycles_per_fire
    limit = (
        now.params.fire_cap
        if gas_limit is None
        else whole_number(gas_limit, "gas_limit", least=least, most=most)
    )

    with closing(ledger.fork(keep_blocks=0)) as fork:
        tried = _trial(fork, Lookahead(fork, max_cycles, should_stop), height, limit)
    found = tried or _estimate(now, height, limit)
    params, load = found.params, calendar.load_at(ledger.state, height)
    limit = min(limit, params.fire_cap)
    if params.policy == "aging" and load.timers >= params.max_fires_per_target:
        notes.append(
            f"It may wait longer if its target has others due: {params.max_fires_per_target:,} fire a block."
        )
    # Prices that the fork sees falling stay up if transactions keep coming, so today's count too.
    prices = [now.prices, *found.prices]
    return Quote(
        height=height,
        policy=params.policy,
        gas_limit=limit,
        timers=load.timers,
        cycles_reserved=min(load.cycles, load.timers * params.fire_cap),
        lane_cycles=params.lane_cycles,
        backlog=calendar.backlog(ledger.state),
        balance_needed=max(_precharge(one, params, limit, None) for one in prices),
        outcome=found.outcome,
        expected_delay=found.delay,
        bid_to_go_first=found.bid.options if found.bid else None,
        balance_needed_to_go_first=(
            max(_precharge(one, params, limit, found.bid) for one in prices[:2]) if found.bid else None
        ),
        method="trial" if tried else "estimate",
        assumption=ASSUMPTION,
        notes=tuple(notes),
    )


def _precharge(prices: Prices, params: Params, limit: int, bid: WinningBid | None) -> int:
    default_tip = min(prices.last_median_tip, prices.lane_basefee) if params.policy == "auction" else 0
    tip_fp = bid.tip_fp if bid else default_tip << FIXED_POINT_BITS
    return Rate(prices.lane_basefee, prices.cell_basefee, tip_fp).cost(limit, params.max_cells_per_fire)


def _trial(fork: Ledger, ahead: Lookahead, height: int, limit: int) -> _Finding | None:
    """None if the budget does not reach `height`."""
    place_probe(fork, height, limit)
    for _ in ahead.blocks_through(height - 1):
        pass
    if ahead.interruption:
        return None
    builder = fork.begin_block(height)
    bid, params, prices = _bid_to_beat(builder), builder.block.params, []
    for block in ahead.blocks_through(LAST_HEIGHT):
        prices.append(block.summary.prices)
        for event in block.body.end_events:
            if isinstance(event, TimerEvent) and event.timer_id == PROBE_ID:
                if isinstance(event, TimerFired):
                    return _Finding("fires", block.height - height, bid, params, prices)
                outcome: Prospect = "expires" if isinstance(event, TimerExpired) else "dead_lettered"
                return _Finding(outcome, None, bid, params, prices)
    return _Finding("still_waiting", None, bid, params, prices)


def _bid_to_beat(builder: BlockBuilder) -> WinningBid | None:
    block, window = builder.block, builder.plan_timers()
    tips = builder.runtime.phase.report.tips or [0] * len(window)
    rivals = [
        (timer, tip)
        for timer_id, tip in zip(window, tips, strict=True)
        if timer_id != PROBE_ID and (timer := find_timer(block.state, timer_id))
    ]
    if (own := find_timer(block.state, PROBE_ID)) and not own.rank_key:
        return None  # Fifo ranks nothing, and a bid does not help a timer that the intake has not reached.
    return _outbid(block, block.height, rivals)


def _outbid(block: OpenBlock, height: int, rivals: list[tuple[Timer, int]]) -> WinningBid | None:
    if block.params.policy == "auction":
        return outbid_tips((tip for _, tip in rivals), block.prices.lane_basefee)
    if block.params.policy == "aging":
        return outbid_scores((timer for timer, _ in rivals), height, block.params)
    return None


def _estimate(now: OpenBlock, height: int, limit: int) -> _Finding:
    """As if the timers now scheduled for `height` were all that is due then, and all went first."""
    params, load = now.params, calendar.load_at(now.state, height)
    due = calendar.timers_between(now.state, calendar.position(height), calendar.position(height + 1))
    timers = [load_timer(now.state, timer_id) for timer_id in islice(due, now.rules.limits.window)]
    bid = _outbid(now, height, [(one, expected_rate(now, one).tip_fp >> FIXED_POINT_BITS) for one in timers])
    reserved = min(load.cycles, load.timers * params.fire_cap) + min(limit, params.fire_cap)
    delay = (reserved - 1) // params.lane_cycles
    if params.policy == "aging":
        delay = max(delay, load.timers // params.max_fires_per_block)
    if height + delay > latest_expiry(now):
        return _Finding("expires", None, bid, params, [])
    if params.policy != "aging" and delay >= params.max_carry_forward:
        return _Finding("dead_lettered", None, bid, params, [])
    return _Finding("fires", delay, bid, params, [])

"""What one more timer at a height would meet: found by scheduling one on a fork."""

from contextlib import closing
from itertools import islice
from typing import NamedTuple

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.market import Prices
from blocktimer.fees.settlement import FIXED_POINT_BITS, Rate
from blocktimer.insight.ahead import ASSUMPTION, Lookahead, ShouldStop
from blocktimer.insight.probe import PROBE_ID, place_probe
from blocktimer.insight.quote_record import Prospect, Quote
from blocktimer.ledger.advice import remedies
from blocktimer.ledger.builder import BlockBuilder
from blocktimer.ledger.machine import LAST_HEIGHT, Ledger
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.events import TimerEvent
from blocktimer.rules.params import Params, needs_upgrade
from blocktimer.timers import calendar, terms
from blocktimer.timers.options import checked_gas_limit, latest_expiry
from blocktimer.timers.policies import POLICY_TYPES, WinningBid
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
    cell_limit: int | None = None,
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
        remedy = remedies.for_a_far_height(now, height - now.height)
        notes.append(f"A timer from schedule_timer now expires at {latest_expiry(now):,}; {remedy}.")
    if cell_limit is not None and "cell_limit" in now.rules.lacks:
        raise InvalidInput(needs_upgrade("the option cell_limit"))
    booking = {} if "quote" in now.rules.lacks else terms.of_booking(now, height, gas_limit, cell_limit)
    if booking and height > latest_expiry(now):
        notes.append(f"It is too far ahead to book until block {height - now.params.max_ttl_blocks:,}.")
    limit = now.params.fire_cap if gas_limit is None else checked_gas_limit(now.params, gas_limit)

    with closing(ledger.fork(keep_blocks=0)) as fork:
        ahead = Lookahead(fork, max_cycles, should_stop)
        probe = place_probe(fork, height, limit, cell_limit)
        tried = _trial(fork, ahead, height)
    found = tried or _estimate(now, height, limit)
    params, load = found.params, calendar.load_at(ledger.state, height)
    limit = min(limit, params.fire_cap)
    if (quotas := POLICY_TYPES[params.policy].quotas(params)) and load.timers >= quotas.per_target:
        notes.append(f"It may wait longer if its target has others due: {quotas.per_target:,} fire a block.")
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
        balance_needed=max(_precharge(probe, one, params) for one in prices),
        outcome=found.outcome,
        expected_delay=found.delay,
        bid_to_go_first=found.bid.options if found.bid else None,
        balance_needed_to_go_first=(
            max(_precharge(probe, one, params, found.bid) for one in prices[:2]) if found.bid else None
        ),
        method="trial" if tried else "estimate",
        assumption=ASSUMPTION,
        notes=tuple(notes),
        booking_room=booking.get("room"),
        booking_premium=booking.get("premium"),
        booking_deposit=booking.get("deposit"),
        first_bookable_height=booking.get("first_with_room"),
    )


def _precharge(probe: Timer, prices: Prices, params: Params, bid: WinningBid | None = None) -> int:
    tip_fp = bid.tip_fp if bid else POLICY_TYPES[params.policy].tip_fp(probe, prices, params)
    rate = Rate(prices.lane_basefee, prices.cell_basefee, tip_fp)
    return rate.cost(min(probe.gas_limit, params.fire_cap), probe.cells(params))


def _trial(fork: Ledger, ahead: Lookahead, height: int) -> _Finding | None:
    """None if the budget does not reach `height`."""
    for _ in ahead.blocks_through(height - 1):
        pass
    if ahead.interruption:
        return None
    builder = fork.begin_block(height)
    bid, params, prices = _bid_to_beat(builder), builder.block.params, []
    for block in ahead.blocks_through(LAST_HEIGHT):
        prices.append(block.summary.prices)
        for event in block.body.end_events:
            if isinstance(event, TimerEvent) and event.timer_id == PROBE_ID and event.closes:
                if event.removal is None:
                    return _Finding("fires", block.height - height, bid, params, prices)
                outcome: Prospect = "expires" if event.removal == "expired" else "dead_lettered"
                return _Finding(outcome, None, bid, params, prices)
    return _Finding("still_waiting", None, bid, params, prices)


def _bid_to_beat(builder: BlockBuilder) -> WinningBid | None:
    block, window = builder.block, builder.plan_timers()
    tips = builder.runtime.phase.report.tips or [0] * len(window)
    rivals = [
        (timer, tip)
        for timer_id, tip in zip(window, tips, strict=True)
        if timer_id != PROBE_ID and (timer := find_timer(block.state, timer_id)) and not timer.booking
    ]
    if (own := find_timer(block.state, PROBE_ID)) and not own.rank_key:
        return None  # No bid helps a timer that the policy has not ranked, as when its intake is behind.
    return POLICY_TYPES[block.params.policy].outbid(block, block.height, rivals)


def _estimate(now: OpenBlock, height: int, limit: int) -> _Finding:
    """As if the timers now scheduled for `height` were all that is due then, and all went first."""
    params, policy, load = now.params, POLICY_TYPES[now.params.policy], calendar.load_at(now.state, height)
    due = calendar.timers_between(now.state, calendar.position(height), calendar.position(height + 1))
    timers = [load_timer(now.state, timer_id) for timer_id in islice(due, now.rules.limits.window)]
    bid = policy.outbid(
        now, height, [(one, policy.tip_fp(one, now.prices, params) >> FIXED_POINT_BITS) for one in timers]
    )
    reserved = min(load.cycles, load.timers * params.fire_cap) + min(limit, params.fire_cap)
    delay = (reserved - 1) // params.lane_cycles
    if quotas := policy.quotas(params):
        delay = max(delay, load.timers // quotas.per_block)
    if height + delay > latest_expiry(now):
        return _Finding("expires", None, bid, params, [])
    if policy.makes_dead_letters and delay >= params.max_carry_forward:
        return _Finding("dead_lettered", None, bid, params, [])
    return _Finding("fires", delay, bid, params, [])

"""Tip times fairness weight, over a lane basefee."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice

from blocktimer.fees.settlement import FIXED_POINT_BITS
from blocktimer.primitives.address import TIMER_ID_BYTES, TimerId
from blocktimer.primitives.checks import MAX_AMOUNT
from blocktimer.primitives.codec import u64
from blocktimer.state import keys
from blocktimer.timers import calendar
from blocktimer.timers.lane import save_lane
from blocktimer.timers.policies.agents import Bid, ask_agents
from blocktimer.timers.policies.base import Offer, Policy
from blocktimer.timers.record import Timer, load_timer, save_timer, set_rank
from blocktimer.timers.report import Verdict

# What a timer states of its bid. Each kind is one run of the index.
_TIP_AND_MAX_FEE, _TIP_ONLY, _NO_TIP = _KINDS = b"\x00", b"\x01", b"\x02"
_TIP_BYTES = 16


class Auction(Policy):
    def entry_key(self, timer: Timer) -> bytes:
        """By height, then stated tip: the highest tips of any backlog are found without reading the rest."""
        tip, max_fee = timer.max_priority_fee_per_cycle, timer.max_fee_per_cycle
        if tip is None or timer.bid_agent is not None:
            return self._bucket(timer.height) + _NO_TIP + timer.id
        # A tip counts only as far as it could be paid, or empty promises would take every place.
        kind, payable = (_TIP_ONLY, tip) if max_fee is None else (_TIP_AND_MAX_FEE, min(tip, max_fee))
        descending_tip = (MAX_AMOUNT - self._capped(timer, payable)).to_bytes(_TIP_BYTES)
        return self._bucket(timer.height) + kind + descending_tip + timer.id

    def offers(self) -> Iterator[Offer]:
        self._take_in_older_timers()
        block, basefee = self.block, self.block.prices.lane_basefee
        timers = [load_timer(block.state, timer_id) for timer_id in self._highest_stated_tips()]
        default = Bid(2 * basefee, block.prices.last_median_tip)
        quotes = ask_agents(block, self.runner, timers)
        weight_of = self.tally.weights(block.height, block.params)
        ranked = []
        for timer in timers:
            bid = _stated_bid(timer, default) if timer.bid_agent is None else quotes.get(timer.id, default)
            tip = self._capped(timer, min(bid.tip_per_cycle, bid.max_fee_per_cycle - basefee))
            weight = weight_of(timer.owner)
            offer = Offer(timer, max(tip, 0) << FIXED_POINT_BITS, bid.max_fee_per_cycle)
            ranked.append((-tip * weight, -weight, timer.height, timer.id, offer))
        return (entry[-1] for entry in sorted(ranked))

    def objection(self, offer: Offer) -> Verdict | None:
        return Verdict.PRICED_OUT if (offer.max_fee_per_cycle or 0) < self.block.prices.lane_basefee else None

    def _bucket(self, height: int) -> bytes:
        return keys.TIMER_BY_TIP + u64(self.lane.era) + u64(height)

    def _capped(self, timer: Timer, tip: int) -> int:
        return min(tip, self.block.prices.lane_basefee) if timer.is_sponsored else tip

    def _highest_stated_tips(self) -> Iterator[TimerId]:
        heights = calendar.loads(self.block.state, self.first_live_height, self.block.height)
        runs = [self._run(height, kind) for height, _ in heights for kind in _KINDS]
        return (timer_id for _, _, timer_id in islice(merge(*runs), self.block.rules.limits.window))

    def _run(self, height: int, kind: bytes) -> Iterator[tuple[int, int, TimerId]]:
        prefix = self._bucket(height) + kind
        prices = self.block.prices
        for key, _ in self.block.state.scan_prefix(prefix):
            stated = key[len(prefix) : -TIMER_ID_BYTES]
            tip = MAX_AMOUNT - int.from_bytes(stated) if stated else prices.last_median_tip
            yield (
                -(min(tip, prices.lane_basefee) if kind == _TIP_ONLY else tip),
                height,
                key[-TIMER_ID_BYTES:],
            )

    def _take_in_older_timers(self) -> None:
        """File due timers that were scheduled under an earlier policy, oldest first."""
        block, lane = self.block, self.lane
        if not lane.first_sequence:
            return
        start = max(lane.intake_cursor, calendar.position(self.first_live_height))
        older = (
            timer_id
            for height, _ in calendar.loads(block.state, self.first_live_height, block.height)
            if start < (end := calendar.position(height, lane.first_sequence))
            for timer_id in calendar.timers_between(block.state, max(start, calendar.position(height)), end)
        )
        timers = [
            load_timer(block.state, timer_id) for timer_id in islice(older, block.params.max_intake_per_block)
        ]
        for timer in timers:
            set_rank(block.state, timer, self.entry_key(timer))
            save_timer(block.state, timer)
        if timers:
            lane.intake_cursor = calendar.position(timers[-1].height, timers[-1].sequence + 1)
            save_lane(block.state, lane)


def _stated_bid(timer: Timer, default: Bid) -> Bid:
    max_fee, tip = timer.max_fee_per_cycle, timer.max_priority_fee_per_cycle
    return Bid(
        default.max_fee_per_cycle if max_fee is None else max_fee,
        default.tip_per_cycle if tip is None else tip,
    )

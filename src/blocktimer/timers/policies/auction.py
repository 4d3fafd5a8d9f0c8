"""Tip times fairness weight, over a lane basefee."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.market import Prices
from blocktimer.fees.settlement import FIXED_POINT_BITS
from blocktimer.primitives.address import TIMER_ID_BYTES, TimerId
from blocktimer.primitives.checks import MAX_AMOUNT
from blocktimer.primitives.codec import u64
from blocktimer.rules.params import Params
from blocktimer.state import keys
from blocktimer.timers import calendar
from blocktimer.timers.lane import save_lane
from blocktimer.timers.policies.agents import Bid, ask_agents
from blocktimer.timers.policies.base import Offer, Policy, WinningBid
from blocktimer.timers.record import Timer, load_timer, save_timer, set_rank
from blocktimer.timers.report import Verdict

# What a timer states of its bid. Each kind is one run of the index.
_TIP_AND_MAX_FEE, _TIP_ONLY, _NO_TIP = _KINDS = b"\x00", b"\x01", b"\x02"
_TIP_BYTES = 16
# A rival's fairness weight is at most twice anyone else's.
_MOST_WEIGHT_RATIO = 2


class Auction(Policy):
    title = "the auction"
    takes_bids = True
    takes_in_older_timers = True

    def entry_key(self, timer: Timer) -> bytes:
        """By height, then stated tip: the highest tips of any backlog are found without reading the rest."""
        tip, max_fee = timer.max_priority_fee_per_cycle, timer.max_fee_per_cycle
        if tip is None or timer.bid_agent is not None:
            return self._bucket(timer.height) + _NO_TIP + timer.id
        # A tip counts only as far as it could be paid, or empty promises would take every place.
        kind, payable = (_TIP_ONLY, tip) if max_fee is None else (_TIP_AND_MAX_FEE, min(tip, max_fee))
        descending_tip = (MAX_AMOUNT - _capped(timer, payable, self.block.prices)).to_bytes(_TIP_BYTES)
        return self._bucket(timer.height) + kind + descending_tip + timer.id

    def offers(self) -> Iterator[Offer]:
        self._take_in_older_timers()
        block, prices = self.block, self.block.prices
        timers = [load_timer(block.state, timer_id) for timer_id in self._highest_stated_tips()]
        default = _default_bid(prices)
        quotes = ask_agents(block, self.runner, timers)
        weight_of = self.tally.weights(block.height, block.params)
        ranked = []
        for timer in timers:
            bid = _stated_bid(timer, default) if timer.bid_agent is None else quotes.get(timer.id, default)
            tip = _tip(timer, bid, prices)
            weight = weight_of(timer.owner)
            offer = Offer(timer, max(tip, 0) << FIXED_POINT_BITS, bid.max_fee_per_cycle)
            ranked.append((-tip * weight, -weight, timer.height, timer.id, offer))
        return (entry[-1] for entry in sorted(ranked))

    def objection(self, offer: Offer) -> Verdict | None:
        return Verdict.PRICED_OUT if (offer.max_fee_per_cycle or 0) < self.block.prices.lane_basefee else None

    @classmethod
    def tip_fp(cls, timer: Timer, prices: Prices) -> int:
        return max(_tip(timer, _stated_bid(timer, _default_bid(prices)), prices), 0) << FIXED_POINT_BITS

    @classmethod
    def outbid(cls, block: OpenBlock, height: int, rivals: Iterable[tuple[Timer, int]]) -> WinningBid | None:
        max_fee, tip = _bid_above([tip for _, tip in rivals], block.prices.lane_basefee)
        options = {"max_priority_fee_per_cycle": tip, "max_fee_per_cycle": max_fee}
        return WinningBid(options, tip << FIXED_POINT_BITS) if max_fee <= MAX_AMOUNT else None

    @classmethod
    def advise_bid(cls, params: Params, winning_tip: int, lane_basefee: int) -> str:
        max_fee, tip = _bid_above([winning_tip], lane_basefee)
        return (
            f"Bid max_priority_fee_per_cycle={tip:_} with max_fee_per_cycle={max_fee:_}, "
            "which beats every fire of that block"
        )

    def _bucket(self, height: int) -> bytes:
        return keys.TIMER_BY_TIP + u64(self.lane.era) + u64(height)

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


def _default_bid(prices: Prices) -> Bid:
    return Bid(2 * prices.lane_basefee, prices.last_median_tip)


def _stated_bid(timer: Timer, default: Bid) -> Bid:
    max_fee, tip = timer.max_fee_per_cycle, timer.max_priority_fee_per_cycle
    return Bid(
        default.max_fee_per_cycle if max_fee is None else max_fee,
        default.tip_per_cycle if tip is None else tip,
    )


def _tip(timer: Timer, bid: Bid, prices: Prices) -> int:
    """Below 0 for a bid that is priced out, which so ranks last."""
    return _capped(timer, min(bid.tip_per_cycle, bid.max_fee_per_cycle - prices.lane_basefee), prices)


def _capped(timer: Timer, tip: int, prices: Prices) -> int:
    return min(tip, prices.lane_basefee) if timer.is_sponsored else tip


def _bid_above(tips: list[int], lane_basefee: int) -> Bid:
    """It wins at any weight, and leaves the basefee as much room to rise as the default bid does."""
    tip = _MOST_WEIGHT_RATIO * max(tips) + 1 if tips else 0
    return Bid(2 * lane_basefee + tip, tip)

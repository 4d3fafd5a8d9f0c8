"""Tip times fairness weight, over a lane basefee."""

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import islice, takewhile

from blocktimer.fees.market import Prices
from blocktimer.fees.settlement import FIXED_POINT_BITS
from blocktimer.primitives.address import TIMER_ID_BYTES, TimerId
from blocktimer.primitives.checks import MAX_AMOUNT
from blocktimer.primitives.codec import u64
from blocktimer.rules.params import Params
from blocktimer.state import keys
from blocktimer.timers import calendar, stakes
from blocktimer.timers.fairness import UNIT_WEIGHT
from blocktimer.timers.lane import save_lane
from blocktimer.timers.policies.agents import Bid, ask_agents
from blocktimer.timers.policies.base import Offer, Policy, Rival, WinningBid
from blocktimer.timers.record import Timer, load_timer, save_timer, set_rank
from blocktimer.timers.report import Verdict, window_size

# What a timer states of its bid. Each kind is one run of the index.
_TIP_AND_MAX_FEE, _TIP_ONLY, _NO_TIP, _PRICED_OUT = _KINDS = b"\x00", b"\x01", b"\x02", b"\x03"
_TIP_BYTES = 16
_BEHIND_ALL = MAX_AMOUNT + 1


class Auction(Policy):
    title = "the auction"
    takes_bids = True
    asks_agents = True
    takes_in_older_timers = True

    def file(self, timer: Timer) -> None:
        """By height, then stated tip: the highest tips of any backlog are found without reading the rest."""
        kind, figure = self._place_in_index(timer)
        descending = b"" if figure is None else (MAX_AMOUNT - figure).to_bytes(_TIP_BYTES)
        set_rank(self.block.state, timer, self._bucket(timer.height) + kind + descending + timer.id)

    def _place_in_index(self, timer: Timer) -> tuple[bytes, int | None]:
        tip, max_fee, prices = timer.max_priority_fee_per_cycle, timer.max_fee_per_cycle, self.block.prices
        if self.block.params.backed_bids:
            # A timer that is priced out pays nothing for its place, so it goes behind all that can run.
            if self._is_priced_out(timer):
                return _PRICED_OUT, max_fee
            return _TIP_AND_MAX_FEE, _backed_tip(timer)
        if tip is None or timer.bid_agent is not None:
            return _NO_TIP, None
        if max_fee is None:
            return _TIP_ONLY, _capped(timer, tip, prices)
        return _TIP_AND_MAX_FEE, _capped(timer, min(tip, max_fee), prices)

    def _is_priced_out(self, timer: Timer) -> bool:
        return (
            timer.max_fee_per_cycle is not None and timer.max_fee_per_cycle < self.block.prices.lane_basefee
        )

    def offers(self) -> Iterator[Offer]:
        self._take_in_older_timers()
        block, prices, params = self.block, self.block.prices, self.block.params
        heights = [height for height, _ in calendar.loads(block.state, self.first_live_height, block.height)]
        if params.backed_bids:
            self._readmit(heights)
        timers = [load_timer(block.state, timer_id) for timer_id in self._highest_stated_tips(heights)]
        cut = self._set_back(timers) if params.backed_bids else set()
        quotes = ask_agents(block, self.runner, timers)
        weight_of = self.tally.weights(block.height, params)
        ranked = []
        for timer in timers:
            bid = _bid_in_force(timer, quotes.get(timer.id), prices, params)
            tip = _tip(timer, bid, prices)
            weight = weight_of(timer.owner)
            factor = UNIT_WEIGHT + (weight - UNIT_WEIGHT) * params.fairness_percent // 100
            offer = Offer(timer, max(tip, 0) << FIXED_POINT_BITS, bid.max_fee_per_cycle, timer.id in cut)
            ranked.append((-tip * factor, -weight, timer.height, timer.id, offer))
        return (entry[-1] for entry in sorted(ranked))

    def objection(self, offer: Offer) -> Verdict | None:
        return Verdict.PRICED_OUT if (offer.max_fee_per_cycle or 0) < self.block.prices.lane_basefee else None

    @classmethod
    def stated_tip_fp(cls, timer: Timer, prices: Prices) -> int:
        return max(_tip(timer, _stated_bid(timer, prices, default_tip=0), prices), 0) << FIXED_POINT_BITS

    @classmethod
    def tip_fp(cls, timer: Timer, prices: Prices, params: Params) -> int:
        return max(_tip(timer, _own_bid(timer, prices, params), prices), 0) << FIXED_POINT_BITS

    @classmethod
    def outbid(cls, params: Params, lane_basefee: int, rivals: Sequence[Rival]) -> WinningBid | None:
        """It wins at any weight, and leaves the basefee as much room to rise as the default bid does."""
        tips = [rival.tip_fp >> FIXED_POINT_BITS for rival in rivals]
        tip = max(tips) * (100 + params.fairness_percent) // 100 + 1 if tips else 0
        if len(rivals) >= window_size(params):
            # Places go by stated tips, and one that a max_fee has capped may be as high as that.
            for rival, paid in zip(rivals, tips, strict=True):
                if rival.max_fee_per_cycle is not None and paid + lane_basefee >= rival.max_fee_per_cycle:
                    tip = max(tip, rival.max_fee_per_cycle + 1)
        options = {"max_priority_fee_per_cycle": tip, "max_fee_per_cycle": 2 * lane_basefee + tip}
        return WinningBid(options, tip << FIXED_POINT_BITS) if max(options.values()) <= MAX_AMOUNT else None

    def _bucket(self, height: int) -> bytes:
        return keys.TIMER_BY_TIP + u64(self.lane.era) + u64(height)

    def _highest_stated_tips(self, heights: list[int]) -> Iterator[TimerId]:
        runs = [self._run(height, kind) for height in heights for kind in _KINDS]
        # With backed bids all that are priced are in the window, so what an agent adds keeps nobody out.
        params = self.block.params
        most = window_size(params) if params.backed_bids else self.block.rules.limits.window
        return (timer_id for _, _, timer_id in islice(merge(*runs), most))

    def _run(self, height: int, kind: bytes) -> Iterator[tuple[int, int, TimerId]]:
        """Each entry's rank, negated. That of a timer that is priced out is below every tip."""
        prefix = self._bucket(height) + kind
        prices = self.block.prices
        for key, _ in self.block.state.scan_prefix(prefix):
            stated = key[len(prefix) : -TIMER_ID_BYTES]
            rank = MAX_AMOUNT - int.from_bytes(stated) if stated else prices.last_median_tip
            if kind == _TIP_ONLY:
                rank = min(rank, prices.lane_basefee)
            elif kind == _PRICED_OUT:
                rank -= _BEHIND_ALL
            yield -rank, height, key[-TIMER_ID_BYTES:]

    def _readmit(self, heights: list[int]) -> None:
        """Give their tips back to those that the basefee has come down to, highest max_fee first."""
        block, behind = self.block, merge(*(self._run(height, _PRICED_OUT) for height in heights))
        can_run = takewhile(lambda entry: _BEHIND_ALL - entry[0] >= block.prices.lane_basefee, behind)
        found = islice(can_run, block.params.max_intake_per_block)
        self._file_and_save([load_timer(block.state, timer_id) for _, _, timer_id in found])

    def _set_back(self, timers: list[Timer]) -> set[TimerId]:
        """File those that the basefee has passed. Gives all whose max_fee cuts the tip that ranked them."""
        basefee = self.block.prices.lane_basefee
        cut = [
            timer
            for timer in timers
            if timer.max_fee_per_cycle is not None
            and timer.max_fee_per_cycle < basefee + _backed_tip(timer)
            and not timer.rank_key.startswith(self._bucket(timer.height) + _PRICED_OUT)
        ]
        self._file_and_save(list(filter(self._is_priced_out, cut)))
        return {timer.id for timer in cut}

    def _file_and_save(self, timers: list[Timer]) -> None:
        for timer in timers:
            self.file(timer)
            save_timer(self.block.state, timer)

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
        self._file_and_save(timers)
        if timers:
            lane.intake_cursor = calendar.position(timers[-1].height, timers[-1].sequence + 1)
            save_lane(block.state, lane)


def _backed_tip(timer: Timer) -> int:
    """A stake may have been held for another policy's bid."""
    held = timer.stake.tip_fp >> FIXED_POINT_BITS if timer.stake else 0
    return min(timer.max_priority_fee_per_cycle or 0, held)


def _stated_bid(timer: Timer, prices: Prices, *, default_tip: int) -> Bid:
    max_fee, tip = timer.max_fee_per_cycle, timer.max_priority_fee_per_cycle
    return Bid(2 * prices.lane_basefee if max_fee is None else max_fee, default_tip if tip is None else tip)


def _own_bid(timer: Timer, prices: Prices, params: Params) -> Bid:
    if not params.backed_bids:
        return _stated_bid(timer, prices, default_tip=prices.last_median_tip)
    # It ranks by the backed tip, so a falling basefee must not cut that. Nothing is held for a default tip.
    tip, max_fee, basefee = _backed_tip(timer), timer.max_fee_per_cycle, prices.lane_basefee
    return Bid(basefee + max(basefee, tip) if max_fee is None else max_fee, tip)


def _bid_in_force(timer: Timer, quote: Bid | None, prices: Prices, params: Params) -> Bid:
    if timer.bid_agent is not None and not params.backed_bids:
        return quote or Bid(2 * prices.lane_basefee, prices.last_median_tip)
    # The backed bid won the timer its place, so an agent may only raise it.
    own = _own_bid(timer, prices, params)
    return quote if quote and _tip(timer, quote, prices) > _tip(timer, own, prices) else own


def _tip(timer: Timer, bid: Bid, prices: Prices) -> int:
    """Below 0 for a bid that is priced out, which so ranks last."""
    return _capped(timer, min(bid.tip_per_cycle, bid.max_fee_per_cycle - prices.lane_basefee), prices)


def _capped(timer: Timer, tip: int, prices: Prices) -> int:
    if not timer.is_sponsored:
        return tip
    return stakes.capped(timer, tip << FIXED_POINT_BITS, prices) >> FIXED_POINT_BITS

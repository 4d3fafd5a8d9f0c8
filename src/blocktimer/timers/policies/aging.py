"""Age plus bid, through the Globalbox: a queue in consensus state that is never sorted again.

Every queued fire gains `w_age` a block, so its score minus the running sum of `w_age` is constant.
That difference is its key. Aging then costs nothing per fire, and new weights reorder nothing.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.market import Prices
from blocktimer.primitives.address import TIMER_ID_BYTES, Address
from blocktimer.primitives.checks import MAX_AMOUNT
from blocktimer.primitives.codec import u64
from blocktimer.rules.params import Params
from blocktimer.state import keys
from blocktimer.timers import calendar, express, stakes
from blocktimer.timers.fairness import FireTally
from blocktimer.timers.lane import save_lane
from blocktimer.timers.policies.base import Offer, Policy, Quotas, Rival, WinningBid
from blocktimer.timers.record import Timer, load_timer, save_timer, set_rank
from blocktimer.timers.report import Verdict
from blocktimer.timers.runner import Runner

# Weights, bids and heights are bounded so that a score stays under 2^193.
_KEY_ORIGIN = 2**199
_KEY_BYTES = 25


class Aging(Policy):
    title = "aging"
    takes_bids = True
    makes_dead_letters = False
    takes_in_own_timers = True
    takes_in_older_timers = True
    can_recall_dispatched = False

    def __init__(self, block: OpenBlock, runner: Runner, tally: FireTally) -> None:
        super().__init__(block, runner, tally)
        self._queue = keys.GLOBALBOX + u64(self.lane.era)
        self._intake = b"h" + u64(self.lane.era)
        self._quotas = self.quotas(block.params)
        self._fires_in_block = 0
        self._fires: Counter[bytes] = Counter()
        self._at_quota: set[bytes] = set()

    def offers(self) -> Iterator[Offer]:
        self._take_in()
        state, at_quota = self.block.state, self._at_quota
        passes_left = self.block.params.max_intake_per_block
        for _, entry in state.scan_prefix(self._queue):
            if entry[TIMER_ID_BYTES:] not in at_quota:
                timer = load_timer(state, entry[:TIMER_ID_BYTES])
                yield Offer(timer, self.tip_fp(timer, self.block.prices, self.block.params))
            elif (passes_left := passes_left - 1) < 0:
                return

    def awaited_intake(self, timer: Timer) -> bytes:
        is_dead_letter = timer.height <= self.lane.dead_through
        return b"" if is_dead_letter or timer.rank_key.startswith(self._queue) else self._intake

    def file(self, timer: Timer) -> None:
        """With backed bids a queued fire ranks by what is held now, and keeps its age."""
        block = self.block
        is_queued = timer.rank_key.startswith(self._queue)
        if is_queued and block.params.backed_bids and timer.ranked_bid_fp != _bid(timer, block.params):
            self._queue_up([timer])

    def objection(self, offer: Offer) -> Verdict | None:
        return Verdict.BLOCK_QUOTA if self._fires_in_block >= self._quotas.per_block else None

    def note_dispatch(self, timer: Timer) -> None:
        self._fires_in_block += 1

    def note_place(self, timer: Timer) -> None:
        self._fires[quota := _quota_of(timer)] += 1
        if self._fires[quota] >= self._quotas.per_target:
            self._at_quota.add(quota)

    def targets_at_quota(self) -> list[tuple[Address, bool]]:
        return [(quota[:-1], bool(quota[-1])) for quota in sorted(self._at_quota)]

    @classmethod
    def stated_tip_fp(cls, timer: Timer, prices: Prices) -> int:
        return stakes.capped(timer, timer.bid_fp, prices)

    @classmethod
    def tip_fp(cls, timer: Timer, prices: Prices, params: Params) -> int:
        """A bid that is lowered after it has won a place in the queue is still paid in full."""
        return stakes.capped(timer, max(_bid(timer, params), timer.ranked_bid_fp), prices)

    @classmethod
    def quotas(cls, params: Params) -> Quotas:
        return Quotas(params.max_fires_per_block, params.max_fires_per_target)

    @classmethod
    def outbid(cls, params: Params, lane_basefee: int, rivals: Sequence[Rival]) -> WinningBid | None:
        if not params.w_bid:
            return None
        beating = (params.w_age * rival.age // params.w_bid + rival.tip_fp + 1 for rival in rivals)
        bid_fp = max(beating, default=0)
        if params.backed_bids and len(rivals) >= params.max_intake_per_block:
            bid_fp = express.in_higher_class(bid_fp)
        return WinningBid({"bid_fp": bid_fp}, bid_fp) if bid_fp <= MAX_AMOUNT else None

    def _take_in(self) -> None:
        block, lane, most = self.block, self.lane, self.block.params.max_intake_per_block
        due = calendar.timers_between(block.state, lane.intake_start(), calendar.position(block.height + 1))
        timers = [load_timer(block.state, timer_id) for timer_id in islice(due, most)]
        if not timers:
            return
        lane.intake_cursor = calendar.position(timers[-1].height, timers[-1].sequence + 1)
        save_lane(block.state, lane)
        for timer in timers:
            express.leave(block.state, timer)
        if len(timers) == most:
            for timer_id in list(islice(express.reached(block.state, self._intake, block.height), most)):
                timers.append(timer := load_timer(block.state, timer_id))
                express.leave(block.state, timer)
        self._queue_up([timer for timer in timers if self.awaited_intake(timer)])

    def _queue_up(self, timers: list[Timer]) -> None:
        block, lane = self.block, self.lane
        age_sum = lane.age_sum_at(block.height, block.params)
        # Arrival breaks ties, so a new fire goes behind a queued one of equal score.
        first_arrival = block.take_numbers(b"intake", len(timers))
        for arrival, (score, timer) in enumerate(self._in_order(timers), first_arrival):
            key = self._queue + (_KEY_ORIGIN - score + age_sum).to_bytes(_KEY_BYTES) + u64(arrival)
            set_rank(block.state, timer, key, timer.id + _quota_of(timer))
            save_timer(block.state, timer)

    def _in_order(self, timers: list[Timer]) -> list[tuple[int, Timer]]:
        """New candidates with their scores. Among equal scores, targets take turns."""
        params, height = self.block.params, self.block.height
        turns: Counter[tuple[Address, int]] = Counter()
        ranked = []
        for timer in sorted(timers, key=lambda timer: (timer.height, timer.id)):
            timer.ranked_bid_fp = stakes.capped(timer, _bid(timer, params), self.block.prices)
            score = _score(timer, timer.ranked_bid_fp, height, params)
            turns[timer.target, score] += 1
            ranked.append((-score, turns[timer.target, score], timer.height, timer.target, timer.id, timer))
        return [(-entry[0], entry[-1]) for entry in sorted(ranked)]


def _bid(timer: Timer, params: Params) -> int:
    return stakes.backed(params, timer, timer.bid_fp)


def _score(timer: Timer, bid_fp: int, height: int, params: Params) -> int:
    return params.w_age * (height - timer.height) + params.w_bid * bid_fp


def _quota_of(timer: Timer) -> bytes:
    """A target's own and foreign fires count apart, so that strangers cannot use up its quota."""
    return timer.target + bytes([timer.is_foreign])

"""The bid that beats every rival in a block."""

from collections.abc import Iterable
from typing import NamedTuple

from blocktimer.fees.settlement import FIXED_POINT_BITS
from blocktimer.primitives.checks import MAX_AMOUNT
from blocktimer.rules.params import Params
from blocktimer.timers.record import Timer

# A rival's fairness weight is at most twice anyone else's.
MOST_WEIGHT_RATIO = 2


class WinningBid(NamedTuple):
    options: dict[str, int]
    tip_fp: int


def outbid_tips(tips: Iterable[int], lane_basefee: int) -> WinningBid | None:
    """In the auction. The maximum fee leaves the basefee as much room to rise as the default bid does."""
    tip = max((MOST_WEIGHT_RATIO * rival + 1 for rival in tips), default=0)
    options = {"max_priority_fee_per_cycle": tip, "max_fee_per_cycle": 2 * lane_basefee + tip}
    return WinningBid(options, tip << FIXED_POINT_BITS) if max(options.values()) <= MAX_AMOUNT else None


def outbid_scores(rivals: Iterable[Timer], height: int, params: Params) -> WinningBid | None:
    """Under aging, for a timer that is due at `height` and so has no age."""
    if not params.w_bid:
        return None
    scores = (
        params.w_age * (height - rival.height) + params.w_bid * (rival.ranked_bid_fp or rival.bid_fp)
        for rival in rivals
    )
    bid_fp = max((score // params.w_bid + 1 for score in scores), default=0)
    return WinningBid({"bid_fp": bid_fp}, bid_fp) if bid_fp <= MAX_AMOUNT else None

"""Who goes first when the lane is full. A policy orders and prices; it never moves money or runs a fire."""

from blocktimer.rules.params import PolicyName
from blocktimer.timers.policies.aging import Aging
from blocktimer.timers.policies.auction import Auction
from blocktimer.timers.policies.base import Offer, Policy, Rival, WinningBid
from blocktimer.timers.policies.fifo import Fifo

POLICY_TYPES: dict[PolicyName, type[Policy]] = {"fifo": Fifo, "aging": Aging, "auction": Auction}

__all__ = ["POLICY_TYPES", "Offer", "Policy", "Rival", "WinningBid"]

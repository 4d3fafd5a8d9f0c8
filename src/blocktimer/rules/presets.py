"""Named sets of parameters. A genesis may name one, so a released preset never changes."""

from collections.abc import Mapping

_PLACES = 4_096
"""Those of a window. An intake of this many is full only when a window would be."""

PUBLIC: Mapping[str, object] = {
    # A bid buys a place, as in the auction, but no basefee of the lane's own can run away from its users.
    "policy": "aging",
    "lane_accounting": "use",
    "backed_bids": True,
    "sweep_expired": True,
    "prices": "measured",
    "carry_order": "oldest_first",
    "cron_order": "most_overdue",
    # A quota that a few cheap timers can use up would deny the rest. Here the lane is the only one.
    "max_fires_per_block": _PLACES,
    "max_fires_per_target": _PLACES,
    "max_foreign_timers_per_target": 2**20,
    "max_watchers_per_prefix": 2**20,
    # New owners cost nothing, so any weight for them is a discount for whoever denies.
    "fairness_percent": 0,
    # Age is a tip that nobody pays, so it builds up slowly.
    "w_age": 10 << 96,
    "max_intake_per_block": _PLACES,
    "max_watch_hits_per_block": _PLACES,
    "gc_cycles_per_block": 1_000 * _PLACES,
    # Under a full lane, so that keeping it full gets dearer with each block.
    "target_cycles": 5_000_000,
    # With the lane, these make 24 million cycles: from half a second to a second of a node's time.
    "block_cycles": 8_000_000,
    "tx_cycles": 6_000_000,
    "block_cells": 8_000_000,
    "tx_cells": 2_000_000,
    "target_cells": 2_000_000,
    "booked_cycles_per_block": 2_200_000,
    "message_cycles_per_block": 2_000_000,
    "bid_cycles_per_block": 1_000_000,
    "cron_limit": 2,
    "cron_cycles_per_schedule": 500_000,
}

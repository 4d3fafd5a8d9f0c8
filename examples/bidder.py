"""An actor that is its own bidding agent: it tips nothing when it is due, and more for each block it waits.

blocktimer run examples/bidder.toml
"""

import pvm_host

TIP_PER_LATE_BLOCK = 400
MAX_TIP = 5_000


class Bidder:
    def init(self, due_height):
        pvm_host.schedule_timer_ex(int(due_height), b"", bid_agent=self.address)

    def get_gas_bid(self, context):
        """Runs read-only in each block in which the timer waits, so it is safe for anyone to call."""
        blocks_late = context.current_block_height - context.trigger_block_height
        tip = min(blocks_late * TIP_PER_LATE_BLOCK, MAX_TIP)
        return {"max_fee_per_cycle": context.basefee_lane_timer + tip, "tip_per_cycle": tip}

    def handle_timer(self, payload):
        pvm_host.emit_event("Settled")

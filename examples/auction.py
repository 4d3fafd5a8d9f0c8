"""An open auction that settles in the very block in which it closes, as it has booked that block.

blocktimer run examples/auction.toml
"""

import pvm_host


class Auction:
    leader = None
    best = 0

    def init(self, payload):
        """The height at which it closes. The deployer is the seller. If the block is sold out, this fails."""
        self.closes_at = int(payload)
        pvm_host.set_timer("_settle", height=self.closes_at, booked=True, gas_limit=100_000, cell_limit=1_000)

    def bid(self):
        """The coins sent are the bid. Whoever is outbid gets theirs back."""
        context = pvm_host.context()
        if context["block_height"] > self.closes_at:
            raise ValueError("the auction has closed")
        if context["value"] <= self.best:
            raise ValueError("bid more than the best so far")
        if self.leader:
            pvm_host.transfer_balance(self.leader, self.best)
        self.leader, self.best = context["sender"], context["value"]

    def winner(self):
        return self.leader if pvm_host.block_height() > self.closes_at else None

    def _settle(self):
        # The run is prepaid, so no coin has to stay behind for it.
        pvm_host.transfer_balance(self.deployer, pvm_host.balance())
        pvm_host.emit_event("Settled", self.leader or b"")

"""A run in which everything happens, with gaps between. As a script it prints its outcome."""

import sys

from blocktimer import Chain
from tests.support import Puppet, cron_script, do, lane_for

PARAMS = lane_for(2) | {
    "fairness_window_blocks": 20,
    "cycle_basefee": 50_000,
    "ring_blocks": 8,
    "epoch_blocks": 16,
}
LAST_HEIGHT = 200

UNORDERED = """
class Tally:
    def init(self):
        self.seen = {}
        pvm_host.schedule_timer(7)

    def handle_timer(self):
        for word in {"ash", "birch", "cedar", "elm", "fir"}:
            self.seen[word] = len(self.seen)
        pvm_host.schedule_timer(pvm_host.block_height() + 37)
"""


def start(chain):
    """Set everything up in block 1."""
    first, second = Puppet(chain), Puppet(chain)
    chain.deploy(UNORDERED)
    first.watch([[second.address, "k"]], do.send_message(second.address), expires_at=150)
    for height in (5, 20, 26, 90):
        first.schedule_many(3, height, max_priority_fee_per_cycle=6, bid_fp=1 << 96)
        second.schedule(height, do.set_state("k", bytes([height])), max_priority_fee_per_cycle=5)
    second.schedule(40, do.spin(), retries=1)
    second.schedule(60, expires_at=50)
    chain.governance.add_schedule("rates", 33, [(second.address, cron_script(do.set_state("k", b"cron")))])
    chain.governance.update_config(at_height=70, fairness_window_blocks=100, cell_basefee=30_000)
    return chain


def outcome(chain):
    chain.advance_to(LAST_HEIGHT)
    digests = [block.header.digest for block in map(chain.block, range(LAST_HEIGHT + 1)) if block]
    return chain.state_root, digests, chain.events(), chain.prices


if __name__ == "__main__":
    for policy in sys.argv[1:]:
        print(outcome(start(Chain(policy=policy, **PARAMS))))

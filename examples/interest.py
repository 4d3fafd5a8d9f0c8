"""A pool whose interest index grows on a cron schedule, which governance owns and nobody pays for.

blocktimer run examples/interest.toml
"""

import json

import pvm_host

CRON = (0xC0).to_bytes(20, "big")
ONE = 10**18


class Pool:
    def init(self, payload):
        self.index = ONE
        self.accrued_at = pvm_host.block_height()

    def accrue(self, payload):
        """{"rate_ppm": millionths a block}"""
        if pvm_host.context()["sender"] != CRON:
            raise PermissionError("only cron may accrue interest")
        # A schedule can run late, or get a new period, so count the blocks and not the runs.
        blocks = pvm_host.block_height() - self.accrued_at
        self.index += self.index * json.loads(payload)["rate_ppm"] * blocks // 1_000_000
        self.accrued_at += blocks

    def owed(self, principal):
        """What a debt from the pool's first block has grown to, rounded up."""
        return str(-(-int(principal) * self.index // ONE)).encode()

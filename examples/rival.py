"""Wants the lane in every block, at a fixed tip. It is the competition in bidder.toml."""

import json

import pvm_host


class Rival:
    def init(self, payload):
        """{"first": height, "last": height, "tip": units per cycle}"""
        terms = json.loads(payload)
        self.last, self.tip = terms["last"], terms["tip"]
        self._schedule(terms["first"])

    def handle_timer(self, payload):
        if pvm_host.block_height() < self.last:
            self._schedule(pvm_host.block_height() + 1)

    def _schedule(self, height):
        pvm_host.schedule_timer_ex(height, b"", max_priority_fee_per_cycle=self.tip)

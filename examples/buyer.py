"""Spends a fixed sum each weekday at 09:00 UTC, at the price that a feed gives.

blocktimer run examples/buyer.toml

A run that fails is rolled back and tried again. If every try fails, only that day is lost.
"""

import json

import pvm_host

HOUR_MS = 3_600_000


class Buyer:
    shares = 0

    def init(self, payload):
        """{"feed": address, "seller": address, "budget": units a day}"""
        terms = json.loads(payload)
        self.feed, self.seller = (bytes.fromhex(terms[key].removeprefix("0x")) for key in ("feed", "seller"))
        self.budget = terms["budget"]
        # After an outage of the chain itself, a day is better skipped than bought hours late.
        pvm_host.set_timer("_buy", cron="0 9 * * MON-FRI", grace_ms=HOUR_MS, retries=1, retry_after=30)

    def held(self):
        return b"%d" % self.shares

    # Only the actor's own timer can reach a handler that starts with _.
    def _buy(self):
        price = int(pvm_host.call_actor(self.feed, "price"))
        count = self.budget // price
        pvm_host.transfer_balance(self.seller, count * price)
        self.shares += count
        pvm_host.emit_event("Bought", b"%d" % count)

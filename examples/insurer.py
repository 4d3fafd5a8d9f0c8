"""Pays the holders of its policies in its own token, once the price of poller.py falls under their floor.

blocktimer run examples/poller.toml
"""

import json

import cbor2
import pvm_host

RESERVE = 1_000_000
# One fire may have to pay them all, so their number has to fit in its gas limit.
MAX_POLICIES = 20


class Insurer:
    def init(self, oracle):
        self.oracle = oracle
        self.policies = {}
        self.token = pvm_host.token_create("Cover", "COVER", 0, RESERVE, RESERVE)
        pvm_host.set_state_watch(self.address, [(oracle, b"price")], b"")

    def insure(self, payload):
        """{"holder": address, "floor": price, "payout": tokens}"""
        if pvm_host.context()["sender"] != self.deployer:
            raise PermissionError("only the deployer may write a policy")
        policy = json.loads(payload)
        holder = bytes.fromhex(policy["holder"].removeprefix("0x"))
        floor, payout = int(policy["floor"]), int(policy["payout"])
        # A policy that could not be paid would fail the fire, and with it all the others.
        if len(holder) != 20 or holder in self.policies or len(self.policies) >= MAX_POLICIES:
            raise ValueError(f"there is room for one policy an address, and {MAX_POLICIES} in all")
        promised = sum(owed for _, owed in self.policies.values())
        if not 0 < payout <= pvm_host.token_balance_of(self.token, self.address) - promised:
            raise ValueError("the reserve does not cover this payout")
        self.policies[holder] = [floor, payout]

    def handle_timer(self, payload):
        price = cbor2.loads(pvm_host.call_actor(self.oracle, "price"))
        for holder, (floor, payout) in list(self.policies.items()):
            if price < floor:
                del self.policies[holder]
                pvm_host.token_transfer(self.token, holder, payout)

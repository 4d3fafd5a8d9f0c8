"""A monthly subscription whose timers a sponsor pays for, on the official Cowboy SDK: pip install ".[cowboy]"

blocktimer run examples/membership.toml

The actor holds its members' credit and no coin of its own. The merchant sponsors it.
"""

import pvm_host
from cowboy_sdk import actor, codec, public, runtime, timer

# A run needs its worst case within the allowance, and these limits keep that to about 3 coins.
LIMITS = {"gas_limit": 300_000, "cell_limit": 1_000}


@actor
class Membership:
    @public
    def init(self, payload):
        """CBOR: {"price": units a month}. The deployer is the merchant."""
        self.storage["price"] = codec.decode(payload)["price"]

    @public
    def join(self, payload):
        """The coins sent are credit. It is charged on the first of each month, until it runs out."""
        member, merchant = runtime.get_sender(), pvm_host.actor_owner()
        plan = self.storage.get(_key(member)) or {
            "credit": 0,
            "timer": pvm_host.set_timer("renew", member, cron="0 0 1 * *", fee_payer=merchant, **LIMITS),
        }
        plan["credit"] += pvm_host.context()["value"]
        if plan["credit"] < self.storage["price"]:
            raise ValueError("send at least the price of one month")
        self.storage[_key(member)] = plan

    @public
    def leave(self, payload):
        if self.storage.get(_key(member := runtime.get_sender())) is None:
            raise ValueError("the sender is not a member")
        self._end(member)

    # Without @public, the SDK lets only the actor itself in, and so only its own timers.
    @timer
    def renew(self, member):
        plan, price = self.storage[_key(member)], self.storage["price"]
        if plan["credit"] < price:
            self._end(member)
            return
        self.storage[_key(member)] = {**plan, "credit": plan["credit"] - price}
        pvm_host.transfer_balance(pvm_host.actor_owner(), price)
        runtime.emit_event("Charged", member)

    def _end(self, member):
        plan = self.storage[_key(member)]
        del self.storage[_key(member)]
        pvm_host.cancel_timer(plan["timer"])
        pvm_host.transfer_balance(member, plan["credit"])
        runtime.emit_event("Ended", member)


def _key(member):
    return "member/" + member.hex()

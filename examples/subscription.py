"""A prepaid subscription, on the official Cowboy SDK: pip install ".[cowboy]"

blocktimer run examples/subscription.toml

What members pay stays in the actor and pays for its timers. The merchant withdraws the rest.
"""

import pvm_host
from cowboy_sdk import actor, codec, deferred, public, runtime, timer

GAS_LIMIT = 250_000
# A timer fires only if its payer can cover the worst case, so this much always stays behind.
RESERVE = 10_000_000_000


@actor
class Subscription:
    @public
    def init(self, payload):
        """CBOR: {"price": units, "period": blocks}. The deployer is the merchant."""
        terms = codec.decode(payload)
        if min(terms["price"], terms["period"]) < 1:
            raise ValueError("price and period must be 1 or more")
        self.storage["terms"] = {**terms, "merchant": runtime.get_sender()}
        self.storage["credit"] = 0

    @public
    @deferred
    def subscribe(self, payload):
        """The coins sent with the call are credit. A new member pays for the first period at once."""
        member = runtime.get_sender()
        plan = self.storage.get(_key(member)) or {"credit": 0, "timer": None}
        self._add_credit(plan, pvm_host.context()["value"])
        if plan["timer"] is not None:
            self.storage[_key(member)] = plan
        elif plan["credit"] >= self.storage["terms"]["price"]:
            self._charge(member, plan)
        else:
            raise ValueError("send at least the price of one period")

    @public
    @deferred
    def unsubscribe(self, payload):
        member = runtime.get_sender()
        plan = self.storage.get(_key(member))
        if plan is None:
            raise ValueError("the sender is not a member")
        runtime.cancel_timer(plan["timer"])
        self._end(member, plan)

    @public
    def is_member(self, member):
        # By what is paid for, as a timer can be late or dropped.
        plan = self.storage.get(_key(member))
        return plan is not None and runtime.get_block_height() <= plan["paid_until"]

    @public
    @deferred
    def withdraw(self, payload):
        merchant = self.storage["terms"]["merchant"]
        if runtime.get_sender() != merchant:
            raise PermissionError("only the merchant may withdraw")
        runtime.transfer_balance(merchant, max(0, pvm_host.balance() - self.storage["credit"] - RESERVE))

    # Without @public, the SDK lets only the actor itself in, and so only its own timers.
    @timer
    def renew(self, member):
        plan = self.storage[_key(member)]
        if plan["credit"] >= self.storage["terms"]["price"]:
            self._charge(member, plan)
        else:
            self._end(member, plan)

    def _charge(self, member, plan):
        terms = self.storage["terms"]
        self._add_credit(plan, -terms["price"])
        plan["paid_until"] = runtime.get_block_height() + terms["period"]
        plan["timer"] = runtime.schedule_after(terms["period"], "renew", member, gas_limit=GAS_LIMIT)
        self.storage[_key(member)] = plan
        runtime.emit_event("Charged", member)

    def _end(self, member, plan):
        del self.storage[_key(member)]
        runtime.transfer_balance(member, plan["credit"])
        self._add_credit(plan, -plan["credit"])
        runtime.emit_event("Ended", member)

    def _add_credit(self, plan, amount):
        plan["credit"] += amount
        self.storage["credit"] += amount


def _key(member):
    return "member/" + member.hex()

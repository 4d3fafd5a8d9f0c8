"""What the timer engine needs from the chain that embeds it."""

from typing import Protocol

from blocktimer.fees.meter import Meter
from blocktimer.primitives.address import Address
from blocktimer.primitives.execution import Outcome, Trigger
from blocktimer.timers.record import Timer


class Runner(Protocol):
    def is_actor(self, address: Address) -> bool: ...

    def fire(self, timer: Timer, payload: bytes, trigger: Trigger, meter: Meter) -> Outcome:
        """Run the timer's handler on its target, its owner as sender. The engine rolls back a failure."""

    def quote(self, agent: Address, owner: Address, context: bytes, meter: Meter) -> Outcome:
        """Call an agent's `get_gas_bid`, read-only."""

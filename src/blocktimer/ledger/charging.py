"""Paying for a host call at the price that `Host` declares."""

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.meter import Meter
from blocktimer.primitives.address import Address
from blocktimer.rules import refusals
from blocktimer.vm.actor.host import HOST_CALLS


class Charging:
    """The base of whatever answers host calls, for a running actor or for the sender of a transaction."""

    __slots__ = ("_actor", "_block", "_meter", "_read_only")

    def __init__(self, block: OpenBlock, actor: Address, meter: Meter, *, read_only: bool = False) -> None:
        self._block, self._actor, self._meter, self._read_only = block, actor, meter, read_only

    def _pay(self, call: str, cycles: int = 0, cells: int = 0) -> None:
        """Charge a call's declared price, and these on top."""
        _, price, writes = HOST_CALLS[call]
        if writes and self._read_only and call not in self._block.rules.dropped_by_queries:
            raise refusals.read_only()
        costs = self._block.rules.costs
        cycles += costs.of(call, getattr(costs, price) if price else 0)
        self._meter.charge(cycles + costs.of_bytes(cells) if cells else cycles, cells)

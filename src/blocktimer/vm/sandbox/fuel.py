"""Fuel is the guest's small change for the meter's cycles."""

from typing import Any

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.vm.sandbox import messages
from blocktimer.vm.sandbox.terms import Terms

_MOST_AT_ONCE = 1 << 62


class Tank:
    """The meter, and the part of a cycle that is left over. So only a frame's total is rounded, upwards."""

    __slots__ = ("_change", "_meter", "_rate", "_terms", "spent")

    def __init__(self, meter: Meter, terms: Terms) -> None:
        self._meter, self._terms, self._rate, self._change = meter, terms, terms.fuel_per_cycle, 0
        self.spent = 0

    @property
    def left(self) -> int:
        """As much as the guest's counter can hold."""
        fuel = self._meter.cycles_left * self._rate + self._change
        return fuel if fuel < _MOST_AT_ONCE else _MOST_AT_ONCE

    def spend(self, fuel: int) -> None:
        self.spent += fuel
        meter, owed = self._meter, self._change - fuel
        meter.cycles_left += owed // self._rate
        self._change = owed % self._rate
        if meter.cycles_left < 0:
            raise OutOfGas

    def parse(self, message: bytes) -> list[Any]:
        """Reads no more than it can pay for. A message that cannot be read pays for an item in each byte."""
        price = self._terms.item_fuel
        try:
            items, count = messages.parse(message, self.left // price)
        except messages.TooManyItems:
            self._meter.cycles_left = -1
            raise OutOfGas from None
        except messages.BadMessage:
            self.spend(len(message) * price)
            raise
        self.spend(count * price)
        return items

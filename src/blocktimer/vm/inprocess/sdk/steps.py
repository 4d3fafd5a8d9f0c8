"""The SDK's own work, counted in steps that are each about one turn of a loop.

A frame starts with free steps, and earns more for the cycles that it pays. So ordinary use costs
nothing, and a runaway ends as out of gas.
"""

import sys

from blocktimer.vm.inprocess.frame import MeteredFrame

UNLIMITED = sys.maxsize
_STEPS_FOR_A_CYCLE = 2


class Steps:
    __slots__ = ("_cycles_left", "frame", "steps_left")

    def __init__(self) -> None:
        self.start(None, UNLIMITED)

    def start(self, frame: MeteredFrame | None, steps: int, *, earning: bool = True) -> None:
        """There is no frame while the SDK's modules load, which nobody may pay for."""
        self.frame, self.steps_left = frame, steps
        self._cycles_left = frame.meter.cycles_left if frame is not None and earning else None

    @property
    def is_earning(self) -> bool:
        return self._cycles_left is not None

    def balance(self) -> int:
        """The steps that are left, with those earned so far."""
        if self.frame is None or self._cycles_left is None:
            return self.steps_left
        return self.steps_left + _STEPS_FOR_A_CYCLE * max(0, self._cycles_left - self.frame.meter.cycles_left)

    def disregard(self, cycles: int) -> None:
        """For a callee's cycles, which have earned it steps already."""
        if self._cycles_left is not None:
            self._cycles_left -= cycles

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            self.settle()

    def settle(self) -> None:
        balance = self.balance()
        if balance < 0 and self.frame is not None:
            self.frame.meter.charge(-balance * self.frame.rules.costs.sdk_steps.cycles_each)
        self.start(self.frame, max(0, balance), earning=self.is_earning)

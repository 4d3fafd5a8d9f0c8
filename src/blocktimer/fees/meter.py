"""The two meters of an execution: cycles for computing, cells for bytes."""

from collections.abc import Callable

from blocktimer.primitives.errors import Failure
from blocktimer.rules import refusals

Charge = Callable[[int], None]
"""Pays cycles for work whose size shows only as it is done."""


def free(cycles: int) -> None:
    """For work that nobody pays for, as it is outside a block."""


class OutOfGas(BaseException):
    """A meter ran out. Not an `Exception`, so that an actor's `except Exception` misses it."""


class Meter:
    """Counts down. A negative count is the latch: once spent, every later charge raises again."""

    __slots__ = ("cell_limit", "cells_left", "cycle_limit", "cycles_left", "cycles_when_cells_ran_out")

    def __init__(self, cycle_limit: int, cell_limit: int) -> None:
        self.cycle_limit = self.cycles_left = cycle_limit
        self.cell_limit = self.cells_left = cell_limit
        self.cycles_when_cells_ran_out: int | None = None

    def charge(self, cycles: int, cells: int = 0) -> None:
        self.cycles_left -= cycles
        if self.cycles_left < 0:
            raise OutOfGas
        self.cells_left -= cells
        if self.cells_left < 0:
            # Metered code tests only the cycle count, so that one has to latch as well.
            self.cycles_when_cells_ran_out = self.cycle_limit - self.cycles_left
            self.cycles_left = -1
            raise OutOfGas

    @property
    def exhausted(self) -> bool:
        return self.cycles_left < 0

    @property
    def cycles_used(self) -> int:
        if self.cycles_left >= 0:
            return self.cycle_limit - self.cycles_left
        return self.cycle_limit if self.cycles_when_cells_ran_out is None else self.cycles_when_cells_ran_out

    @property
    def cells_used(self) -> int:
        return self.cell_limit - self.cells_left if self.cells_left >= 0 else self.cell_limit

    def failure(self, traceback: str = "") -> Failure:
        """Describe an exhausted meter."""
        if self.cells_left < 0:
            return refusals.out_of_cells(self.cell_limit, traceback)
        return refusals.out_of_gas(self.cycle_limit, traceback)

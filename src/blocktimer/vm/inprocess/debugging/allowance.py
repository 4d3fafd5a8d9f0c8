"""Running an actor's code for a person who looks on, so that the showing spends what the real run will."""

from collections.abc import Iterator
from contextlib import contextmanager

from blocktimer.vm.inprocess import costs, sdk
from blocktimer.vm.inprocess.frame import running


@contextmanager
def unbilled(cycles: int) -> Iterator[None]:
    """Lend the running frame this many cycles, and then put its meters back."""
    frame, meter = running.frame, running.frame.meter
    before = meter.cycles_left, meter.cells_left, meter.cycles_when_cells_ran_out
    limits = frame.depth_left, frame.unpaid
    with sdk.steps_set_aside():
        meter.cycles_left, frame.depth_left, frame.unpaid = cycles, costs.MAX_FUNCTION_DEPTH, 0
        try:
            yield
        finally:
            meter.cycles_left, meter.cells_left, meter.cycles_when_cells_ran_out = before
            frame.depth_left, frame.unpaid = limits
    if frame.fault is not None:
        meter.cycles_left = -1

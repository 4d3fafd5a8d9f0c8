"""The seam between the engine and a policy. One instance serves one block."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from msgspec import Struct

from blocktimer.fees.block import OpenBlock
from blocktimer.primitives.address import Address
from blocktimer.timers.fairness import FireTally
from blocktimer.timers.lane import load_lane
from blocktimer.timers.record import Timer
from blocktimer.timers.report import Verdict
from blocktimer.timers.runner import Runner


class Offer(Struct, frozen=True, gc=False):
    timer: Timer
    tip_fp: int = 0
    """The tip per cycle, in Q32.96."""
    max_fee_per_cycle: int | None = None


class Policy(ABC):
    can_recall_dispatched: ClassVar[bool] = True
    """Whether a cancel still stops a fire that has been dispatched."""

    def __init__(self, block: OpenBlock, runner: Runner, tally: FireTally) -> None:
        self.block, self.runner, self.tally = block, runner, tally
        self.lane = load_lane(block.state)
        self.first_live_height = self.lane.dead_after(block.height - 1, block.params) + 1

    @abstractmethod
    def offers(self) -> Iterator[Offer]:
        """The due timers, in order. The engine judges each one before it asks for the next."""

    def entry_key(self, timer: Timer) -> bytes:
        """The index entry that a timer gets as soon as it has a due height, if any."""
        return b""

    def objection(self, offer: Offer) -> Verdict | None:
        """Why a funded, unexpired timer must wait even if the lane has room."""
        return None

    def note_dispatch(self, timer: Timer) -> None:  # noqa: B027 (optional hook)
        """Learn that the engine took an offer."""

    def targets_at_quota(self) -> list[tuple[Address, bool]]:
        """(target, whether for foreign timers) of those that may have no more fires in this block."""
        return []

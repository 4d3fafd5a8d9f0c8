"""The time of each block of a run. A dev chain keeps its beat, so that is known before anything runs."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable
from typing import Self

from blocktimer.files.times import Span, Time, When
from blocktimer.ledger.machine import LAST_HEIGHT, Ledger
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.times import format_time


class Clock:
    def __init__(self, start_ms: int, block_time_ms: int) -> None:
        self.start_ms, self.block_time_ms = start_ms, block_time_ms
        # From each of these heights on, blocks come so much later than the beat.
        self._heights, self._delays_ms = [0], [0]

    @classmethod
    def of(cls, ledger: Ledger) -> Self:
        """It is right from the last sealed block on."""
        beat, height = ledger.identity.block_time_ms, ledger.height
        clock = cls(ledger.time_ms - height * beat, beat)
        clock._delay(height + 1, ledger.time_at(height + 1) - clock.time_at(height + 1))
        return clock

    def add_warps(self, warps: Iterable[tuple[When, int]]) -> None:
        """In the order of their blocks, as a warp moves the block that a later date falls in."""
        by_height: deque[tuple[When, int]] = deque()
        by_time: deque[tuple[When, int]] = deque()
        for at, span_ms in sorted((self._dated(at), span_ms) for at, span_ms in warps):
            (by_time if isinstance(at, Time) else by_height).append((at, span_ms))
        while queues := [queue for queue in (by_height, by_time) if queue]:
            at, span_ms = min(queues, key=lambda queue: self.height_of(queue[0][0])).popleft()
            self._delay(self.height_of(at), span_ms)

    def time_at(self, height: int) -> int:
        delay_ms = self._delays_ms[bisect_right(self._heights, height) - 1]
        return self.start_ms + height * self.block_time_ms + delay_ms

    def height_at(self, time_ms: int) -> int:
        """The first block whose time has reached this."""
        return bisect_left(range(LAST_HEIGHT), time_ms, lo=1, key=self.time_at)

    def height_of(self, when: When, what: str = "at") -> int:
        """The block that a height, a date or a span from the start stands for."""
        if not isinstance(when := self._dated(when), Time):
            return whole_number(int(when), what, least=1, most=LAST_HEIGHT)
        if when < self.start_ms:
            raise InvalidInput(
                f"{what} is {format_time(when)}, before the chain starts at {format_time(self.start_ms)}; "
                "give a later date, or an earlier start"
            )
        return self.height_at(when)

    def keeps_to(self, unit_ms: int) -> bool:
        """Whether every block's time is a whole number of these."""
        return not any(part % unit_ms for part in (self.start_ms, self.block_time_ms, *self._delays_ms))

    def _dated(self, when: When) -> When:
        return Time(self.start_ms + when) if isinstance(when, Span) else when

    def _delay(self, height: int, span_ms: int) -> None:
        self._heights.append(height)
        self._delays_ms.append(self._delays_ms[-1] + span_ms)

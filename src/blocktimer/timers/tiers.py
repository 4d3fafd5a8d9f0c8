"""What is due next: three tiers over the calendar's occupied heights.

The ring covers the coming blocks, epochs cover the range behind it, and the overflow tier is the
ordered range in the store. Promotion moves a height, never its timers. Ring and epochs are derived
hints: they may name a height that has emptied, but never miss one, and are rebuilt after `forget`.
"""

from heapq import heappop, heappush

from blocktimer.primitives.checks import MAX_HEIGHT
from blocktimer.rules.params import Params
from blocktimer.state import State
from blocktimer.timers import calendar


class Tiers:
    def __init__(self, state: State) -> None:
        self._state = state
        self.forget()

    def forget(self) -> None:
        self._sizes = (1, 1)
        self._base = 0
        self._horizon = 0  # Heights from here on are known only to the store.
        self._ring = 0  # Bit n stands for height `_base + 1 + n`.
        self._epochs: dict[int, list[int]] = {}

    def note(self, height: int) -> None:
        """Learn that a height has become occupied."""
        ring_blocks, epoch_blocks = self._sizes
        if not self._base < height < self._horizon:
            return
        if height <= self._base + ring_blocks:
            self._ring |= 1 << height - self._base - 1
        else:
            heappush(self._epochs.setdefault(height // epoch_blocks, []), height)

    def next_after(self, height: int, params: Params) -> int | None:
        """The first occupied height after `height`."""
        self._slide(height, (params.ring_blocks, params.epoch_blocks))
        while self._ring:
            lowest_bit = self._ring & -self._ring
            if self._is_occupied(due := self._base + lowest_bit.bit_length()):
                return due
            self._ring ^= lowest_bit
        for _, heights in sorted(self._epochs.items()):
            while heights:
                if self._is_occupied(heights[0]):
                    return heights[0]
                heappop(heights)
        return next((due for due, _ in calendar.loads(self._state, self._horizon, MAX_HEIGHT)), None)

    def _is_occupied(self, height: int) -> bool:
        return calendar.is_occupied(self._state, height)

    def _slide(self, height: int, sizes: tuple[int, int]) -> None:
        if sizes != self._sizes or not self._base <= height < self._horizon:
            self.forget()
            self._sizes, self._base, self._horizon = sizes, height, height + 1
        ring_blocks, epoch_blocks = sizes
        self._ring >>= height - self._base
        self._base = height
        ring_end = height + ring_blocks
        for epoch in [epoch for epoch in self._epochs if epoch <= ring_end // epoch_blocks]:
            heights = self._epochs[epoch]
            while heights and heights[0] <= ring_end:
                self.note(heappop(heights))
            if not heights:
                del self._epochs[epoch]
        known, self._horizon = self._horizon, (ring_end // epoch_blocks + 2) * epoch_blocks
        if known < self._horizon:
            for due, _ in calendar.loads(self._state, known, self._horizon - 1):
                self.note(due)

"""Whether a node is fit to serve. The answer comes from notes, so it waits for nothing."""

from collections.abc import Callable
from time import monotonic, time
from typing import Literal, NamedTuple

Status = Literal["ok", "starting", "catching_up", "stalled", "consensus_unreachable", "stopping", "failed"]

SILENCE_SECONDS = 10
"""How long CometBFT may leave the node's questions unanswered."""


class Finding(NamedTuple):
    status: Status
    cause: str | None = None


def stall_seconds(block_seconds: float) -> float:
    """Room for a few blocks, and for rounds of consensus that a missing proposer wastes."""
    return 10 + 5 * block_seconds


class Vitals:
    """Those of a node that makes its own blocks."""

    def __init__(self, stall_after: float | None = None, clock: Callable[[], float] = monotonic) -> None:
        """With no `stall_after`, blocks come on demand, and may stay away for ever."""
        self._stall_after, self._clock = stall_after, clock
        self._moved_at = clock()

    @property
    def stall_after(self) -> float | None:
        return self._stall_after

    @property
    def block_age(self) -> float:
        """Seconds since the last block, or since the node got its chain."""
        return self._clock() - self._moved_at

    def note_chain(self, block_time_ms: int) -> None:
        self._moved_at = self._clock()

    def note_block(self, time_ms: int) -> None:
        self._moved_at = self._clock()

    def without_chain(self) -> Finding:
        return Finding("starting", "the node has no chain yet")

    def with_chain(self) -> Finding:
        return self._stall("check the node's disk and load") or Finding("ok")

    def _stall(self, remedy: str) -> Finding | None:
        if self.stall_after is not None and (age := self.block_age) > self.stall_after:
            return Finding("stalled", f"no block has come for {age:,.0f} seconds; {remedy}")
        return None


class ReplicaVitals(Vitals):
    """Those of a node that follows CometBFT. With no `stall_after`, it goes by the genesis's block time."""

    def __init__(self, stall_after: float | None = None, clock: Callable[[], float] = monotonic) -> None:
        super().__init__(stall_after, clock)
        self._usual_stall_after = stall_seconds(0)
        self._answered_at: float | None = None
        self._is_syncing = False
        self._lag: float | None = None
        """How old the last block was when it came. None before the first."""

    @property
    def stall_after(self) -> float:
        return self._stall_after or self._usual_stall_after

    def note_chain(self, block_time_ms: int) -> None:
        super().note_chain(block_time_ms)
        self._usual_stall_after, self._lag = stall_seconds(block_time_ms / 1_000), None

    def note_block(self, time_ms: int) -> None:
        super().note_block(time_ms)
        self._lag = time() - time_ms / 1_000

    def note_answer(self, *, is_syncing: bool) -> None:
        self._is_syncing, self._answered_at = is_syncing, self._clock()

    def without_chain(self) -> Finding:
        awaited = "CometBFT to send a genesis or a snapshot" if self._answers() else "CometBFT to start"
        return Finding("starting", f"the node has no chain yet, and waits for {awaited}")

    def with_chain(self) -> Finding:
        lag, stall = (
            self._lag,
            self._stall(
                "check this node's peers, and that validators with over two thirds of the power are up"
            ),
        )
        # CometBFT has no RPC while it replays its own blocks, and admits to catching up only at its start.
        if not stall and lag is not None and lag > self.stall_after:
            cause = f"the blocks that come are {lag:,.0f} seconds old; wait, or check this machine's clock"
            return Finding("catching_up", cause)
        if not self._answers():
            cause = "CometBFT's RPC does not answer; check that it runs, and that --rpc names it"
            return Finding("consensus_unreachable", cause)
        if self._is_syncing:
            return Finding("catching_up", "CometBFT is looking for peers, or fetching blocks from them")
        if not stall and lag is None:
            return Finding("starting", "the node waits for its first block since it started")
        return stall or Finding("ok")

    def _answers(self) -> bool:
        return self._answered_at is not None and self._clock() - self._answered_at <= SILENCE_SECONDS

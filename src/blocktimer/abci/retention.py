"""Which of its blocks CometBFT may delete. What is not known to be needless is kept."""

from bisect import bisect_left

from blocktimer.abci.rpc import CometRpc, ConsensusParams
from blocktimer.abci.snapshots import Snapshots

MAX_PRUNED_AT_ONCE = 1_000
"""Consensus stands still while CometBFT deletes."""


class Retention:
    def __init__(self, keep_blocks: int | None, snapshots: Snapshots) -> None:
        self._keep_blocks, self._snapshots = keep_blocks, snapshots
        self._needed_from = 0
        """Neither evidence nor a snapshot can need a block below this."""

    def retain_height(self, height: int) -> int:
        """The answer to the Commit of this block. 0 keeps everything."""
        if self._keep_blocks is None:
            return 0
        return max(0, min(self._needed_from, height - self._keep_blocks + 1))

    def update(self, rpc: CometRpc, params: ConsensusParams) -> None:
        """Only CometBFT has the time of every block, also of those from before a restart."""
        if self._keep_blocks is None or not (stored := rpc.stored_heights()):
            return
        end = min(stored[-1] - params.evidence_blocks, stored[0] + MAX_PRUNED_AT_ONCE)
        # A node that joins from a snapshot checks it against that block, and then fetches the later ones.
        if (snapshot := self._snapshots.oldest_height()) is not None:
            end = min(end, snapshot)
        if old := range(max(stored[0], self._needed_from), end):
            # Evidence expires only when it is too old both in blocks and in time.
            now = rpc.time_of(stored[-1])
            expired = bisect_left(
                old, True, key=lambda height: now - rpc.time_of(height) <= params.evidence_age
            )
            self._needed_from = old.start + expired

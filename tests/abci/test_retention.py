from datetime import UTC, datetime, timedelta

import pytest

from blocktimer.abci.retention import Retention
from blocktimer.abci.rpc import ConsensusParams
from blocktimer.abci.snapshots import Snapshots


class BlockStore:
    """A block each second."""

    def __init__(self, first, last):
        self.heights = range(first, last + 1)

    def stored_heights(self):
        return self.heights

    def time_of(self, height):
        assert height in self.heights
        return datetime.fromtimestamp(height, UTC)


@pytest.mark.parametrize(
    ("keep_blocks", "evidence_blocks", "evidence_seconds", "snapshots", "first_kept"),
    [
        (100, 10, 10, [], 401),
        (1, 100, 10, [], 400),
        (1, 10, 100, [], 400),
        (1, 10, 10, [300, 400], 300),
        (1, 10, 9_999, [], 1),
        (1, 9_999, 10, [], 0),
        (9_999, 10, 10, [], 0),
        (None, 10, 10, [], 0),
    ],
)
def test_whatever_reaches_back_furthest_decides(
    tmp_path, keep_blocks, evidence_blocks, evidence_seconds, snapshots, first_kept
):
    for height in snapshots:
        (tmp_path / f"{height}.jsonl").touch()
    retention = Retention(keep_blocks, Snapshots(tmp_path))
    assert retention.retain_height(500) == 0
    retention.update(
        BlockStore(1, 500), ConsensusParams(None, evidence_blocks, timedelta(seconds=evidence_seconds))
    )
    assert retention.retain_height(500) == first_kept


def test_a_long_history_goes_in_steps_that_wait_for_cometbft(tmp_path):
    retention, steps = Retention(1, Snapshots(tmp_path)), []
    for first in (1, 1, 1_001):
        retention.update(BlockStore(first, 10**6), ConsensusParams(None, 10, timedelta(seconds=10)))
        steps.append(retention.retain_height(10**6))
    assert steps == [1_001, 1_001, 2_001]

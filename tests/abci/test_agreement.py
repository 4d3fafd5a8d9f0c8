"""Nodes come to a block by different roads, and none of them may leave a trace."""

import json
from random import Random

import pytest
from msgspec.structs import replace

from blocktimer.ledger import transactions as tx
from blocktimer.rules.params import POLICIES
from tests.abci.support import BOB, COUNTER, GENESIS, TICKS, signed, timeout

TIGHT_LANE = {"lane_cycles": 22_000, "max_cycles_per_fire": 22_000, "max_fires_per_target": 3}


def restore(joiner, source):
    snapshot = source.ask("list_snapshots").snapshots[0]
    joiner.ask("offer_snapshot", snapshot=snapshot, app_hash=source.ledger.head.header.digest)
    chunk = source.ask("load_snapshot_chunk", height=snapshot.height, format=1, chunk=0).chunk
    joiner.ask("apply_snapshot_chunk", index=0, chunk=chunk)
    return joiner


@pytest.mark.parametrize(
    ("policy", "later_policy"), list(zip(POLICIES, [*POLICIES[1:], POLICIES[0]], strict=True))
)
def test_a_voter_a_replayer_and_joiners_agree_through_a_backlog_and_a_change_of_policy(
    new_replica, policy, later_policy
):
    genesis = replace(GENESIS, params={**GENESIS.params, **TIGHT_LANE, "policy": policy}, schedules=[TICKS])
    voter, followers, random = new_replica(snapshot_interval=7), [new_replica()], Random(1)
    assert voter.init(genesis) == followers[0].init(genesis)
    change = tx.UpdateConfig(json.dumps({"policy": later_policy}), at_height=18)
    offered, nonce = [signed(tx.Call(COUNTER, "start"), 0, BOB), signed(change, 0)], 1
    for height in range(1, 31):
        for _ in range(random.randrange(12)):
            offered.append(timeout(nonce, height + random.randrange(1, 5)))
            nonce += 1
        decided, lost_round = voter.prepare(offered), voter.prepare(offered[: len(offered) // 2])
        assert decided[:-1] == offered
        assert voter.accepts(lost_round)
        assert not voter.accepts([*decided[:-1], decided[-1] + b"!"])
        if height % 2:
            assert voter.accepts(decided)
        finalized, offered = voter.finalize(decided), []
        voter.ask("commit")
        for follower in followers:
            assert follower.finalize(decided) == finalized
            follower.ask("commit")
        if height % 7 == 0:
            voter.snapshots.wait()
            followers.append(restore(new_replica(), voter))
            followers[0].restart()
    backlogs = [block.summary.lane.backlog for block in voter.ledger.history.blocks(7)]
    assert min(backlogs) > 0
    assert voter.ledger.params.policy == later_policy

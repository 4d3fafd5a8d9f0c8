"""Snapshots, rollback, pruning and data folders, and the calendar through all of them."""

import subprocess
import sys

import pytest

from blocktimer import Chain, InvalidInput, InvalidProof, StorageError
from tests.support import Puppet, do, fired, heights

# Both sides of the ring's end and of two epochs, and the overflow tier.
SPREAD = [2, 256, 257, 258, 3_599, 3_600, 3_601, 7_199, 7_200, 7_201, 50_000, 2_000_000]


@pytest.fixture
def chain():
    return Chain()


@pytest.mark.parametrize(
    "sizes", [{}, {"ring_blocks": 1, "epoch_blocks": 1}, {"ring_blocks": 4_000, "epoch_blocks": 7}]
)
def test_timers_in_every_tier_fire_at_their_height(sizes):
    puppet = Puppet(chain := Chain(**sizes))
    puppet.run(*map(do.schedule_timer, SPREAD[::2]))
    chain.advance(100)
    puppet.run(*map(do.schedule_timer, SPREAD[1::2]))
    chain.advance(10**7)
    assert heights(chain, "TimerFired") == SPREAD


def test_the_calendar_is_right_after_revert_rollback_and_reopening(tmp_path):
    with Chain.open(tmp_path) as chain:
        puppet = Puppet(chain)
        timers = puppet.run(*map(do.schedule_timer, SPREAD))
        chain.advance()
        mark = chain.snapshot()
        for go_back in (lambda: chain.revert(mark), lambda: chain.rollback(chain.height - 1)):
            puppet.run(*map(do.cancel_timer, timers), do.schedule_timer(9), do.schedule_timer(5_000))
            chain.advance(300)
            go_back()
        chain.advance_to(3_600)
    with Chain.open(tmp_path) as chain:
        chain.advance(10**7)
        assert fired(chain) == timers
        assert heights(chain, "TimerFired") == SPREAD


def test_a_snapshot_holds_the_open_block_and_can_be_used_again(chain, puppet):
    timer = puppet.schedule(5_000)
    mark = chain.snapshot()
    for _ in range(2):
        puppet.schedule(9)
        chain.advance(10_000)
        chain.revert(mark)
        assert (chain.height, [live.id for live in chain.timers()], fired(chain)) == (0, [timer], [])


def test_a_snapshot_of_another_chain_or_an_abandoned_branch_is_refused(chain, puppet):
    chain.advance()
    puppet.schedule(9)
    chain.advance()
    mark = chain.snapshot()
    chain.rollback()
    chain.advance(5)
    for stale in (mark, Chain().snapshot()):
        with pytest.raises(InvalidInput, match="snapshot"):
            chain.revert(stale)


def test_the_last_1000_blocks_can_be_rolled_back(chain, puppet):
    timer = puppet.schedule(600)
    chain.advance(500)
    root = chain.state_root
    chain.advance(1_000)
    with pytest.raises(InvalidInput, match="1,000"):
        chain.rollback(1_001)
    chain.rollback(1_000)
    assert (chain.height, chain.state_root, fired(chain), chain.timer(timer).height) == (500, root, [], 600)


def test_a_fork_and_its_source_go_their_own_ways(chain, puppet):
    timer = puppet.schedule(5)
    fork = chain.fork()
    puppet.run(do.cancel_timer(timer))
    fork.advance(9), chain.advance(9)
    assert (fired(fork), fired(chain)) == ([timer], [])


def test_pruning_forgets_history_and_leaves_the_state():
    full, pruned = Chain(), Chain(keep_blocks=10)
    for chain in (full, pruned):
        Puppet(chain).run(*map(do.schedule_timer, range(2, 40)))
        chain.advance(30)
    assert (pruned.state_root, heights(pruned, "TimerFired")) == (full.state_root, [*range(21, 31)])
    assert (pruned.verify().start, pruned.verify().start_height) == ("pruned history", 20)
    with pytest.raises(InvalidInput, match="pruned"):
        pruned.rollback(11)
    pruned.rollback(10), full.rollback(10)
    assert pruned.state_root == full.state_root


def test_a_proof_shows_a_timer_pending_and_then_gone(chain, puppet):
    timer = puppet.schedule(3)
    chain.advance()
    pending, root = chain.prove(timer), chain.state_root
    chain.advance(2)
    assert (pending.verify(root), chain.prove(timer).verify(chain.state_root)) == (True, False)
    with pytest.raises(InvalidProof):
        pending.verify(chain.state_root)


def test_closing_seals_the_open_block_and_parameters_cannot_change_quietly(tmp_path):
    with Chain.open(tmp_path, policy="aging") as chain:
        timer = Puppet(chain).schedule(9)
    with pytest.raises(InvalidInput, match="policy"):
        Chain.open(tmp_path, policy="fifo")
    with Chain.open(tmp_path, policy="aging") as chain:
        assert (chain.height, chain.timer(timer).height) == (1, 9)


def test_a_second_writer_is_refused_and_a_reader_is_not(tmp_path):
    def other_process(**options):
        code = f"import blocktimer; print(blocktimer.Chain.open({str(tmp_path)!r}, **{options}).height)"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    with Chain.open(tmp_path) as chain:
        chain.advance(7)
        with pytest.raises(StorageError):
            Chain.open(tmp_path)
        assert "StorageError" in other_process().stderr
        assert other_process(readonly=True).stdout == "7\n"


@pytest.mark.parametrize("keep_blocks", [None, 10])
def test_a_revert_gives_back_the_history_that_the_chain_had(keep_blocks):
    chain = Chain(keep_blocks=keep_blocks)
    timer = Puppet(chain).schedule(95)
    chain.advance(100)
    mark = chain.snapshot()
    chain.advance(5_000)
    chain.revert(mark)
    assert fired(chain) == [timer]
    chain.rollback(10)
    assert chain.timer(timer).height == 95

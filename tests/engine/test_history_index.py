"""The index of history gives the same answers before, during and after a filing."""

import pytest

from blocktimer import Chain
from blocktimer.ledger import history_index
from blocktimer.ledger.history_index import BLOCKS_FILED_TOGETHER
from blocktimer.primitives.events import TimerEvent
from blocktimer.state import Table
from tests.support import Puppet


def assert_index_agrees_with_blocks(chain, actor, timers):
    history = chain._ledger.history
    events = [event for block in history.blocks() for event in block.body.events()]
    events = [event for event in events if isinstance(event, TimerEvent)]
    mentions = sorted({event.height for event in events})
    assert list(history.heights_of_actor(actor)) == mentions
    assert list(history.heights_of_actor(actor, reverse=True)) == mentions[::-1]
    assert list(history.timer_ids(b"")) == sorted({event.timer_id for event in events})
    for timer in timers:
        assert list(history.heights_of_timer(timer)) == [e.height for e in events if e.timer_id == timer]


@pytest.mark.parametrize("keep_blocks", [None, 5, BLOCKS_FILED_TOGETHER, BLOCKS_FILED_TOGETHER + 5])
def test_every_block_is_found_through_filing_pruning_and_rollback(tmp_path, keep_blocks):
    with Chain.open(tmp_path, keep_blocks=keep_blocks) as chain:
        puppet, timers = Puppet(chain), []
        for step in range(4 * BLOCKS_FILED_TOGETHER):
            timers.append(puppet.schedule(chain.height + 4))
            chain.advance()
            if step % 11 == 10:
                chain.rollback(3)
            assert_index_agrees_with_blocks(chain, puppet.address, timers)


@pytest.mark.parametrize(("timers_per_block", "most_waiting"), [(1, BLOCKS_FILED_TOGETHER), (30, 4)])
def test_large_blocks_are_filed_sooner(monkeypatch, timers_per_block, most_waiting):
    monkeypatch.setattr(history_index, "_EVENTS_PER_EXTRA_BLOCK", 10)
    puppet, waiting = Puppet(chain := Chain()), []
    for _ in range(2 * BLOCKS_FILED_TOGETHER):
        puppet.schedule_many(timers_per_block, 1_000)
        chain.advance()
        waiting.append(len(list(chain._ledger.state.store.scan(Table.HISTORY, b"I", b"J"))))
    assert max(waiting) == most_waiting

"""`sweep_expired`: a timer goes as soon as it has expired, due or not."""

import pytest

from blocktimer import Chain
from tests.support import Puppet, assert_all_ended, do, heights, open_script, refused, story


@pytest.fixture
def chain(policy):
    return Chain(policy=policy, sweep_expired=True, max_foreign_timers_per_target=1)


def test_a_timer_for_a_height_that_is_really_a_time_frees_its_places_when_it_expires(chain, puppet):
    mistaken = chain.set_timeout(puppet.address, 1_800_000_000, open_script(), expires_at=10)
    chain.advance(10)
    with refused(chain, "ERR_QUOTA_EXCEEDED"):
        chain.set_timeout(puppet.address, 20, open_script())
    chain.advance()
    assert story(chain, mistaken) == [("TimerExpired", 11)]
    chain.set_timeout(puppet.address, 20, open_script())
    chain.advance(20)
    assert_all_ended(chain)


def test_an_expired_timer_takes_no_place_in_the_window(chain, puppet):
    puppet.schedule_many(5, 5, expires_at=4)
    last_moment = puppet.schedule(5, expires_at=5)
    chain.advance(5)
    assert chain.block(5).manifest == [last_moment]
    assert heights(chain, "TimerFired") == [5]
    assert_all_ended(chain)


def test_extending_or_planning_a_timer_moves_its_end(chain, puppet):
    extended, planned = puppet.schedule(20, expires_at=4), puppet.schedule(20, expires_at=4)
    puppet.run(do.extend_timer(extended, 8), do.update_timer(planned, every=10, times=1))
    chain.advance(30)
    assert (heights(chain, "TimerExpired", extended), len(heights(chain, "TimerFired", planned))) == ([9], 1)
    assert_all_ended(chain)


def test_a_paused_timer_and_a_waiting_retry_expire_too(chain, puppet):
    paused = puppet.schedule(20, expires_at=6)
    puppet.run(do.pause_timer(paused))
    puppet.schedule(5, do.fail(), retries=1, retry_after=50, expires_at=8)
    chain.advance(100)
    assert heights(chain, "TimerExpired") == [7, 9]
    assert_all_ended(chain)


def test_the_sweep_keeps_to_the_removal_budget(policy):
    chain = Chain(policy=policy, sweep_expired=True, gc_cycles_per_block=2_000)
    Puppet(chain).schedule_many(5, 100, expires_at=4)
    chain.advance(10)
    assert heights(chain, "TimerExpired") == [5, 5, 6, 6, 7]

"""Pausing and resuming, by the owner and by the chain."""

import pytest

from blocktimer import COIN, Chain
from tests.support import TICKER, Puppet, assert_all_ended, do, heights, refused, script, slots_run, story


def test_only_the_owner_pauses_and_undoes_that(chain):
    timer, stranger = chain.set_timer(chain.deploy(TICKER), "tick", every=5), chain.account("stranger")
    with refused(chain, "ERR_UNAUTHORIZED", "cannot pause"):
        chain.pause_timer(timer, sender=stranger)
    assert [chain.pause_timer(timer) for _ in range(2)] == [True, False]
    assert (chain.timer(timer).status, chain.next_runs(timer, 3)) == ("paused", [])
    with refused(chain, "ERR_UNAUTHORIZED", "cannot resume"):
        chain.resume_timer(timer, sender=stranger)
    assert [chain.resume_timer(timer) for _ in range(2)] == [True, False]
    assert chain.next_runs(timer, 2) == [6, 11]
    with refused(chain, "ERR_TIMER_NOT_FOUND"):
        chain.pause_timer(bytes(32))


def test_failed_runs_in_a_row_pause_it_and_a_good_one_starts_the_count_again(chain):
    timer = chain.set_timer(ticker := chain.deploy(TICKER), "flaky", height=2, every=2, max_failures=2)
    for broken in ("yes", "", "yes", "yes"):
        chain.call(ticker, "set_broken", broken)
        chain.advance(2)
    with refused(chain, "ERR_UNAUTHORIZED"):
        chain.resume_timer(timer, sender=chain.account("stranger"))
    chain.resume_timer(timer)
    chain.advance(20)
    assert [(pause.height, pause.cause) for pause in chain.events("TimerPaused")] == [
        (8, "failures"),
        (12, "failures"),
    ]


def test_an_unfunded_repeat_pauses_and_anyone_resumes_it_until_its_owner_says_no(chain):
    puppet, stranger = Puppet(chain, fund=COIN), chain.account("stranger")
    timer = puppet.set_timer(every=5, gas_limit=100_000)
    chain.advance(20)
    (pause,) = chain.events("TimerPaused")
    assert (pause.cause, pause.required, pause.available) == ("unfunded", 65 * COIN // 10, COIN)
    chain.transfer(puppet.address, 50 * COIN)
    assert chain.resume_timer(timer, sender=stranger)
    chain.advance(6)
    assert heights(chain, "TimerFired") == [26]
    puppet.run(do.transfer_balance(stranger, puppet.balance))
    chain.advance(10)
    until = chain.timer(timer).paused_until
    assert puppet.run(do.pause_timer(timer)) == [True]
    assert chain.timer(timer).paused_until == until
    with refused(chain, "ERR_UNAUTHORIZED"):
        chain.resume_timer(timer, sender=stranger)


@pytest.mark.parametrize(("resumed_at", "lives"), [(51, True), (52, False), (None, False)])
def test_a_pause_longer_than_the_longest_lifetime_ends_the_timer(policy, resumed_at, lives):
    chain = Chain(policy=policy, max_ttl_blocks=50)
    chain.pause_timer(timer := chain.set_timer(chain.deploy(TICKER), "tick", cron="0 0 1 * *"))
    if resumed_at:
        chain.advance_to(resumed_at - 1)
        chain.resume_timer(timer)
    chain.advance_to(1_000)
    assert heights(chain, "TimerExpired") == ([] if lives else [52])
    chain.cancel_timer(timer)
    assert_all_ended(chain)


@pytest.mark.parametrize("call", [Puppet.schedule, lambda puppet, height: puppet.set_timer(height=height)])
def test_a_single_timer_whose_slot_passes_in_a_pause_expires_on_resuming(chain, puppet, call):
    passed, ahead, moved = call(puppet, 5), call(puppet, 15), call(puppet, 5)
    puppet.run(*map(do.pause_timer, (passed, ahead, moved)), do.update_timer(moved, due_height=17))
    chain.advance(10)
    puppet.run(*map(do.resume_timer, (passed, ahead, moved)))
    chain.advance(10)
    assert [story(chain, timer)[-1] for timer in (passed, ahead, moved)] == [
        ("TimerExpired", 11),
        ("TimerFired", 15),
        ("TimerFired", 17),
    ]
    assert_all_ended(chain)


def test_a_paused_watch_misses_its_changes_and_still_expires(chain, puppet):
    watch = puppet.watch([b"k"], expires_at=20)
    for step in (do.pause_timer(watch), do.set_state(b"k", b"1"), do.resume_timer(watch)):
        puppet.run(step)
        chain.advance(2)
    puppet.run(do.set_state(b"k", b"2"))
    chain.advance()
    puppet.run(do.pause_timer(watch), do.extend_timer(watch, 30))
    chain.advance(50)
    assert (heights(chain, "TimerFired"), heights(chain, "TimerExpired")) == ([7], [31])
    assert_all_ended(chain)


@pytest.mark.parametrize(
    ("steps", "runs"),
    [
        ([do.pause_timer], [5]),
        ([do.pause_timer, do.resume_timer], [5, 10, 15]),
        ([do.pause_timer, lambda timer: do.fail()], [5, 10, 15]),
    ],
)
def test_a_handler_can_pause_its_own_timer(chain, puppet, steps, runs):
    timer = puppet.set_timer(height=5, every=5, times=3)
    puppet.run(do.update_timer(timer, payload=script(*(step(timer) for step in steps))))
    chain.advance(30)
    assert heights(chain, "TimerFired") == runs
    puppet.run(do.cancel_timer(timer))
    assert_all_ended(chain)


def test_a_dispatched_timer_cannot_be_paused(chain, puppet):
    later = puppet.set_timer(height=5, every=5)
    puppet.set_timer(do.tell(do.attempt(do.pause_timer(later))), height=5, booked=True)
    chain.advance(10)
    assert (puppet.told(), heights(chain, "TimerFired", later)) == ([{"refused": 2}], [5, 10])


def test_a_pause_gives_up_a_waiting_retry(chain):
    ticker = chain.deploy(TICKER)
    chain.call(ticker, "set_broken", "yes")
    timer = chain.set_timer(ticker, "flaky", height=5, every=10, times=2, retries=1, retry_after=8)
    chain.advance_to(6)
    chain.pause_timer(timer)
    chain.resume_timer(timer)
    chain.call(ticker, "set_broken")
    chain.advance(50)
    assert (heights(chain, "TimerFired"), slots_run(chain)) == ([5, 15], [15])
    assert_all_ended(chain)

"""Paused timers and sponsors, and that the advice about them works when it is followed."""

import pytest

from blocktimer import COIN, Chain
from blocktimer.primitives.address import short
from tests.insight.helpers import IDLE, advice, figure, runs, stretches
from tests.support import Puppet, do, lane_for, open_script


def resumed_in(chain, timer_id, height, sender=None):
    """The runs on a fork that resumes the timer in this block."""
    fork = chain.fork()
    fork.advance_to(height - 1)
    if fork.timer(timer_id):
        fork.resume_timer(timer_id, sender=sender)
    fork.advance(30)
    return [run for run in runs(fork, timer_id) if run > chain.height]


@pytest.mark.chain(max_ttl_blocks=40)
@pytest.mark.parametrize("kind", ["repeat", "height", "clock", "older call"])
def test_the_last_block_for_resuming_is_exact(chain, kind):
    actor = Puppet(chain).address
    slots = {"repeat": {"every": 7}, "height": {"height": 20}, "clock": {"at_ms": chain.time_ms + 19_500}}
    timer_id = (
        chain.set_timer(actor, "run", **slots[kind])
        if kind in slots
        else chain.set_timeout(actor, 20, open_script())
    )
    chain.advance(2)
    chain.pause_timer(timer_id)
    told = chain.explain(timer_id)
    assert (told.status, told.pause_cause, told.paused_until, told.waits) == ("paused", "owner", 43, ())
    assert "was paused at block 3 by its owner, and only its owner may resume it" in told.summary
    last = figure("resume_timer by block #", advice(told))
    assert resumed_in(chain, timer_id, last)
    assert not resumed_in(chain, timer_id, last + 1)


def test_a_slot_that_passed_in_a_pause_must_be_moved_first(chain):
    timer_id = chain.set_timer(chain.deploy(IDLE), "tick", height=5)
    chain.pause_timer(timer_id)
    chain.advance(9)
    told, rash = chain.explain(timer_id), chain.fork()
    assert "resuming it now would only end it" in told.summary
    rash.resume_timer(timer_id)
    assert "as it was resumed with no slot left" in rash.explain(timer_id).summary

    assert "give it a later due_height with update_timer" in advice(told)
    chain.update_timer(timer_id, due_height=15)
    assert resumed_in(chain, timer_id, 11) == [15]


def test_a_last_run_that_a_pause_gave_up_needs_more_times(chain):
    actor = chain.deploy("def tick():\n    assert pvm_host.block_height() != 6")
    timer_id = chain.set_timer(actor, "tick", every=5, times=1, retries=1, retry_after=3)
    chain.advance_to(6)
    chain.pause_timer(timer_id)
    chain.update_timer(timer_id, times=figure("raise times above #", advice(chain.explain(timer_id))) + 1)
    assert resumed_in(chain, timer_id, 8) == [11]


@pytest.mark.chain(max_ttl_blocks=40)
def test_a_pause_that_outlasts_its_limit_is_named_as_the_end(chain):
    timer_id = chain.set_timer(chain.deploy(IDLE), "tick", every_ms=5_000)
    chain.pause_timer(timer_id)
    chain.advance(50)
    told = chain.explain(timer_id)
    assert (told.status, told.expires_at) == ("expired", None)
    assert "as nobody resumed it by block 41; it was paused at block 1 by its owner" in told.summary
    assert told.advice == ("Set it again. A pause lasts at most 40 blocks (max_ttl_blocks).",)


def test_a_repeat_that_failed_too_often_is_told_the_error_before_the_resuming(chain):
    puppet = Puppet(chain)
    timer_id = puppet.set_timer(do.fail(), every=2, max_failures=2)
    chain.advance(9)
    told = chain.explain(timer_id)
    assert "(max_failures), and only its owner may resume it" in told.summary
    assert told.advice[0].startswith("Fix or catch the error")
    assert f"its owner, {short(puppet.address)}, call resume_timer" in told.advice[-1]
    assert "told to fail" in chain.review()


@pytest.mark.chain(max_carry_forward=1, booked_cycles_per_block=100_000, **lane_for(1))
def test_a_starved_repeat_may_be_resumed_by_anyone(chain):
    actor = chain.deploy(IDLE)
    chain.set_timer(actor, "tick", every=1, times=16)
    timer_id = chain.set_timer(actor, "tick", every=1)
    chain.advance(20)
    told = chain.explain(timer_id)
    assert "too many dropped runs in a row, and anyone may resume it" in told.summary
    assert {cause for _, _, cause in stretches(told)} == {"lane_full"}
    assert resumed_in(chain, timer_id, 21, chain.account("stranger"))


def runs_until_the_next_pause(chain, timer_id):
    before = len(runs(chain, timer_id))
    chain.resume_timer(timer_id)
    chain.advance(100)
    return len(runs(chain, timer_id)) - before


def test_a_repeat_that_has_retries_is_not_told_to_get_some(chain):
    timer_id = Puppet(chain).set_timer(do.fail(), every=50, retries=3, retry_after=6)
    chain.advance(60)
    told = advice(chain.explain(timer_id))
    assert ("raise retry_after above 6" in told, "with retries" in told) == (True, False)


def test_an_unfunded_repeat_runs_again_with_the_coins_or_the_limits_that_are_named(chain):
    puppet = Puppet(chain, fund=11 * COIN)
    timer_id = puppet.set_timer(every=5)
    chain.advance(15)
    told = chain.explain(timer_id)
    assert "for lack of funds, and anyone may resume it" in told.summary
    missing = int(figure("at least # coins more", advice(told)) * COIN)
    (fork := chain.fork()).transfer(puppet.address, missing)
    assert runs_until_the_next_pause(fork, timer_id) == figure("to last for # runs", advice(told)) + 1

    gas_limit, cell_limit = (
        figure("have its owner set gas_limit=#", advice(told)),
        figure("cell_limit=#", advice(told)),
    )
    puppet.run(do.update_timer(timer_id, gas_limit=gas_limit, cell_limit=cell_limit))
    assert len(resumed_in(chain, timer_id, 17)) == 6


def sponsored(chain, *grant, **slots):
    puppet, alice = Puppet(chain, fund=0), chain.account("alice")
    chain.sponsor(puppet.address, *grant, sender=alice)
    return puppet, alice, puppet.set_timer(fee_payer=alice, sender=alice, **slots)


@pytest.mark.parametrize(
    ("grant", "cause", "words"),
    [
        ((11 * COIN,), "allowance_spent", "left of 11"),
        ((10 * COIN,), "allowance_too_small", "has a limit of 10"),
        ((99 * COIN, None, 8), "allowance_expired", "stands only until block 8"),
        ((99 * COIN,), "allowance_revoked", "is revoked"),
    ],
)
def test_each_lack_of_an_allowance_is_foreseen_named_and_mended_by_a_new_grant(chain, grant, cause, words):
    puppet, alice, timer_id = sponsored(chain, *grant, every=5)
    if cause == "allowance_revoked":
        chain.revoke_sponsor(puppet.address, sender=alice)
    foreseen = [chain.forecast(account) for account in (puppet.address, alice)]
    chain.advance(15)
    (paused,) = chain.events("TimerPaused")
    for ahead in foreseen:
        assert (ahead.dry_height, ahead.shortfall.cause, ahead.shortfall.pauses) == (
            paused.height,
            cause,
            True,
        )
        assert words in str(ahead)
        assert "und the payer" not in str(ahead)

    told = advice(chain.explain(timer_id))
    assert words in told
    assert "coins more" not in told
    chain.sponsor(puppet.address, int(figure("with a limit of # coins or more", told) * COIN), sender=alice)
    assert runs_until_the_next_pause(chain, timer_id) >= figure("to last for # runs", told)


def test_the_grant_that_a_forecast_names_pays_for_every_run(chain):
    puppet, alice, _ = sponsored(chain, 12 * COIN, every=5, times=40)
    limit = figure("with a limit of # coins or more", str(chain.forecast(puppet.address)))
    chain.sponsor(puppet.address, int(limit * COIN), sender=alice)
    after = chain.forecast(puppet.address)
    assert (after.fire_count, after.shortfall, 12 < limit < 15) == (40, None, True)


@pytest.mark.parametrize(("lifetime", "is_in_time"), [(1_000, True), (20, False)])
def test_a_renewal_is_named_only_if_the_pause_lasts_until_then(lifetime, is_in_time):
    chain = Chain(max_ttl_blocks=lifetime)
    puppet, _, timer_id = sponsored(chain, 11 * COIN, 50, every=5)
    assert chain.forecast(puppet.address).shortfall.renews_at == 51
    chain.advance(15)
    told = advice(chain.explain(timer_id))
    assert ("renewal" in told) == is_in_time
    if is_in_time:
        assert resumed_in(chain, timer_id, figure("wait for the renewal at block #", told)) == [56]


def test_a_sponsor_with_a_good_allowance_and_no_coins_is_told_so(chain):
    puppet, poor = Puppet(chain), chain.account("poor", 5 * COIN)
    chain.sponsor(puppet.address, 99 * COIN, sender=poor)
    timer_id = puppet.set_timer(every=5, fee_payer=poor)
    chain.advance(9)
    told = advice(chain.explain(timer_id))
    assert f"Give {short(poor)} at least" in told
    assert "allowance" not in told


def test_a_single_timer_that_a_revoked_allowance_dropped_is_not_told_to_fund_its_rich_payer(chain):
    puppet, alice, timer_id = sponsored(chain, 99 * COIN, height=5)
    chain.revoke_sponsor(puppet.address, sender=alice)
    chain.advance(9)
    told = chain.explain(timer_id)
    assert told.status == "unfunded"
    assert "is revoked" in advice(told)
    assert "coins more" not in advice(told)


@pytest.mark.chain(policy="auction", **lane_for(1))
def test_a_sponsored_timer_is_told_no_bid_above_its_cap(chain):
    Puppet(chain).schedule(5, max_priority_fee_per_cycle=10_000)
    timer_id = sponsored(chain, 99 * COIN, height=5)[-1]
    chain.advance(9)
    told = chain.explain(timer_id)
    assert stretches(told) == [(5, 5, "lane_full")]
    assert "Bid" not in advice(told)


def test_review_explains_a_paused_timer_before_the_sound_ones(chain):
    actor = chain.deploy(IDLE)
    ids = [chain.set_timer(actor, "tick", every_ms=60_000) for _ in range(5)]
    chain.pause_timer(ids[-1])
    assert ids[-1].hex() in chain.review().split("Timer 0x")[1]

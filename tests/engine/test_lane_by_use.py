"""`lane_accounting = "use"`: the window is fixed first, and each timer is judged in its turn."""

import pytest

from blocktimer import COIN, Chain
from blocktimer.timers.report import Verdict
from tests.support import BASEFEE, Puppet, assert_all_ended, do, fired, heights, lane_for, story


@pytest.fixture
def chain(policy):
    return Chain(policy=policy, lane_accounting="use", **lane_for(2))


def bid(tip):
    return {"bid_fp": tip << 96, "max_priority_fee_per_cycle": tip}


def verdicts(chain, height):
    return list(chain.block(height).summary.lane.verdicts)


def test_fires_go_on_while_the_next_limit_fits_in_what_the_earlier_ones_left(chain, puppet):
    puppet.schedule_many(30, 5)
    chain.advance(5)
    used = [fire.cycles_used for fire in chain.events("TimerFired")]
    assert sum(used[:-1]) + 100_000 <= 200_000 < sum(used) + 100_000
    lane = chain.block(5).summary.lane
    assert (lane.cycles_used, lane.cycles_reserved) == (sum(used), sum(used))
    assert verdicts(chain, 5) == [Verdict.DISPATCHED] * len(used) + [Verdict.LANE_FULL] * (30 - len(used))
    chain.advance(2)
    assert [fire.deliver_seq for fire in chain.events("TimerFired")] == list(range(30))
    assert_all_ended(chain)


def test_a_smaller_timer_passes_one_that_no_longer_fits(chain, puppet):
    heavy = [puppet.schedule(5, do.charge_gas(70_000), **bid(9 - place)) for place in range(3)]
    small = puppet.schedule(5, gas_limit=10_000)
    chain.advance(6)
    assert (fired(chain, 5), fired(chain, 6)) == ([*heavy[:2], small], heavy[2:])


def test_a_payer_needs_one_worst_case_however_many_of_its_timers_are_due(chain):
    thrifty = Puppet(chain, fund=2 * COIN)
    thrifty.schedule_many(10, 5, cell_limit=0)
    chain.advance(5)
    assert heights(chain, "TimerFired") == [5] * 10


def test_an_earlier_fire_can_fund_a_later_one(chain, puppet):
    poor = Puppet(chain, fund=0)
    puppet.schedule(5, do.transfer_balance(poor.address, 20 * COIN), **bid(1))
    funded = poor.schedule(5)
    chain.advance(5)
    assert story(chain, funded) == [("TimerFired", 5)]


def test_the_manifest_is_fixed_before_a_handler_cancels_a_later_timer(chain, puppet):
    doomed = puppet.schedule(6)
    first = puppet.schedule(5, do.cancel_timer(doomed), **bid(1))
    puppet.run(do.update_timer(doomed, due_height=5))
    chain.advance(5)
    assert chain.block(5).manifest == [first, doomed]
    assert verdicts(chain, 5) == [Verdict.DISPATCHED, Verdict.CANCELLED]
    assert_all_ended(chain)


@pytest.mark.parametrize("change", [do.update_timer, do.pause_timer])
def test_a_timer_keeps_its_terms_from_the_window_to_its_turn(chain, puppet, change):
    later = puppet.schedule(6)
    puppet.schedule(5, change(later), **bid(1))
    puppet.run(do.update_timer(later, due_height=5))
    chain.advance(5)
    first, second = chain.events("TimerFired")
    assert (first.code, second.timer_id, second.ok) == ("ERR_INVALID_PARAM", later, True)


def test_removals_in_the_window_wait_for_no_budget(policy):
    chain = Chain(policy=policy, lane_accounting="use", gc_cycles_per_block=1_000, **lane_for(2))
    poor = Puppet(chain, fund=0)
    poor.schedule_many(10, 5)
    poor.schedule_many(10, 5, expires_at=4)
    chain.advance(5)
    assert sorted(verdicts(chain, 5)) == [Verdict.EXPIRED] * 10 + [Verdict.UNFUNDED] * 10
    assert_all_ended(chain)


def test_a_repeat_pays_for_the_place_of_a_run_that_is_too_late(chain, puppet):
    timer = puppet.set_timer(every_ms=2_000, at_ms=chain.time_ms + 2_500, grace_ms=0)
    before = puppet.balance
    chain.advance(3)
    (charge,) = chain.events("TimerCharged")
    assert (charge.cause, charge.cycles, charge.fee) == ("skip", 5_000, 5_000 * BASEFEE)
    assert story(chain, timer)[1:] == [("TimerCharged", 3), ("TimerSkipped", 3)]
    assert (before - puppet.balance, chain.block(3).summary.lane.cycles_used) == (charge.fee, 5_000)


def test_a_skip_pays_for_the_days_of_its_cron_search(chain, puppet):
    puppet.set_timer(cron="0 0 1 * *", grace_ms=1_000)
    chain.advance()
    chain.warp(days=32)
    chain.advance()
    (charge,) = chain.events("TimerCharged")
    assert 20 * 40 < charge.cycles - 5_000 - 2_000 < 32 * 40


def test_a_repeat_that_cannot_pay_for_a_skip_is_paused(chain):
    Puppet(chain, fund=0).set_timer(every_ms=2_000, at_ms=chain.time_ms + 2_500, grace_ms=0)
    chain.advance(10)
    assert [(pause.height, pause.cause) for pause in chain.events("TimerPaused")] == [(3, "unfunded")]


def test_under_aging_a_target_has_only_its_quota_of_places_in_the_window():
    chain = Chain(policy="aging", lane_accounting="use", max_fires_per_block=6)
    for crowded in (Puppet(chain), Puppet(chain)):
        crowded.schedule_many(10, 5)
    chain.advance(5)
    assert verdicts(chain, 5) == [Verdict.DISPATCHED] * 6 + [Verdict.BLOCK_QUOTA] * 2


def test_booked_runs_still_lead_the_block(chain, puppet):
    ordinary, booked = puppet.schedule(5, **bid(9)), puppet.set_timer(height=5, booked=True)
    chain.advance(5)
    assert chain.block(5).manifest == fired(chain, 5) == [booked, ordinary]
    assert verdicts(chain, 5) == [Verdict.BOOKED, Verdict.DISPATCHED]

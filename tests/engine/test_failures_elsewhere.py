"""How repeating, clock-time, booked and sponsored schedules failed in other projects."""

from datetime import UTC, datetime

import pytest

from blocktimer import COIN, Chain
from blocktimer.timers import cron_expression, slots
from tests.support import (
    TICKER,
    Puppet,
    assert_all_ended,
    at,
    do,
    fired,
    heights,
    lane_for,
    refused,
    script,
    slots_run,
    story,
)


def test_a_late_run_shifts_no_later_one(policy):
    """harness/harness#2903"""
    crowd = Puppet(chain := Chain(policy=policy, carry_order="oldest_first", **lane_for(1)))
    crowd.schedule_many(4, 9, bid_fp=1_000 << 96, max_priority_fee_per_cycle=5_000)
    timer = chain.set_timer(chain.deploy(TICKER), "tick", height=10, every=10, max_priority_fee_per_cycle=0)
    chain.advance_to(35)
    fires = chain.events("TimerFired", timer_id=timer)
    assert [(fire.due_height, fire.height) for fire in fires] == [(10, 13), (20, 20), (30, 30)]


def test_a_run_can_cancel_its_own_timer(policy, executor):
    """caffeinelabs/motoko-base#634"""
    source = """
    def init():
        pvm_host.set_timer("_run", every=5)

    def _run():
        fire = pvm_host.trigger()
        if fire["fire_seq"] == 2:
            assert pvm_host.cancel_timer(fire["timer_id"])
    """
    chain = Chain(policy=policy, executor=executor)
    (timer,) = chain.timers(chain.deploy(source))
    chain.advance(50)
    assert [fire.ok for fire in chain.events("TimerFired")] == [True] * 3
    assert story(chain, timer.id)[-1] == ("TimerCancelled", 16)
    assert_all_ended(chain)


@pytest.mark.parametrize("repeat", [{"every": 7}, {"every_ms": 7_500}, {"cron": "*/2 * * * *"}], ids=str)
def test_a_preview_has_only_the_runs_that_are_left_and_they_are_the_ones_that_run(chain, repeat):
    """temporalio/temporal#6122"""
    timer = chain.set_timer(chain.deploy(TICKER), "tick", times=5, **repeat)
    while len(slots_run(chain)) < 3:
        chain.advance()
    preview = chain.next_runs(timer, 5)
    chain.advance(hours=1)
    assert (len(preview), preview) == (2, slots_run(chain)[3:])


def test_a_new_repeat_makes_no_past_slot_due(chain):
    """kubernetes/kubernetes#65457"""
    timer = chain.set_timer(chain.deploy(TICKER), "tick", cron="0 3 * * *")
    chain.advance_to(datetime(2026, 1, 1, 12, tzinfo=UTC))
    chain.update_timer(timer, cron="0 9 * * *")
    chain.advance(days=1)
    assert slots_run(chain) == [at("2026-01-01 03:00"), at("2026-01-02 09:00")]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        pytest.param("0 0 31 4 *", "never matches", id="kubeswift-io/kubeswift#586"),
        pytest.param("15/0 * * * *", "a step of 0", id="robfig/cron#144"),
        pytest.param("*/90 * * * *", "every_ms=5_400_000", id="robfig/cron#558"),
    ],
)
def test_an_expression_that_cannot_mean_what_it_says_is_refused(expression, message):
    ticker = (chain := Chain()).deploy(TICKER)
    with refused(chain, "ERR_INVALID_PARAM", message):
        chain.set_timer(ticker, "tick", cron=expression)


def test_a_leap_day_comes_every_fourth_year(chain):
    """taichino/croniter#55"""
    chain.set_timer(chain.deploy(TICKER), "tick", cron="0 9 29 2 *")
    chain.advance_to(datetime(2033, 1, 1, tzinfo=UTC))
    assert slots_run(chain) == [at("2028-02-29 09:00"), at("2032-02-29 09:00")]


@pytest.mark.parametrize("missed", ["latest", "all"])
def test_resuming_brings_no_burst(chain, missed):
    """quartz-scheduler/quartz#939"""
    timer = chain.set_timer(chain.deploy(TICKER), "tick", height=5, every=5, missed=missed)
    chain.advance_to(10)
    chain.pause_timer(timer)
    chain.advance_to(31)
    chain.resume_timer(timer)
    chain.advance_to(39)
    assert (heights(chain, "TimerPaused"), heights(chain, "TimerResumed")) == ([11], [32])
    assert heights(chain, "TimerFired") == slots_run(chain) == [5, 10, 35]


@pytest.mark.parametrize("repeat", [{"every_ms": 5_000}, {"cron": "* * * * *"}], ids=str)
def test_a_jump_of_40_years_is_one_run_and_a_few_steps(chain, repeat, monkeypatch):
    """agronholm/apscheduler#35"""
    timer = chain.set_timer(chain.deploy(TICKER), "tick", **repeat)
    chain.warp(days=40 * 365)
    steps = []
    for module, name in ((slots, "first_after"), (cron_expression._Search, "match_day")):
        step = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, step=step: steps.append(1) or step(*given))
    chain.advance()
    assert story(chain, timer)[1:] == [("TimerSkipped", 2), ("TimerFired", 2)]
    assert 0 <= chain.time_ms - slots_run(chain)[0] < 60_000
    assert chain.timer(timer).slot > chain.time_ms
    assert len(steps) < 20


@pytest.mark.parametrize("plan", [{}, {"every": 10}, {"booked": True}], ids=str)
def test_a_timer_is_live_until_it_has_run(policy, plan):
    """onflow/flow-core-contracts#590"""
    watchdog, worker = Puppet(chain := Chain(policy=policy)), Puppet(chain)
    watchdog_id = watchdog.set_timer(height=10, booked=True)
    worker_id = worker.set_timer(height=10, **plan)
    watchdog.run(do.update_timer(watchdog_id, payload=script(do.tell(do.timer(worker_id)))))
    chain.advance_to(10)
    assert fired(chain) == [watchdog_id, worker_id]
    assert [terms["status"] for terms in watchdog.told()] == ["scheduled"]
    assert (watchdog.run(do.timer(worker_id)) == [None]) == ("every" not in plan)


def test_booking_again_after_a_cancel_pays_the_premium_again(chain):
    """massalabs/massa#4850"""
    ticker, alice = chain.deploy(TICKER), chain.account("alice")
    before = chain.balance(alice)
    for _ in range(2):
        timer = chain.set_timer(ticker, "tick", height=50, booked=True, sender=alice)
        chain.cancel_timer(timer, sender=alice)
    chain.advance()
    first, second = chain.events("TimerBooked")
    fees = sum(receipt.fee for receipt in chain.block(1).body.receipts[-4:])
    assert first.premium == second.premium > 0
    assert before - chain.balance(alice) == 2 * first.premium + fees


def test_an_allowance_is_whole_again_one_period_after_the_grant(chain):
    """cosmos/cosmos-sdk#9439, #26537"""
    alice, puppet = chain.account("alice"), Puppet(chain)
    chain.sponsor(puppet.address, 12 * COIN, per_blocks=120, sender=alice)
    timer = puppet.set_timer(do.spin(), every=2, fee_payer=alice, gas_limit=200_000, cell_limit=0)
    chain.advance_to(119)
    assert (chain.allowance(alice, puppet.address).left, heights(chain, "TimerPaused")) == (0, [15])
    chain.advance_to(120)
    assert chain.allowance(alice, puppet.address).left == 12 * COIN
    chain.resume_timer(timer)
    chain.advance_to(240)
    assert [fire.fee for fire in chain.events("TimerFired", from_height=121)] == [2 * COIN] * 6
    with refused(chain, "ERR_INVALID_PARAM", "per_blocks, if given, must be between 1"):
        chain.sponsor(puppet.address, 12 * COIN, per_blocks=0, sender=alice)

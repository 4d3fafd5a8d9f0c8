"""Kinds of fault that other schedulers have shipped. Each test holds the right outcome."""

import pytest

from blocktimer import COIN, Chain, Reverted, envelope
from tests.support import (
    Puppet,
    assert_all_ended,
    cron_script,
    do,
    fired,
    heights,
    lane_for,
    reverts,
    script,
    story,
)


def narrow(policy):
    return Chain(policy=policy, lane_cycles=1_000_000, auction_max_cycles_per_fire=550_000)


def test_a_timer_that_does_not_fit_fires_next_and_pays_nothing_to_wait(policy):
    puppet = Puppet(chain := narrow(policy))
    puppet.schedule_many(3, 10, gas_limit=400_000)
    chain.advance_to(10)
    assert puppet.balance == 1_000 * COIN - sum(fire.fee for fire in chain.events("TimerFired"))
    assert [timer.skip_count for timer in chain.timers()] == [1]
    chain.advance(5)
    assert heights(chain, "TimerFired") == [10, 10, 11]
    assert_all_ended(chain)


def test_skipping_over_a_due_height_fires_the_timer_at_that_height(chain, puppet):
    timer = puppet.schedule(7)
    chain.advance_to(5)
    chain.advance_to(10)
    assert story(chain, timer) == [("TimerFired", 7)]


def test_removals_go_on_in_blocks_without_transactions(policy):
    chain = Chain(policy=policy, gc_cycles_per_block=2_000)
    Puppet(chain).schedule_many(5, 10, expires_at=9)
    chain.advance(50)
    assert heights(chain, "TimerExpired") == [10, 10, 11, 11, 12]
    assert_all_ended(chain)


@pytest.mark.parametrize("policy", ["fifo", "auction"])
def test_a_timer_crowded_out_for_256_blocks_is_dead_lettered_free_of_charge(policy):
    chain = Chain(policy=policy, **lane_for(1))
    crowd, victim = Puppet(chain), Puppet(chain)
    crowd.run(*[do.schedule_timer(height, max_priority_fee_per_cycle=9) for height in range(10, 280)])
    timer = victim.schedule(10, max_priority_fee_per_cycle=0)
    chain.advance(300)
    assert story(chain, timer) == [("TimerDeadLettered", 265)]
    assert [(e.skip_count, e.cause) for e in chain.events("TimerDeadLettered")] == [(256, "carry_forward")]
    assert victim.balance == 1_000 * COIN
    assert_all_ended(chain)


def test_a_gas_limit_over_the_cap_is_refused(puppet):
    puppet.schedule(5, gas_limit=550_000)
    with reverts("ERR_INVALID_PARAM", "gas_limit"):
        puppet.schedule(5, gas_limit=550_001)


def test_the_timer_after_the_cap_reverts_its_transaction(chain, puppet):
    puppet.schedule_many(1_024, 50)
    with reverts("ERR_QUOTA_EXCEEDED", "max_timers_per_actor"):
        puppet.run(do.set_state(b"k", b"v"), do.schedule_timer(50))
    assert (len(chain.timers()), puppet.stored(b"k")) == (1_024, None)


@pytest.mark.parametrize("by_governance", [False, True])
@pytest.mark.parametrize("waiting", [False, True])
def test_a_cancel_clears_every_index(policy, by_governance, waiting):
    chain = Chain(policy=policy, **lane_for(1))
    puppet, other = Puppet(chain), Puppet(chain)
    puppet.schedule_many(2, 3, max_priority_fee_per_cycle=5)
    puppet.run(do.set_timeout(other.address, 3, b"payload", client_nonce=1, bid_fp=7))
    puppet.watch([b"a", [other.address, b"bb"]], do.balance(), client_nonce=b"w")
    chain.advance()
    if waiting:
        chain.advance()
        puppet.run(do.set_state(b"a", b"1"))
        chain.advance()
    for timer in chain.timers():
        assert (
            chain.governance.cancel_timer(timer.id)
            if by_governance
            else puppet.run(do.cancel_timer(timer.id))[0]
        )
    chain.advance()
    assert {event.by_governance for event in chain.events("TimerCancelled")} == {by_governance}
    assert_all_ended(chain)


def test_the_retry_count_survives_a_wait(policy):
    chain = Chain(policy=policy, **lane_for(1))
    timer = Puppet(chain).schedule(5, do.fail(), retries=3)
    Puppet(chain).schedule(7, bid_fp=1_000 << 96, max_priority_fee_per_cycle=9)
    chain.advance_to(7)
    assert (chain.timer(timer).retry_count, chain.timer(timer).skip_count) == (2, 1)
    chain.advance(5)
    assert heights(chain, "TimerFired", timer) == [5, 6, 8, 9]
    assert_all_ended(chain)


def test_no_bucket_outlives_its_timers(chain, puppet):
    timers = puppet.run(*[do.schedule_timer(10 + 7 * step) for step in range(1_000)])
    assert puppet.run(*map(do.cancel_timer, timers)) == [True] * 1_000
    assert_all_ended(chain)


def test_cancelling_the_middle_of_a_bucket_keeps_its_ends(chain, puppet):
    a, b, c, d = (puppet.schedule(10, bid_fp=bid, max_priority_fee_per_cycle=bid) for bid in (4, 3, 2, 1))
    puppet.run(do.cancel_timer(b), do.cancel_timer(c))
    chain.advance(20)
    assert fired(chain) == [a, d]


def test_an_unknown_handler_is_a_failed_fire(chain, puppet):
    puppet.run(do.schedule_timer(3, b'{"_handler": "absent"}'))
    chain.advance(5)
    assert [(e.height, e.ok, e.code) for e in chain.events("TimerFired")] == [
        (3, False, "ERR_NO_SUCH_HANDLER")
    ]
    assert_all_ended(chain)


def test_a_failing_schedule_is_rolled_back_and_the_next_runs(chain, puppet):
    chain.governance.add_schedule("a", 1, [(puppet.address, cron_script(do.set_state("a", b"1"), do.fail()))])
    chain.governance.add_schedule("b", 1, [(puppet.address, cron_script(do.set_state("b", b"1")))])
    chain.advance(2)
    assert [(e.schedule, e.ok) for e in chain.events("ScheduleExecuted")] == [("a", False), ("b", True)]
    assert (puppet.stored("a"), puppet.stored("b")) == (None, b"1")


def test_endless_loops_run_out_of_gas_and_the_block_commits(policy):
    puppet = Puppet(chain := Chain(policy=policy, cron_cycles_per_schedule=60_000))
    agent = chain.deploy("def get_gas_bid(context):\n    while True:\n        pass\n")
    puppet.schedule(2, do.spin(), gas_limit=50_000, bid_agent=agent)
    chain.governance.add_schedule("loop", 1, [(puppet.address, cron_script(do.spin()))])
    chain.advance(2)
    failed = {
        e.name: getattr(e, "cycles_used", None)
        for e in chain.events()
        if getattr(e, "code", "") == "ERR_OUT_OF_GAS"
    }
    quotes = {"BidAgentFailed": None} if policy == "auction" else {}
    assert failed == {"TimerFired": 50_000, "ScheduleExecuted": 60_000, **quotes}
    assert chain.verify().height == 2


def test_a_timer_that_higher_fees_leave_unfunded_takes_nothing(chain):
    puppet = Puppet(chain, fund=11 * COIN)
    timer = puppet.schedule(10)
    chain.governance.update_config(min_basefee=20_000)
    chain.advance(20)
    assert story(chain, timer) == [("TimerCancelledInsufficientFunds", 10)]
    assert puppet.balance == 11 * COIN


def test_a_reverted_fire_pays_only_for_what_it_used(chain, puppet):
    puppet.schedule(3, do.charge_gas(24_000), do.fail())
    chain.advance(3)
    (fire,) = chain.events("TimerFired")
    assert 29_000 < fire.cycles_used < 30_000
    assert puppet.balance == 1_000 * COIN - fire.cycles_used * 10_000
    assert fire.refund == (chain.params.fire_cap + 550_000 - fire.cycles_used) * 10_000


def test_the_refund_goes_to_the_payer(chain):
    deployer = chain.account("deployer")
    puppet = Puppet(chain, payload=script(do.schedule_timer(3, fee_payer=deployer)), sender=deployer, fund=0)
    before = chain.balance(deployer)
    chain.advance(3)
    (fire,) = chain.events("TimerFired")
    assert (chain.balance(deployer), puppet.balance) == (before - fire.fee, 0)


def test_cancelling_and_rescheduling_does_not_drift_the_count(policy):
    chain = Chain(policy=policy, max_timers_per_actor=1)
    actor = chain.deploy("""
def churn():
    timer = pvm_host.schedule_timer(9, b"")
    for _ in range(2000):
        pvm_host.cancel_timer(timer)
        timer = pvm_host.schedule_timer(9, b"")
""")
    chain.call(actor, "churn")
    assert len(chain.timers()) == 1
    with reverts("ERR_QUOTA_EXCEEDED"):
        chain.call(actor, "churn")


def test_identical_calls_make_two_timers(chain, puppet):
    timers = puppet.schedule_many(2, 4)
    chain.advance(4)
    assert len(set(timers)) == 2
    assert sorted(fired(chain)) == sorted(timers)


def test_an_empty_block_does_not_widen_the_lane(policy):
    Puppet(chain := narrow(policy)).schedule_many(5, 10, gas_limit=400_000)
    chain.advance(20)
    assert heights(chain, "TimerFired") == [10, 10, 11, 11, 12]


def test_a_second_governance_cancel_does_nothing(chain, puppet):
    timer = puppet.schedule(9)
    assert [chain.governance.cancel_timer(timer) for _ in range(2)] == [True, False]
    assert_all_ended(chain)


def test_a_period_of_one_runs_in_every_later_block(chain, puppet):
    chain.advance_to(9)
    chain.governance.add_schedule("each", 1, [(puppet.address, cron_script())])
    chain.advance_to(13)
    assert heights(chain, "ScheduleExecuted") == [11, 12, 13]


def test_an_export_keeps_the_phase_of_a_schedule(chain, puppet, tmp_path):
    chain.governance.add_schedule("slow", 99, [(puppet.address, cron_script())])
    chain.advance_to(100)
    chain.governance.update_schedule("slow", period=100)
    chain.advance_to(150)
    chain.export(tmp_path / "export")
    imported = Chain.from_export(tmp_path / "export")
    imported.advance_to(299)
    assert (heights(chain, "ScheduleExecuted"), heights(imported, "ScheduleExecuted")) == ([100], [200])


@pytest.mark.parametrize("period", [0, 2**64 - 1])
def test_a_period_of_zero_or_past_the_last_height_is_refused(chain, puppet, period):
    with reverts("ERR_INVALID_PARAM", "period"):
        chain.governance.add_schedule("bad", period, [(puppet.address, cron_script())])


def test_the_highest_height_and_period_are_never_due(chain, puppet):
    for height in (2**63, 2**64 - 1):
        with reverts("ERR_INVALID_PARAM"):
            puppet.schedule(height)
    timer = puppet.schedule(2**63 - 1)
    chain.governance.add_schedule("never", 2**63 - 1, [(puppet.address, cron_script())])
    chain.advance(10**15)
    assert (story(chain, timer), chain.events("ScheduleExecuted")) == ([], [])


def test_far_timers_add_no_reads_to_an_idle_block(policy, monkeypatch):
    def reads_of_idle_blocks(far_timers):
        chain = Chain(policy=policy, max_timers_per_actor=far_timers, keep_blocks=0)
        actor = chain.deploy(
            "def arm(n):\n    for i in range(int(n)):\n        pvm_host.schedule_timer(10**6 + i)"
        )
        chain.call(actor, "arm", str(far_timers))
        chain.advance(2)
        state, reads = chain._ledger.state, []
        get, scan = state.get, state.scan
        monkeypatch.setattr(state, "get", lambda key: reads.append(key) or get(key))
        monkeypatch.setattr(state, "scan", lambda *ends: (reads.append(item) or item for item in scan(*ends)))
        assert [chain.step() for _ in range(10)] == [None] * 10
        return len(reads)

    assert reads_of_idle_blocks(5_000) == reads_of_idle_blocks(1) > 0


def test_a_watch_sees_later_writes_only_and_joins_them(chain, puppet):
    chain.advance_to(3)
    puppet.run(do.set_state("k", b"4"))
    chain.advance()
    puppet.watch(["k"])
    chain.advance_to(6)
    puppet.run(do.set_state("k", b"7a"))
    puppet.run(do.set_state("k", b"7b"))
    chain.advance(5)
    assert heights(chain, "TimerFired") == [7]


def test_a_reverted_append_leaves_a_stored_list_unchanged(chain):
    actor = chain.deploy("""
class Basket:
    def init(self):
        self.items = [1]
    def add(self, payload):
        self.items.append(2)
        assert not payload
    def show(self):
        return bytes(self.items)
""")
    with pytest.raises(Reverted):
        chain.call(actor, "add", b"fail")
    assert chain.query(actor, "show") == b"\x01"
    chain.call(actor, "add")
    assert chain.query(actor, "show") == b"\x01\x02"


def test_a_deployment_that_raises_leaves_no_actor_and_no_timer(chain):
    with reverts("ERR_HANDLER_RAISED"):
        Puppet(chain, payload=script(do.schedule_timer(5, envelope("run")), do.fail()))
    chain.advance(10)
    assert (chain.actors(), chain.events()) == ([], [])
    assert_all_ended(chain)

import pytest

from blocktimer import COIN, Chain
from blocktimer.insight import waits
from tests.insight.helpers import advice, stretches
from tests.support import ONE_FP, Puppet, do, fired, lane_for, open_script

ONE_REMOVAL = {"gc_cycles_per_block": 1_000}


def test_a_full_lane_says_how_many_were_ahead():
    chain = Chain(**lane_for(2))
    ids = Puppet(chain).schedule_many(5, 10)
    chain.advance_to(10)
    assert chain.explain(ids[1]).waits == ()
    assert chain.explain(ids[4]).summary == "It has been due since block 10, and has waited 1 block."
    assert chain.explain(ids[4]).status == "waiting"
    chain.advance_to(20)
    told = chain.explain(ids[4])
    (wait,) = told.waits
    assert (wait.first_height, wait.last_height, wait.cause) == (10, 11, "lane_full")
    assert (wait.ahead, wait.fired, wait.backlog, wait.cycles_free) == (4, 2, 3, 0)
    assert "4 timers ahead" in str(told)
    assert told.summary == "It fired at block 12, 2 blocks late."


def test_the_gas_limit_that_is_advised_fits():
    def run(gas_limit):
        chain = Chain(**lane_for(1))
        puppet = Puppet(chain)
        puppet.schedule(10, gas_limit=70_000)
        timer_id = puppet.schedule(10, gas_limit=gas_limit)
        chain.advance(20)
        return chain.explain(timer_id)

    assert "Lower gas_limit to 30,000" in advice(run(30_001))
    assert run(30_000).waits == ()


@pytest.mark.parametrize(
    ("policy", "rival", "own", "remedy"),
    [
        ("auction", {"max_priority_fee_per_cycle": 50}, {"max_priority_fee_per_cycle": 4}, "per_cycle=101"),
        ("aging", {"bid_fp": 50 * ONE_FP}, {"bid_fp": 4 * ONE_FP}, "bid_fp=51 << 96"),
    ],
)
def test_an_outbid_timer_is_told_the_winning_tip(policy, rival, own, remedy):
    chain = Chain(policy=policy, **lane_for(1))
    timer_id = Puppet(chain).schedule(10, **own)
    Puppet(chain).schedule(10, **rival)
    chain.advance(20)
    told = chain.explain(timer_id)
    (wait,) = told.waits
    assert (wait.cause, wait.ahead, wait.tip_per_cycle, wait.winning_tip) == ("lane_full", 1, 4, 50)
    assert remedy in advice(told)


@pytest.mark.chain(policy="auction")
def test_a_priced_out_timer_is_told_the_price(chain):
    timer_id = Puppet(chain).schedule(10, max_fee_per_cycle=10_000)
    chain.governance.update_config(cycle_basefee=14_000, at_height=10)
    chain.advance(20)
    told = chain.explain(timer_id)
    # The lane basefee falls by an eighth in each empty block: 14,000, 12,250, 10,719, and then the floor.
    assert stretches(told) == [(10, 12, "priced_out")]
    assert (told.waits[0].max_fee_per_cycle, told.waits[0].lane_basefee) == (10_000, 14_000)
    assert "from 10,000 to 28,000" in advice(told)


@pytest.mark.chain(policy="aging", max_fires_per_block=2)
def test_the_blocks_quota_is_named(chain):
    Puppet(chain).schedule_many(3, 10)
    chain.advance(20)
    told = chain.explain(fired(chain)[-1])
    assert stretches(told) == [(10, 10, "block_quota")]
    assert "quota of 2 fires" in told.waits[0].detail


@pytest.mark.chain(policy="aging", max_fires_per_target=2)
def test_the_targets_quota_is_named_for_own_and_for_foreign_timers(chain):
    puppet = Puppet(chain)
    puppet.schedule_many(5, 10)
    for _ in range(3):
        chain.set_timeout(puppet.address, 20, open_script())
    chain.advance(30)
    own, foreign = chain.explain(fired(chain, 12)[0]), chain.explain(fired(chain, 21)[0])
    assert (stretches(own), own.waits[0].ahead) == ([(10, 11, "target_quota")], None)
    assert "its own" in own.waits[0].detail
    assert "at most 2 a block" in advice(own)
    assert stretches(foreign) == [(20, 20, "target_quota")]
    assert "others'" in foreign.waits[0].detail


def test_a_payer_that_covers_one_fire_at_a_time_is_named(chain):
    _, second = Puppet(chain, fund=21 * COIN).schedule_many(2, 10)
    chain.advance(20)
    told = chain.explain(second)
    assert stretches(told) == [(10, 10, "payer_busy")]
    assert "Keep 11 coins" in advice(told)


@pytest.mark.chain(policy="aging", max_intake_per_block=2, max_fires_per_target=1)
def test_the_intake_limit_is_told_from_the_quota_within_one_height(chain):
    ids = Puppet(chain).schedule_many(5, 10)
    chain.advance_to(10)
    causes = [[wait.cause for wait in chain.explain(one).waits] for one in ids]
    assert sorted(causes[:2]) == [[], ["target_quota"]]
    assert causes[2:] == [["intake_limit"]] * 3
    chain.advance_to(20)
    told = chain.explain(ids[4])
    assert stretches(told) == [(10, 11, "intake_limit"), (12, 13, "target_quota")]
    assert "takes in 2 timers" in advice(told)


@pytest.mark.chain(max_intake_per_block=1)
def test_after_a_switch_to_the_auction_older_timers_wait_for_the_intake(chain):
    ids = Puppet(chain).schedule_many(3, 10)
    chain.governance.update_config(policy="auction")
    chain.advance(20)
    assert stretches(chain.explain(ids[2])) == [(10, 11, "intake_limit")]


@pytest.mark.chain(policy="auction", max_intake_per_block=1)
def test_timers_of_an_earlier_auction_wait_for_the_intake_too(chain):
    ids = Puppet(chain).schedule_many(3, 10)
    chain.governance.update_config(policy="fifo", at_height=3)
    chain.governance.update_config(policy="auction", at_height=5)
    chain.advance(20)
    assert stretches(chain.explain(ids[2])) == [(10, 11, "intake_limit")]


@pytest.mark.chain(policy="aging", max_intake_per_block=2, max_fires_per_target=1)
def test_a_window_that_ends_among_timers_at_their_quota_is_told_apart(chain):
    Puppet(chain).schedule_many(10, 10)
    timer_id = Puppet(chain).schedule(10)
    chain.advance(30)
    told = chain.explain(timer_id)
    assert stretches(told) == [(10, 14, "intake_limit"), (15, 16, "window_full")]
    assert "passing over 2 timers" in advice(told)


@pytest.mark.parametrize("policy", ["fifo", "aging", "auction"])
def test_a_timer_beyond_the_window_is_told_its_size(policy):
    chain = Chain(policy=policy, **lane_for(1), **ONE_REMOVAL)
    Puppet(chain).schedule_many(4, 10)
    chain.advance(20)
    told = chain.explain(fired(chain)[-1])
    assert stretches(told) == [(10, 11, "window_full"), (12, 12, "lane_full")]
    assert "after 2 timers" in told.waits[0].detail
    assert "at most 2 timers" in advice(told)


@pytest.mark.chain(**ONE_REMOVAL)
def test_expired_and_unfunded_timers_wait_for_their_removal(chain):
    expired = Puppet(chain).schedule_many(3, 10, expires_at=5)[-1]
    unfunded = Puppet(chain, fund=0).schedule_many(2, 20)[-1]
    chain.advance_to(20)
    assert "Give the payer 11 coins before" in advice(chain.explain(unfunded))
    chain.advance_to(30)
    assert stretches(chain.explain(expired)) == [(10, 11, "expired_awaiting_removal")]
    assert "expires_at to 10 or later" in advice(chain.explain(expired))
    assert stretches(chain.explain(unfunded)) == [(20, 20, "unfunded_awaiting_removal")]


@pytest.mark.chain(max_carry_forward=1, **lane_for(1), **ONE_REMOVAL)
def test_a_dead_letter_waits_for_its_removal(chain):
    last = Puppet(chain).schedule_many(5, 10)[-1]
    chain.advance_to(11)
    assert "can no longer fire" in advice(chain.explain(last))
    chain.advance_to(20)
    told = chain.explain(last)
    assert stretches(told) == [(10, 10, "window_full"), (11, 13, "dead_letter_awaiting_removal")]
    assert (told.status, told.ended_at) == ("dead_lettered", 13)


@pytest.mark.chain(**lane_for(1))
def test_a_wait_ends_with_the_last_block_that_judged_the_timer(chain):
    puppet = Puppet(chain)
    puppet.schedule_many(4, 10)
    cancelled, moved = (chain.set_timeout(puppet.address, 10, open_script()) for _ in range(2))
    puppet.schedule_many(2, 30)
    chain.advance_to(11)
    chain.cancel_timer(cancelled)
    chain.update_timer(moved, due_height=30)
    chain.advance_to(40)
    assert stretches(chain.explain(cancelled)) == [(10, 11, "lane_full")]
    assert stretches(chain.explain(moved)) == [(10, 11, "lane_full"), (30, 31, "lane_full")]


@pytest.mark.chain(**lane_for(1))
def test_the_waits_of_a_retry_and_of_a_watch_are_found(chain):
    puppet = Puppet(chain)
    retried, watch_id = puppet.schedule(10, do.fail(), retries=1), puppet.watch([b"k"])
    puppet.schedule(11)
    puppet.schedule(20)
    chain.advance_to(19)
    puppet.run(do.set_state(b"k", b"v"))
    chain.advance(5)
    assert stretches(chain.explain(retried)) == [(11, 11, "lane_full")]
    assert stretches(chain.explain(watch_id)) == [(20, 20, "lane_full")]


@pytest.mark.chain(**lane_for(1))
def test_a_change_of_policy_starts_a_new_stretch(chain):
    Puppet(chain).schedule_many(5, 10)
    chain.governance.update_config(policy="aging", at_height=12)
    chain.advance(20)
    told = chain.explain(fired(chain)[-1])
    assert [(w.first_height, w.last_height, w.policy) for w in told.waits] == [
        (10, 11, "fifo"),
        (12, 13, "aging"),
    ]


@pytest.mark.chain(**lane_for(1))
def test_only_the_end_of_a_very_long_wait_is_read(chain, monkeypatch):
    monkeypatch.setattr(waits, "MAX_BLOCKS", 3)
    ids = Puppet(chain).schedule_many(9, 10)
    chain.advance_to(15)
    told = chain.explain(ids[-1])
    assert stretches(told) == [(13, 15, "lane_full")]
    assert told.notes == ("The first 3 blocks of its waiting are left out.",)

"""Changing parameters, switching policy, and the emergency instructions."""

from itertools import permutations

import pytest

from blocktimer import Chain, Incompatible, InvalidInput
from blocktimer.rules.versions import NEWEST
from tests.support import POLICIES, Puppet, assert_all_ended, do, fired, heights, lane_for, reverts, story


def test_a_change_applies_from_the_next_block_or_a_stated_height(chain):
    chain.governance.update_config(max_retries=5)
    chain.governance.update_config(max_retries=7, at_height=50)
    with reverts("ERR_INVALID_PARAM", "at_height"):
        chain.governance.update_config(max_retries=9, at_height=1)
    in_force = {}
    for height in (1, 2, 49, 50):
        chain.advance_to(height - 1)
        in_force[height] = chain.params.max_retries
    assert in_force == {1: 3, 2: 5, 49: 5, 50: 7}
    assert [(e.topic, e.effective_height) for e in chain.events("ConfigUpdated")] == [
        ("timer_config.updated", h) for h in (2, 50)
    ]


@pytest.mark.parametrize(
    ("name", "accepted", "refused"),
    [
        ("lane_cycles", 550_000, 549_999),
        ("gc_cycles_per_block", 1_000, 999),
        ("min_gas_limit", 250_000, 250_001),
        ("cycle_basefee", 10_000, 9_999),
        ("block_cycles", 10_000_000, 9_999_999),
        ("policy", "aging", "ageing"),
        *(
            (budget, 1, 0)
            for budget in (
                *("max_fires_per_block", "max_fires_per_target", "max_intake_per_block", "cron_limit"),
                *("max_watch_hits_per_block", "message_cycles_per_block", "max_carry_forward", "ring_blocks"),
            )
        ),
    ],
)
def test_values_that_could_stall_the_chain_are_refused(name, accepted, refused):
    with pytest.raises(InvalidInput, match=name):
        Chain(**{name: refused})
    chain = Chain()
    with reverts("ERR_INVALID_PARAM", name):
        chain.governance.update_config(**{name: refused})
    chain.governance.update_config(**{name: accepted})
    chain.advance()
    assert getattr(chain.params, name) == accepted


def test_a_misspelt_parameter_gets_the_nearest_name():
    with pytest.raises(InvalidInput, match="did you mean 'lane_cycles'"):
        Chain(lane_cycle=1)


def test_a_change_that_would_break_a_waiting_one_is_refused(chain):
    chain.governance.update_config(lane_cycles=600_000, at_height=50)
    with reverts("ERR_INVALID_PARAM"):
        chain.governance.update_config(max_cycles_per_fire=600_001)


def test_only_system_deployers_govern_and_they_can_hand_over(chain, puppet):
    heir, timer, governance = chain.account("heir"), puppet.schedule(9, expires_at=5), chain.governance
    (founder,) = chain.params.system_deployers
    governance.update_config(system_deployers=[heir])
    chain.advance()
    for instruction in (
        lambda sender: governance.update_config(max_retries=1, sender=sender),
        lambda sender: governance.extend_timer(timer, 2**62, sender=sender),
        lambda sender: governance.cancel_timer(timer, sender=sender),
    ):
        with reverts("ERR_UNAUTHORIZED"):
            instruction(founder)
        instruction(heir)
    _, extended, cancelled = chain.events(timer_id=timer)
    assert (extended.topic, extended.expires_at) == ("timer.extended_by_governance", 2_592_002)
    assert cancelled.topic == "timer.cancelled_by_governance"


def test_governance_decides_who_may_deploy(chain):
    chain.governance.update_config(deployers=[alice := chain.account("alice")])
    chain.advance()
    with reverts("ERR_UNAUTHORIZED"):
        Puppet(chain)
    assert [Puppet(chain, sender=alice).address] == chain.actors()


def test_a_newer_protocol_version_stops_the_chain_before_its_height(chain):
    chain.governance.update_config(protocol_version=NEWEST.version + 1, at_height=10)
    chain.advance_to(9)
    with pytest.raises(Incompatible):
        chain.advance()
    assert chain.height == 9


@pytest.mark.parametrize(
    "route",
    [
        *permutations(POLICIES, 2),
        *permutations(POLICIES),
        ("aging", "fifo", "aging"),
        ("auction", "aging", "auction"),
    ],
    ids="-".join,
)
def test_switching_policy_loses_and_repeats_nothing(route):
    chain = Chain(policy=route[0], max_intake_per_block=3, max_watch_hits_per_block=2, **lane_for(2))
    puppet = Puppet(chain)
    watches = [puppet.watch(["k"]) for _ in range(7)]
    timers = [puppet.schedule(3 + n % 9, bid_fp=n % 4, max_priority_fee_per_cycle=n % 5) for n in range(60)]
    for step, policy in enumerate(route[1:]):
        chain.governance.update_config(policy=policy, at_height=6 + 2 * step)
    chain.advance_to(3)
    puppet.run(do.set_state("k", b"v"))
    chain.advance(100)
    assert sorted(fired(chain)) == sorted(timers + watches)
    puppet.run(*map(do.cancel_timer, watches))
    assert_all_ended(chain)


@pytest.mark.parametrize("route", [("aging", "fifo"), ("fifo", "auction"), ("auction", "fifo")], ids="-".join)
def test_carry_forward_counts_from_the_switch(route):
    chain = Chain(policy=route[0], max_carry_forward=4, **lane_for(1))
    Puppet(chain).schedule_many(8, 3)
    chain.governance.update_config(policy=route[1], at_height=6)
    chain.advance(20)
    assert (heights(chain, "TimerFired"), heights(chain, "TimerDeadLettered")) == ([*range(3, 10)], [9])


def test_a_backlog_moves_to_fifo_oldest_first_and_a_kept_bid_is_read_later():
    puppet = Puppet(chain := Chain(policy="auction", **lane_for(1)))
    old, newer = (puppet.schedule(height, max_priority_fee_per_cycle=height) for height in (3, 4))
    winners = [puppet.schedule(height, max_priority_fee_per_cycle=9) for height in (3, 4)]
    bidder = puppet.schedule(20, bid_fp=5 << 96)
    chain.governance.update_config(policy="fifo", at_height=5)
    chain.governance.update_config(policy="aging", at_height=10)
    chain.advance(30)
    assert fired(chain) == [*winners, old, newer, bidder]
    last = chain.events("TimerFired")[-1]
    assert (last.tip, story(chain, bidder)) == (5 * last.cycles_used, [("TimerFired", 20)])

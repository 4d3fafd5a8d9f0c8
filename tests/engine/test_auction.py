"""Tips, the lane basefee and the fairness weight of the `auction` policy."""

import pytest

from blocktimer import Chain
from tests.support import BASEFEE, Puppet, assert_all_ended, do, fired, heights, lane_for, reverts, story


def auction(fires, **params):
    return Chain(policy="auction", **lane_for(fires) | params)


def tips(chain):
    return [fire.tip / fire.cycles_used for fire in chain.events("TimerFired")]


def test_of_ten_timers_with_room_for_six_the_highest_tips_fire_first():
    chain = auction(6)
    for tip in (50, 700, 10, 1000, 300, 200, 800, 100, 500, 400):
        Puppet(chain).schedule(1_000, max_priority_fee_per_cycle=tip)
    chain.advance(1_010)
    assert tips(chain) == [1000, 800, 700, 500, 400, 300, 200, 100, 50, 10]
    assert heights(chain, "TimerFired") == [1_000] * 6 + [1_001] * 4
    assert_all_ended(chain)


def test_the_tip_is_cut_to_what_the_max_fee_leaves():
    puppet = Puppet(chain := auction(9))
    puppet.schedule(3, max_fee_per_cycle=BASEFEE + 5, max_priority_fee_per_cycle=900)
    puppet.schedule(3, max_priority_fee_per_cycle=50_000)
    puppet.schedule(3, max_fee_per_cycle=10**6, max_priority_fee_per_cycle=6)
    chain.advance(3)
    assert tips(chain) == [BASEFEE, 6, 5]


def test_the_default_tip_is_the_lower_median_of_the_previous_block():
    puppet = Puppet(chain := auction(9))
    for tip in (40, 30, 20, 10):
        puppet.schedule(3, max_priority_fee_per_cycle=tip)
    puppet.schedule(4), puppet.schedule(4, max_priority_fee_per_cycle=0)
    puppet.schedule(6, max_priority_fee_per_cycle=7), puppet.schedule(8)
    chain.advance(9)
    assert tips(chain) == [40, 30, 20, 10, 20, 0, 7, 0]


def test_a_max_fee_under_the_basefee_is_refused_only_in_the_auction(chain, puppet, policy):
    puppet.schedule(5, max_fee_per_cycle=BASEFEE)
    if policy == "auction":
        with reverts("ERR_BELOW_BASEFEE"):
            puppet.schedule(5, max_fee_per_cycle=BASEFEE - 1)
    else:
        assert chain.timer(puppet.schedule(5, max_fee_per_cycle=1)).max_fee_per_cycle == 1


def test_a_priced_out_timer_waits_for_the_basefee_to_fall():
    puppet = Puppet(chain := auction(2))
    for _ in range(2):
        puppet.schedule(3, do.spin())
    timer = puppet.schedule(4, max_fee_per_cycle=BASEFEE)
    chain.advance(9)
    assert [chain.block(height).summary.prices.lane_basefee for height in (3, 4, 5)] == [
        10_000,
        11_250,
        10_000,
    ]
    assert story(chain, timer) == [("TimerFired", 5)]


@pytest.mark.parametrize(
    ("used", "following"),
    [
        (100_000, 80_000),
        (100_001, 80_001),
        (105_000, 84_000),
        (95_000, 76_000),
        (200_000, 90_000),
        (20_000, 70_000),
    ],
)
def test_the_lane_basefee_follows_the_cycles_that_fires_used(used, following):
    puppet = Puppet(chain := Chain(policy="auction", **lane_for(1, 200_000)))
    puppet.schedule(3, do.spin(), gas_limit=used)
    chain.governance.update_config(at_height=3, cycle_basefee=80_000)
    chain.advance(3)
    assert chain.prices.lane_basefee == following


def test_fires_pay_the_lane_basefee_and_transactions_the_cycle_basefee():
    puppet = Puppet(chain := auction(1))
    puppet.schedule(3, do.spin()), puppet.schedule(4)
    chain.advance(3)
    assert chain.transfer(puppet.address, 1).fee == 5_000 * BASEFEE
    chain.advance()
    assert [fire.fee / fire.cycles_used for fire in chain.events("TimerFired")] == [10_000, 11_250]


def test_a_limit_over_the_auctions_cap_is_accepted_with_a_warning_and_cut():
    puppet = Puppet(chain := Chain(policy="auction"))
    puppet.schedule(3, gas_limit=250_000)
    assert chain.warnings() == []
    puppet.schedule(3, gas_limit=250_001)
    chain.advance(3)
    assert (len(chain.warnings()), [e.gas_limit for e in chain.events("TimerFired")]) == (1, [250_000] * 2)


def with_history(*fire_counts, **params):
    """Owners that had so many fires in block 2."""
    chain = auction(50, **params)
    owners = [Puppet(chain) for _ in fire_counts]
    for owner, count in zip(owners, fire_counts, strict=True):
        owner.schedule_many(count, 2)
    return chain, owners


@pytest.mark.parametrize(
    ("rival", "rival_tip", "rival_wins"),
    [(1, 114, False), (1, 115, True), (2, 200, False), (2, 201, True), (3, 201, True)],
)
def test_owners_with_fewer_recent_fires_weigh_more(rival, rival_tip, rival_wins):
    # The median of 1, 4 and 9 fires is 4, so the weights are 2, 1.75, 1 and 1.
    chain, owners = with_history(0, 1, 4, 9)
    newcomer = owners[0].schedule(5, max_priority_fee_per_cycle=100)
    other = owners[rival].schedule(5, max_priority_fee_per_cycle=rival_tip)
    chain.advance(5)
    assert fired(chain, 5) == ([other, newcomer] if rival_wins else [newcomer, other])


@pytest.mark.parametrize(("height", "still_counts"), [(12, True), (13, False)])
def test_fires_count_for_the_length_of_the_fairness_window(height, still_counts):
    chain, (newcomer, regular) = with_history(0, 1, fairness_window_blocks=10)
    low = newcomer.schedule(height, max_priority_fee_per_cycle=100)
    high = regular.schedule(height, max_priority_fee_per_cycle=101)
    chain.advance(height)
    assert fired(chain, height) == ([low, high] if still_counts else [high, low])


def test_ties_go_by_due_height_then_id():
    puppet = Puppet(chain := auction(1))
    newer, older = puppet.schedule_many(3, 4), puppet.schedule_many(3, 3)
    chain.advance(20)
    assert fired(chain) == sorted(older) + sorted(newer)


def test_a_raised_tip_moves_a_waiting_timer_up():
    puppet = Puppet(chain := auction(1))
    a, b, c = (puppet.schedule(3, max_priority_fee_per_cycle=tip) for tip in (3, 2, 1))
    chain.advance(3)
    puppet.run(do.update_timer(c, max_priority_fee_per_cycle=9))
    chain.advance(9)
    assert fired(chain) == [a, c, b]


def test_a_new_high_bid_beats_a_backlog_larger_than_the_window():
    puppet = Puppet(chain := auction(1, max_timers_per_actor=5_000))
    puppet.schedule_many(4_200, 3, max_priority_fee_per_cycle=1)
    bidder = puppet.schedule(4, max_priority_fee_per_cycle=2)
    chain.advance_to(4)
    assert fired(chain, 4) == [bidder]

import pytest

from blocktimer import Chain, InvalidInput
from tests.insight.helpers import IDLE, as_json, deploy_loop
from tests.support import ONE_FP, POLICIES, Puppet, fired, heights, lane_for


def crowded(policy, **bids):
    """Room for two a block, with five due at 9 and four at 10."""
    chain = Chain(policy=policy, carry_order="oldest_first", **lane_for(2))
    crowd = Puppet(chain)
    crowd.schedule_many(5, 9, **bids)
    crowd.schedule_many(4, 10, **bids)
    return chain


def tried(chain, height, fund, **options):
    chain = chain.fork()
    timer_id = Puppet(chain, fund=fund).schedule(height, **options)
    chain.advance_to(height + 30)
    return chain, timer_id


@pytest.mark.parametrize("policy", POLICIES)
def test_an_empty_height_needs_exactly_the_quoted_balance(policy):
    chain = Chain(policy=policy)
    told = chain.quote(10, gas_limit=30_000)
    assert (told.timers, told.cycles_reserved, told.expected_delay, told.method) == (0, 0, 0, "trial")
    for fund, status in ((told.balance_needed, "fired"), (told.balance_needed - 1, "unfunded")):
        after, timer_id = tried(chain, 10, fund, gas_limit=30_000)
        assert after.explain(timer_id).status == status


@pytest.mark.parametrize(("policy", "delay"), [("fifo", 3), ("aging", 3), ("auction", 1)])
def test_the_delay_holds_when_tried(policy, delay):
    # In the auction the newcomer pays the median tip, and wins by its weight once the crowd has fired.
    chain = crowded(policy, bid_fp=ONE_FP, max_priority_fee_per_cycle=9)
    if policy == "auction":
        Puppet(chain).schedule_many(2, 10, max_priority_fee_per_cycle=10)
        Puppet(chain).schedule_many(2, 10, max_priority_fee_per_cycle=1)
    told = chain.quote(10)
    after, timer_id = tried(chain, 10, told.balance_needed)
    assert heights(after, "TimerFired", timer_id) == [10 + told.expected_delay] == [10 + delay]
    assert f"fires at {10 + delay}" in str(told)


@pytest.mark.parametrize("policy", ["aging", "auction"])
def test_no_luck_in_a_tie_is_counted_on(policy):
    chain = Chain(policy=policy, **lane_for(1))
    for _ in range(4):
        Puppet(chain).schedule(10)
    assert chain.quote(10).expected_delay == 4


@pytest.mark.parametrize("policy", ["aging", "auction"])
def test_the_bid_goes_first_when_tried(policy):
    chain = crowded(policy, bid_fp=5 * ONE_FP, max_priority_fee_per_cycle=300)
    told = chain.quote(10)
    after, timer_id = tried(chain, 10, told.balance_needed_to_go_first, **told.bid_to_go_first)
    assert fired(after, 10)[0] == timer_id
    assert (told.timers, told.cycles_reserved, told.lane_cycles) == (4, 400_000, 200_000)
    assert as_json(told)["bid_to_go_first"] == told.bid_to_go_first


def test_under_aging_no_smaller_bid_goes_first():
    chain = crowded("aging", bid_fp=5 * ONE_FP)
    bid = chain.quote(10).bid_to_go_first["bid_fp"]
    assert bid == (100 + 5) * ONE_FP + 1
    after, timer_id = tried(chain, 10, 10**12, bid_fp=bid - 1)
    assert fired(after, 10)[0] != timer_id


@pytest.mark.chain(policy="auction", **lane_for(1))
def test_the_bid_holds_for_an_owner_with_the_lowest_weight(chain):
    busy = Puppet(chain)
    busy.schedule_many(3, 3)
    Puppet(chain).schedule(10, max_priority_fee_per_cycle=300)
    timer_id = busy.schedule(10, **chain.quote(10).bid_to_go_first)
    chain.advance(10)
    assert fired(chain, 10) == [timer_id]


@pytest.mark.parametrize("params", [{}, {"policy": "aging", "w_bid": 0}])
def test_where_bids_do_not_count_none_is_given(params):
    told = Chain(**params).quote(10)
    assert told.bid_to_go_first is None
    assert "no bid changes the order" in str(told)


@pytest.mark.chain(**lane_for(1))
def test_a_loop_that_will_land_on_the_height_is_counted_in_the_delay(chain):
    deploy_loop(chain, period=1)
    chain.set_timeout(Puppet(chain).address, 20)
    told = chain.quote(20)
    after, timer_id = tried(chain, 20, told.balance_needed)
    assert heights(after, "TimerFired", timer_id) == [20 + told.expected_delay] == [21]


@pytest.mark.chain(max_carry_forward=3, max_ttl_blocks=50, **lane_for(1))
def test_a_timer_that_would_never_fire_is_told_so(chain):
    Puppet(chain).schedule_many(3, 10)
    assert (chain.quote(10).outcome, chain.quote(10).expected_delay) == ("dead_lettered", None)
    assert (chain.quote(51).outcome, chain.quote(52).outcome) == ("fires", "expires")
    assert "expires at 51" in str(chain.quote(52))


@pytest.mark.parametrize("policy", POLICIES)
def test_a_height_out_of_reach_gets_an_estimate_that_says_so(policy):
    chain = Chain(policy=policy, **lane_for(2))
    deploy_loop(chain)
    for _ in range(5):
        Puppet(chain).schedule(500, bid_fp=ONE_FP, max_priority_fee_per_cycle=9)
    estimate, trial = chain.quote(500, max_cycles=50_000), chain.quote(500)
    assert (estimate.method, trial.method) == ("estimate", "trial")
    assert (estimate.expected_delay, estimate.bid_to_go_first) == (2, trial.bid_to_go_first)


def test_a_sealed_height_is_refused_and_the_open_one_means_the_next(chain):
    chain.advance(5)
    with pytest.raises(InvalidInput, match="is past, as the chain is at 5; quote 7 or later"):
        chain.quote(5)
    assert (chain.quote(6).height, chain.quote(7).height, chain.quote(7).notes) == (7, 7, ())
    with pytest.raises(InvalidInput, match="gas_limit must be between 10,000 and 550,000"):
        chain.quote(9, gas_limit=9_999)


@pytest.mark.parametrize("limits", [{}, {"gas_limit": 400_000}, {"gas_limit": 30_000, "cell_limit": 50}])
@pytest.mark.parametrize("policy", POLICIES)
def test_a_booking_costs_what_was_quoted(policy, limits):
    chain = Chain(policy=policy)
    actor = chain.deploy(IDLE)
    chain.advance(3)
    for sold in range(2):
        told = chain.quote(10, **limits)
        chain.set_timer(actor, "tick", height=10, booked=True, **limits)
        booked = chain.events("TimerBooked")[-1]
        assert (told.booking_premium, told.booking_deposit) == (booked.premium, booked.deposit)
        assert (told.booking_room, told.first_bookable_height) == (4_400_000 - sold * booked.gas_limit, 10)
    assert "booked=True" not in str(told)


@pytest.mark.chain(booked_cycles_per_block=100_000, **lane_for(1))
def test_a_timer_that_would_wait_is_told_to_book_and_where(chain):
    actor = chain.deploy(IDLE)
    Puppet(chain).schedule_many(3, 10)
    assert "use set_timer with height=10 and booked=True" in str(chain.quote(10))
    timer_id = chain.set_timer(actor, "tick", height=10, booked=True)
    full = chain.quote(10)
    assert (full.booking_room, full.booking_premium, full.first_bookable_height) == (0, None, 11)
    assert "the nearest height with enough is 11" in str(full)
    chain.advance_to(10)
    assert fired(chain, 10)[0] == timer_id


def test_a_cell_limit_lowers_the_balance_to_exactly_what_is_needed(chain):
    told = chain.quote(10, cell_limit=100)
    for fund, status in ((told.balance_needed, "fired"), (told.balance_needed - 1, "unfunded")):
        after, timer_id = tried(chain, 10, fund, cell_limit=100)
        assert after.explain(timer_id).status == status


def test_a_far_height_points_to_set_timer_where_the_protocol_has_it():
    far = Chain(max_ttl_blocks=50).quote(60)
    assert (far.booking_room, far.booking_premium, far.first_bookable_height) == (0, None, None)
    assert "set_timer" in far.notes[0]
    old = Chain(protocol_version=1, max_ttl_blocks=50)
    told = old.quote(60)
    assert (told.booking_room, told.booking_premium, told.booking_deposit) == (None, None, None)
    assert "book" not in str(told)
    assert "extend_timer in the last 50 blocks" in told.notes[0]
    with pytest.raises(InvalidInput, match="protocol"):
        old.quote(10, cell_limit=5)

"""`backed_bids`: a tip counts only as far as it is held, and a place that is taken is paid for."""

import pytest

from blocktimer import COIN, Chain
from blocktimer.primitives.address import DEPOSITS_ADDRESS
from tests.support import BASEFEE, Puppet, assert_all_ended, do, fired, heights, lane_for, reverts, story

LIMIT = 100_000
UNTIPPED = LIMIT * BASEFEE


@pytest.fixture(params=["aging", "auction"])
def policy(request):
    return request.param


@pytest.fixture(params=["limit", "use"])
def make(request, policy):
    """Room for one heavy fire a block."""
    terms = {"policy": policy, "lane_accounting": request.param, "backed_bids": True, **lane_for(1)}
    return lambda **more: Chain(**terms | {"fairness_percent": 0} | more)


@pytest.fixture
def chain(make):
    return make()


def bid(tip):
    return {"bid_fp": tip << 96, "max_priority_fee_per_cycle": tip, "max_fee_per_cycle": tip + 10**6}


def held(chain):
    return chain.balance(DEPOSITS_ADDRESS)


def forfeits(chain):
    return [(charge.timer_id, charge.fee) for charge in chain.events("TimerCharged")]


def test_the_tip_is_held_from_scheduling_and_a_run_pays_only_for_its_use(chain, puppet):
    before, timer = puppet.balance, puppet.schedule(5, **bid(700))
    assert before - puppet.balance == held(chain) == LIMIT * 700
    chain.advance(5)
    (fire,) = chain.events("TimerFired")
    assert (fire.tip, before - puppet.balance) == (700 * fire.cycles_used, fire.fee)
    assert story(chain, timer) == [("TipHeld", 1), ("TimerFired", 5)]
    assert_all_ended(chain)


def test_under_fifo_nothing_is_held():
    chain = Chain(backed_bids=True)
    Puppet(chain).schedule(5, **bid(700))
    assert (held(chain), chain.events("TipHeld")) == (0, [])


def test_a_tip_that_its_payer_cannot_afford_ranks_and_is_paid_as_far_as_half_its_money_goes(chain, puppet):
    short = Puppet(chain, fund=UNTIPPED + 600 * LIMIT)
    partly = short.schedule(5, cell_limit=0, **bid(10**6))
    above, below = puppet.schedule(5, **bid(301)), puppet.schedule(5, **bid(0))
    chain.advance(8)
    assert chain.block(5).manifest == [above, partly, below]
    (fire,) = chain.events("TimerFired", timer_id=partly)
    assert fire.tip == 300 * fire.cycles_used
    assert chain.events("TipHeld")[0].is_mishap


def test_an_update_holds_the_tip_afresh(chain, puppet):
    poor = Puppet(chain, fund=0)
    timer = poor.schedule(5, **bid(700))
    assert held(chain) == 0
    chain.transfer(poor.address, 100 * COIN)
    poor.run(do.update_timer(timer, due_height=6))
    assert held(chain) == LIMIT * 700
    poor.run(do.update_timer(timer, gas_limit=10_000))
    assert held(chain) == 10_000 * 700


def test_a_signer_with_little_money_backs_its_tip_in_the_same_transaction(chain, puppet):
    alice = chain.account("alice", 10 * COIN)
    chain.set_timeout(puppet.address, 5, sender=alice, **bid(700))
    assert held(chain) == LIMIT * 700


def test_a_reverted_request_holds_nothing(chain, puppet):
    with reverts("ERR_HANDLER_RAISED"):
        puppet.run(do.schedule_timer(5, b"", **bid(700)), do.fail())
    assert held(chain) == 0


@pytest.mark.parametrize(
    "ending", ["cancelled early", "paused", "outbid to the end", "cancelled while outbid"]
)
def test_what_is_held_comes_back(chain, puppet, ending):
    rival, before = Puppet(chain), puppet.balance
    for height in (5, 6, 7):
        rival.schedule(height, **bid(5_000))
    timer = puppet.schedule(5, expires_at=6, **bid(700))
    chain.advance(5 if ending == "cancelled while outbid" else 2)
    if ending != "outbid to the end":
        puppet.run((do.pause_timer if ending == "paused" else do.cancel_timer)(timer))
    chain.advance(10)
    assert (puppet.balance, held(chain), forfeits(chain)) == (before, 0, [])


def test_a_timer_that_takes_a_place_and_is_unfunded_loses_it(chain, puppet):
    timer = puppet.schedule(5, **bid(700))
    puppet.run(do.transfer_balance(chain.account("alice"), puppet.balance))
    chain.advance(4)
    burned = chain.burned
    chain.advance()
    assert forfeits(chain) == [(timer, LIMIT * 700)]
    assert (chain.burned - burned, puppet.balance) == (LIMIT * 700, 0)
    assert_all_ended(chain)


@pytest.mark.parametrize(
    ("short_by", "cycles"), [(1, 5_000), (UNTIPPED // 2, 5_000), (UNTIPPED // 2 + 1, LIMIT)]
)
def test_a_payer_that_is_only_a_little_short_pays_only_for_the_place(chain, puppet, short_by, cycles):
    timer = puppet.schedule(5, cell_limit=0, **bid(700))
    puppet.run(do.transfer_balance(chain.account("alice"), puppet.balance - UNTIPPED + short_by))
    chain.advance(5)
    assert forfeits(chain) == [(timer, cycles * 700)]
    assert_all_ended(chain)


def test_a_timer_that_takes_a_place_and_is_cancelled_loses_it(make, policy):
    chain = make(**lane_for(2))
    puppet = Puppet(chain)
    before, doomed = puppet.balance, puppet.schedule(5, **bid(700))
    puppet.schedule(5, do.cancel_timer(doomed), **bid(800))
    chain.advance(5)
    cannot_recall = (policy, chain.params.lane_accounting) == ("aging", "limit")
    assert forfeits(chain) == ([] if cannot_recall else [(doomed, LIMIT * 700)])
    fees = [event.fee for event in chain.events("TimerFired") + chain.events("TimerCharged")]
    assert before - puppet.balance == sum(fees)
    assert_all_ended(chain)


@pytest.mark.parametrize(("timers", "forfeit"), [(20, 0), (21, 5_000 * 700)])
def test_an_expired_timer_pays_for_its_place_only_in_a_full_window(make, timers, forfeit):
    chain = make(lane_accounting="use", gc_cycles_per_block=1_000)
    puppet = Puppet(chain)
    before = puppet.balance
    puppet.schedule_many(timers, 5, expires_at=4, **bid(700))
    chain.advance(5)
    assert before - puppet.balance == timers * forfeit
    assert_all_ended(chain)


def test_each_run_of_a_repeat_a_retry_and_a_watch_is_backed(chain, puppet):
    puppet.set_timer(every=10, times=2, **bid(700))
    puppet.schedule(15, do.fail(), retries=1, **bid(700))
    puppet.watch([b"k"], expires_at=40, **bid(700))
    chain.advance(30)
    puppet.run(do.set_state(b"k", b"v"))
    chain.advance(20)
    assert heights(chain, "TipHeld") == [1, 1, 11, 15, 31]
    assert [fire.tip // fire.cycles_used for fire in chain.events("TimerFired")] == [700] * 5
    assert_all_ended(chain)


def test_what_is_held_counts_against_an_allowance_and_toward_its_run(chain):
    app, alice = Puppet(chain, fund=0), chain.account("alice")
    chain.sponsor(app.address, limit := UNTIPPED + 700 * LIMIT, sender=alice)
    app.schedule(5, fee_payer=alice, cell_limit=0, **bid(700))
    assert chain.allowance(alice, app.address).left == UNTIPPED
    chain.advance(5)
    (fire,) = chain.events("TimerFired")
    assert chain.allowance(alice, app.address).left == limit - fire.fee


@pytest.mark.parametrize("trigger", ["clock", "height"])
def test_a_full_intake_also_takes_the_highest_backed_tips(make, trigger):
    chain = make(max_intake_per_block=3, **lane_for(20))
    puppet, now = Puppet(chain), chain.time_ms
    early, late = ({"at_ms": now + ms} if trigger == "clock" else {"height": 5} for ms in (4_500, 5_000))
    for _ in range(10):
        puppet.set_timer(**early)
    by_tip = {tip: puppet.set_timer(**late, **bid(tip)) for tip in (1, 9_000, 300, 40_000)}
    chain.advance(5)
    assert fired(chain, 5)[:3] == [by_tip[40_000], by_tip[9_000], by_tip[300]]
    chain.advance(10)
    assert len(fired(chain)) == 14
    assert_all_ended(chain)


def test_switching_backing_off_returns_what_is_held_at_the_run(chain, puppet):
    puppet.schedule(5, **bid(700))
    chain.governance.update_config(backed_bids=False, policy="fifo")
    chain.advance(5)
    assert chain.events("TimerFired")[0].tip == 0
    assert_all_ended(chain)


@pytest.mark.parametrize(("new_tip", "place"), [(2_000, 0), (700, 1), (0, 2)])
def test_a_waiting_timer_ranks_by_its_new_bid_and_pays_that(chain, puppet, new_tip, place):
    for tip in (1_000, 900, 500):
        puppet.schedule(5, **bid(tip))
    waiting = puppet.schedule(5, **bid(600))
    chain.advance(5)
    puppet.run(do.update_timer(waiting, **bid(new_tip)))
    assert held(chain) == LIMIT * (900 + 500 + new_tip)
    chain.advance(3)
    (fire,) = chain.events("TimerFired", timer_id=waiting)
    assert (fire.height, fire.tip) == (6 + place, new_tip * fire.cycles_used)


def test_a_signer_who_bids_more_than_it_has_still_fires(chain, puppet):
    alice = chain.account("alice", 1_000 * COIN)
    timer = chain.set_timeout(puppet.address, 5, sender=alice, **bid(10**9))
    chain.advance(5)
    assert (heights(chain, "TimerFired", timer), forfeits(chain)) == ([5], [])


@pytest.mark.parametrize("is_sponsored", [False, True])
def test_a_tip_that_was_held_is_paid_although_the_basefee_has_fallen(make, is_sponsored):
    chain = make(cycle_basefee=10 * BASEFEE)
    app, alice = Puppet(chain), chain.account("alice")
    chain.sponsor(app.address, 100 * COIN, sender=alice)
    tip = {"bid_fp": 5 * BASEFEE << 96, "max_priority_fee_per_cycle": 5 * BASEFEE}
    app.schedule(500, fee_payer=alice if is_sponsored else None, **tip)
    chain.advance(500)
    (fire,) = chain.events("TimerFired")
    assert (chain.prices.lane_basefee, fire.tip) == (BASEFEE, 5 * BASEFEE * fire.cycles_used)


def test_a_watch_from_protocol_1_keeps_what_is_held_for_it(policy):
    chain = Chain(protocol_version=1, policy=policy)
    puppet = Puppet(chain)
    puppet.watch([b"k"], expires_at=20, **bid(700))
    for change in ({"protocol_version": 2}, {"backed_bids": True}):
        chain.governance.update_config(**change)
        chain.advance()
    puppet.run(do.set_state(b"k", b"v"))
    chain.advance(30)
    (fire,) = chain.events("TimerFired")
    assert fire.tip == 700 * fire.cycles_used
    assert_all_ended(chain)


class TestAuction:
    @pytest.fixture
    def policy(self):
        return "auction"

    def test_the_default_tip_is_nothing(self, chain, puppet):
        puppet.schedule(5, **bid(700))
        puppet.schedule(6)
        chain.advance(6)
        assert [fire.tip // fire.cycles_used for fire in chain.events("TimerFired")] == [700, 0]

    @pytest.mark.parametrize(("quote", "paid"), [((10**6, 900), 900), ((10**6, 5), 700), ((0, 0), 700)])
    def test_an_agent_can_only_raise_the_backed_bid(self, chain, puppet, quote, paid):
        answer = b'{"max_fee_per_cycle": %d, "tip_per_cycle": %d}' % quote
        agent = chain.deploy(f"def get_gas_bid(context):\n    return {answer}")
        puppet.schedule(5, bid_agent=agent, **bid(700))
        chain.advance(5)
        (fire,) = chain.events("TimerFired")
        assert fire.tip == paid * fire.cycles_used

    def test_what_was_held_for_another_policys_bid_wins_no_place(self, make):
        chain = make(policy="aging", gc_cycles_per_block=1_000)
        puppet = Puppet(chain)
        puppet.schedule_many(30, 5, bid_fp=9_000 << 96)
        chain.governance.update_config(policy="auction")
        chain.advance()
        tipping = puppet.schedule(5, **bid(100))
        chain.advance(4)
        assert fired(chain, 5) == [tipping]

    def test_timers_that_are_priced_out_take_a_place_once(self, make):
        chain = make(gc_cycles_per_block=1_000)
        puppet = Puppet(chain)
        puppet.schedule_many(21, 5, max_priority_fee_per_cycle=50, max_fee_per_cycle=BASEFEE + 50)
        funded = puppet.schedule(5)
        chain.governance.update_config(min_basefee=2 * BASEFEE, cycle_basefee=2 * BASEFEE, at_height=5)
        chain.advance(30)
        window = len(chain.block(5).manifest)
        assert heights(chain, "TimerFired", funded) == [5 + 21 // window]

    def test_one_that_is_priced_out_in_a_full_window_pays_for_that_place_once(self, make):
        chain = make(lane_accounting="use", gc_cycles_per_block=1_000)
        Puppet(chain).schedule_many(21, 5, max_priority_fee_per_cycle=50, max_fee_per_cycle=BASEFEE + 50)
        chain.governance.update_config(min_basefee=2 * BASEFEE, cycle_basefee=2 * BASEFEE, at_height=5)
        chain.advance(30)
        assert [fee for _, fee in forfeits(chain)] == [5_000 * 50] * 21

    def test_a_tip_that_the_max_fee_cuts_holds_a_full_window_only_once(self, make):
        chain = make(lane_accounting="use", gc_cycles_per_block=1_000)
        puppet = Puppet(chain)
        puppet.schedule_many(21, 5, max_priority_fee_per_cycle=50, max_fee_per_cycle=2 * BASEFEE + 10)
        tipping = puppet.schedule(5, **bid(30))
        chain.governance.update_config(min_basefee=2 * BASEFEE, cycle_basefee=2 * BASEFEE, at_height=5)
        chain.advance(30)
        assert [fee for _, fee in forfeits(chain)] == [5_000 * 40] * 21
        assert fired(chain, 6) == [tipping]
        assert_all_ended(chain)

    def test_it_has_its_rank_back_once_the_basefee_has_come_down(self, make):
        chain = make(gc_cycles_per_block=1_000)
        puppet = Puppet(chain)
        tipping = puppet.schedule(5, max_priority_fee_per_cycle=50, max_fee_per_cycle=BASEFEE + 50)
        puppet.schedule_many(50, 6)
        chain.governance.update_config(cycle_basefee=BASEFEE + 100, at_height=5)
        chain.advance(6)
        assert (fired(chain, 5), fired(chain, 6)) == ([], [tipping])

    @pytest.mark.parametrize(
        ("percent", "new_owner_wins"), [(100, True), (43, True), (42, False), (0, False)]
    )
    def test_fairness_percent_bounds_what_a_new_owner_gains(self, make, percent, new_owner_wins):
        chain = make(fairness_percent=percent)
        regular, new = Puppet(chain), Puppet(chain)
        regular.schedule(3)
        timers = regular.schedule(5, **bid(1_000)), new.schedule(5, **bid(700))
        chain.advance(5)
        assert fired(chain, 5) == [timers[new_owner_wins]]

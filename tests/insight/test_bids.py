"""Advice on bids is followed as it is written, on a copy of the chain."""

import json

import pytest

from blocktimer import COIN, Chain
from tests.insight.helpers import advice, advised_bid, figure, runs, stretches
from tests.support import BASEFEE, ONE_FP, POLICIES, Puppet, do, fired, lane_for, open_script, script

BIDDING = ("aging", "auction")
PRESETS = ("spec", "public")
AGENT = """
def get_gas_bid(context):
    return pvm_host.get_state(b"bid") or b'{"max_fee_per_cycle": 20000, "tip_per_cycle": 3}'

def quote(payload):
    pvm_host.set_state(b"bid", payload)
"""


def tipping(tip):
    return {"bid_fp": tip * ONE_FP, "max_priority_fee_per_cycle": tip, "max_fee_per_cycle": tip + 9 * BASEFEE}


def one_a_block(policy, preset="spec", **params):
    """The window has 2 places by limit, and 21 by use."""
    return Chain(policy=policy, preset=preset, gc_cycles_per_block=1_000, **lane_for(1), **params)


def window(chain):
    return 21 if chain.params.lane_accounting == "use" else 2


def crowd_of(cause, chain):
    """Fills the window of block 10 with timers that tip 50 and do not run."""
    crowd, bid = Puppet(chain), tipping(50)
    if cause == "cancelled":
        # The first to be scheduled, and the highest bidder, cancels the rest.
        first = crowd.schedule(10, **tipping(60))
        ids = crowd.schedule_many(window(chain) - 1, 10, gas_limit=10_000, **bid)
        crowd.run(do.update_timer(first, payload=script(*map(do.cancel_timer, ids))))
        return
    if cause == "expired":
        crowd.schedule_many(window(chain), 10, **bid, expires_at=9)
        return
    sponsor = Puppet(chain)
    sponsor.run(do.sponsor(crowd.address, 100 * COIN))
    crowd.schedule_many(window(chain), 10, **bid, fee_payer=sponsor.address)
    sponsor.run(do.revoke_sponsor(crowd.address))


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    ("preset", "cause"),
    [("spec", "unfunded"), ("spec", "expired"), ("public", "unfunded"), ("public", "cancelled")],
)
def test_a_window_of_timers_that_never_run_is_named_and_the_advice_gets_past_it(policy, preset, cause):
    chain = one_a_block(policy, preset, **({"prices": "spec"} if cause == "cancelled" else {}))
    crowd_of(cause, chain)
    start = chain.fork()
    timer_id = Puppet(chain).schedule(10, expires_at=10, **tipping(20))
    chain.advance(15)
    told = chain.explain(timer_id)
    count = window(chain) - (cause == "cancelled")
    assert (told.status, stretches(told)[0]) == ("expired", (10, 10, "window_full"))
    assert told.waits[0].never_ran == {cause: count}
    assert f"{count} never ran ({count} {cause})" in str(told)
    assert ('preset "public"' in advice(told)) == (preset == "spec")
    assert "booked=True" in advice(told)

    bid, offer = advised_bid(told), start.quote(10)
    assert any(f"{count} never ran" in note for note in offer.notes)
    if policy == "fifo":
        assert (bid, offer.bid_to_go_first) == ({}, None)
        assert "No bid changes the order" in advice(told)
        return
    assert all(value > tipping(20)[name] for name, value in bid.items() if name != "max_fee_per_cycle")
    needed = int(figure("needs # coins on hand", advice(told)) * COIN)
    for options, fund in ((bid, needed), (offer.bid_to_go_first, offer.balance_needed_to_go_first)):
        wiser = start.fork()
        timer_id = Puppet(wiser, fund=fund).schedule(10, expires_at=10, **options)
        wiser.advance(15)
        assert (runs(wiser, timer_id), wiser.explain(timer_id).warnings[1:]) == ([10], ())


def test_busy_payers_and_priced_out_timers_are_counted():
    chain = Chain(policy="auction", gc_cycles_per_block=3_000, **lane_for(1))
    Puppet(chain, fund=7 * COIN).schedule_many(4, 10, max_priority_fee_per_cycle=50)
    behind_busy = Puppet(chain).schedule(10)
    Puppet(chain).schedule_many(4, 20, max_fee_per_cycle=BASEFEE + 2)
    behind_cheap = Puppet(chain).schedule(20, max_fee_per_cycle=BASEFEE)
    chain.governance.update_config(cycle_basefee=11_000, at_height=20)
    chain.advance(30)
    assert chain.explain(behind_busy).waits[0].never_ran == {"payer_busy": 3}
    assert "4 never ran (4 priced out)" in str(chain.explain(behind_cheap))


def test_fires_that_are_cancelled_after_their_dispatch_are_counted():
    chain = Chain(policy="auction", **lane_for(3))
    crowd = Puppet(chain)
    crowd.schedule(10, *map(do.cancel_timer, crowd.schedule_many(2, 10, **tipping(50))), **tipping(60))
    timer_id = Puppet(chain).schedule(10)
    chain.advance(15)
    told = chain.explain(timer_id)
    assert (told.waits[0].cause, told.waits[0].fired, told.waits[0].never_ran) == (
        "lane_full",
        1,
        {"cancelled": 2},
    )
    assert "Timers that never run" in advice(told)


@pytest.mark.parametrize("policy", BIDDING)
def test_empty_promises_that_its_payer_cannot_outbid_leave_a_booking_or_the_public_preset(policy):
    def starved(chain, **own):
        Puppet(chain, fund=0).schedule_many(30, 10, **tipping(4 * 10**9))
        actor = Puppet(chain)
        timer_id = actor.set_timer(height=10, grace=0, **own)
        chain.advance(40)
        return chain.explain(timer_id)

    told = starved(one_a_block(policy), **tipping(1_000))
    assert (told.status, advised_bid(told)) == ("expired", {})
    assert (
        'the only lasting remedy is a booking, or governance moving the chain to the preset "public"'
        in advice(told)
    )
    assert starved(one_a_block(policy), booked=True).status == "fired"
    moved = one_a_block(policy)
    moved.governance.update_config(preset="public")
    moved.advance()
    assert starved(moved, **tipping(1_000)).status == "fired"


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("policy", BIDDING)
def test_a_waiting_timer_that_follows_the_advice_goes_next(policy, preset):
    chain = one_a_block(policy, preset)
    Puppet(chain).schedule_many(12, 8, **tipping(50))
    owner = Puppet(chain)
    timer_id = owner.schedule(10, **tipping(20))
    chain.advance_to(11)
    told = chain.explain(timer_id)
    is_queued_for_good = policy == "aging" and not chain.params.backed_bids
    move = {"due_height": figure("due_height=#", advice(told))} if is_queued_for_good else {}
    owner.run(do.update_timer(timer_id, **advised_bid(told), **move))
    assert not advised_bid(chain.explain(timer_id))
    chain.advance(2)
    assert runs(chain, timer_id) == [move.get("due_height", 12)]


def test_under_aging_the_bid_beats_the_age_of_those_ahead():
    chain = one_a_block("aging")
    Puppet(chain).schedule_many(8, 7)
    start, timer_id = chain.fork(), Puppet(chain).schedule(10, bid_fp=250 * ONE_FP, expires_at=10)
    chain.advance(20)
    bid = advised_bid(chain.explain(timer_id))
    assert bid == {"bid_fp": 301 * ONE_FP}
    timer_id = Puppet(start).schedule(10, **bid)
    start.advance(10)
    assert fired(start, 10) == [timer_id]


def test_a_bid_that_was_raised_after_its_fire_was_queued_is_told_to_move():
    chain = one_a_block("aging")
    Puppet(chain).schedule_many(9, 10, **tipping(50))
    timer_id = (owner := Puppet(chain)).schedule(10)
    chain.advance_to(10)
    owner.run(do.update_timer(timer_id, bid_fp=900 * ONE_FP))
    chain.advance()
    told = chain.explain(timer_id)
    assert (advised_bid(told), "came too late" in advice(told)) == ({}, True)
    owner.run(do.update_timer(timer_id, due_height=figure("due_height=#", advice(told))))
    chain.advance(2)
    assert runs(chain, timer_id) == [13]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_tip_that_its_max_fee_capped_is_kept(preset):
    chain = one_a_block("auction", preset)
    Puppet(chain).schedule_many(4, 10, **tipping(50_000))
    timer_id = (owner := Puppet(chain)).schedule(10, max_priority_fee_per_cycle=10**9)
    chain.advance_to(10)
    bid = advised_bid(chain.explain(timer_id))
    assert bid["max_priority_fee_per_cycle"] == 10**9
    owner.run(do.update_timer(timer_id, **bid))
    chain.advance()
    assert fired(chain, 11) == [timer_id]


@pytest.mark.parametrize("preset", PRESETS)
def test_an_agent_is_told_to_quote_the_bid_unless_only_a_held_tip_is_sure(preset):
    chain = Chain(policy="auction", preset=preset, **lane_for(1))
    Puppet(chain).schedule_many(4, 10, **tipping(50))
    agent, owner = chain.deploy(AGENT), Puppet(chain)
    timer_id = owner.schedule(10, bid_agent=agent)
    chain.advance_to(10)
    bid = advised_bid(told := chain.explain(timer_id))
    if preset == "spec":
        assert "Have its agent quote" in advice(told)
        chain.call(agent, "quote", json.dumps(bid))
    else:
        owner.run(do.update_timer(timer_id, **bid))
    chain.advance()
    assert fired(chain, 11) == [timer_id]


@pytest.mark.chain(policy="auction")
def test_a_priced_out_timer_is_never_told_to_lower_its_max_fee(chain):
    owner = Puppet(chain)
    stated, quoted = (
        owner.schedule(10, max_fee_per_cycle=BASEFEE),
        owner.schedule(10, bid_agent=chain.deploy(AGENT)),
    )
    chain.governance.update_config(cycle_basefee=90_000, at_height=10)
    chain.advance_to(10)
    assert "Have its agent quote a max_fee_per_cycle of 180,000" in advice(chain.explain(quoted))
    owner.run(do.update_timer(stated, max_fee_per_cycle=500_000))
    assert "Keep its max_fee_per_cycle of 500,000" in advice(chain.explain(stated))


@pytest.mark.parametrize("policy", BIDDING)
def test_a_sponsored_timer_is_not_told_to_bid_above_its_cap(policy):
    chain = one_a_block(policy)
    Puppet(chain).schedule(10, **tipping(2 * BASEFEE))
    alice = chain.account("alice")
    timer_id = Puppet(chain).schedule(10, fee_payer=alice, sender=alice, **tipping(10 * BASEFEE))
    chain.advance(15)
    assert "No bid helps while another pays" in advice(chain.explain(timer_id))


def test_the_bid_is_not_that_of_a_policy_that_has_gone():
    chain = one_a_block("aging")
    Puppet(chain).schedule(10, **tipping(50))
    timer_id = chain.set_timeout(Puppet(chain).address, 10, open_script())
    chain.governance.update_config(policy="auction", at_height=13)
    chain.advance(15)
    told = chain.explain(timer_id)
    assert (advised_bid(told), "The policy is now the auction" in advice(told)) == ({}, True)


def test_a_quoted_bid_gets_through_a_full_intake_by_its_held_tip():
    chain = one_a_block("aging", "public", max_intake_per_block=3)
    Puppet(chain).schedule_many(9, 10, **tipping(5_000))
    offer = chain.quote(10)
    timer_id = Puppet(chain, fund=offer.balance_needed_to_go_first).schedule(10, **offer.bid_to_go_first)
    chain.advance_to(10)
    assert fired(chain, 10) == [timer_id]


@pytest.mark.chain(policy="auction", cycle_basefee=900_000)
def test_a_quoted_bid_is_accepted_today_though_the_basefee_will_have_fallen(chain):
    owner = Puppet(chain)
    timer_id = owner.schedule(60, **chain.quote(60).bid_to_go_first)
    chain.advance_to(60)
    assert runs(chain, timer_id) == [60]

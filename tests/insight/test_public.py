"""The answers and the warnings where the lane goes by use, bids are backed and expired timers are swept."""

import pytest

from blocktimer import COIN, Chain
from tests.insight.helpers import IDLE, advice, advised_bid, as_json, figure, runs, stretches
from tests.support import ONE_FP, Puppet, do, fired, heights, lane_for

pytestmark = pytest.mark.chain(preset="public")
BIDDING = ("aging", "auction")
TIP = {"bid_fp": 50_000 * ONE_FP, "max_priority_fee_per_cycle": 50_000, "max_fee_per_cycle": 90_000}
RUN, BACKING = 6_500_000_000, 5 * COIN
"""The untipped worst case of 100,000 cycles, and what backs `TIP` for them."""


def public(policy="auction", **params):
    return Chain(preset="public", policy=policy, **(lane_for(1) | params))


def codes(chain):
    return [notice.code for notice in chain.warnings()]


@pytest.mark.parametrize("policy", BIDDING)
def test_what_is_held_counts_toward_the_run(policy):
    chain = public(policy)
    timer_id = (owner := Puppet(chain, fund=RUN + BACKING)).schedule(10, **TIP)
    told, ahead = chain.explain(timer_id), chain.forecast(owner.address)
    assert (codes(chain), told.advice, told.tip_held) == ([], (), BACKING)
    assert "backed in full, with 5 coins held" in told.changes[0]
    assert (ahead.balance, ahead.held, ahead.final_held, ahead.dry_height) == (RUN, BACKING, 0, None)
    assert ahead.final_balance == RUN + BACKING - ahead.total_fees
    assert as_json(told)["tip_held"] == BACKING
    owner.schedule(5)
    chain.advance_to(5)
    (fire,) = chain.events("TimerFired")
    assert figure("at least # coins more: a fire", advice(chain.explain(timer_id))) * COIN == fire.fee


def test_what_is_held_counts_toward_the_allowance():
    chain = public()
    alice, owner = chain.account("alice"), Puppet(chain, fund=0)
    chain.sponsor(owner.address, RUN + COIN, sender=alice)
    timer_id = owner.schedule(10, fee_payer=alice, **TIP)
    assert (codes(chain), chain.explain(timer_id).advice, chain.explain(timer_id).tip_held) == ([], (), COIN)
    chain.advance(10)
    assert runs(chain, timer_id) == [10]


@pytest.mark.parametrize("policy", BIDDING)
def test_a_partly_backed_tip_is_warned_and_its_remedy_puts_the_timer_first(policy):
    chain = public(policy)
    timer_id = (owner := Puppet(chain, fund=RUN + COIN)).schedule(10, **TIP)
    (warning,) = chain.warnings()
    assert warning.code == "tip_partly_backed"
    assert "only 5,000 of its tip of 50,000 a cycle" in warning.message
    assert figure("at least # coins more", warning.message) == 4
    Puppet(chain).schedule_many(
        5, 10, **(TIP | {"bid_fp": 20_000 * ONE_FP, "max_priority_fee_per_cycle": 20_000})
    )
    chain.advance_to(10)

    told = chain.explain(timer_id)
    assert "with 0.5 coins: half of what its payer could spare" in told.changes[0]
    assert (advised_bid(told), "only once it is backed in full" in advice(told)) == ({}, True)
    chain.faucet(
        owner.address, int(figure("at least # coins more, and then call update_timer", advice(told)) * COIN)
    )
    owner.run(do.update_timer(timer_id))
    assert chain.explain(timer_id).tip_held == BACKING
    chain.advance(2)
    assert runs(chain, timer_id) == [11]


def test_an_ended_timer_is_told_what_would_have_backed_its_tip():
    chain = public()
    timer_id = (owner := Puppet(chain, fund=RUN + COIN)).schedule(10, **TIP)
    chain.advance(20)
    chain.faucet(owner.address, int(figure("at least # coins more", advice(chain.explain(timer_id))) * COIN))
    assert chain.explain(owner.schedule(30, **TIP)).tip_held == BACKING


def test_a_tip_from_before_the_switch_is_told_that_nothing_backs_it():
    chain = Chain(policy="auction", **lane_for(1))
    timer_id = (owner := Puppet(chain)).schedule(10, **TIP)
    chain.governance.update_config(backed_bids=True)
    chain.advance(2)
    assert "Only 0 of its tip of 50,000" in advice(chain.explain(timer_id))
    owner.run(do.update_timer(timer_id))
    assert (chain.explain(timer_id).tip_held, chain.explain(timer_id).advice) == (BACKING, ())


def test_a_watch_is_warned_of_a_tip_that_a_hit_could_not_back():
    chain = public()
    Puppet(chain, fund=RUN + BACKING).watch([b"k"], **TIP)
    short = Puppet(chain, fund=RUN + BACKING - 1).watch([b"k"], **TIP)
    assert [(one.code, one.timer_id) for one in chain.warnings()] == [("tip_partly_backed", short)]


@pytest.mark.parametrize(("preset", "expected"), [("spec", []), ("public", ["agent_without_tip"])])
def test_an_agent_with_no_stated_tip_is_warned_under_backed_bids(preset, expected):
    chain = Chain(preset=preset, policy="auction")
    owner, agent = Puppet(chain), chain.deploy(IDLE)
    owner.schedule(10, bid_agent=agent, max_priority_fee_per_cycle=1)
    owner.schedule(10, bid_agent=agent)
    assert codes(chain) == expected


def test_a_forfeit_is_foreseen_and_explained():
    chain = public()
    owner, sponsor = Puppet(chain), Puppet(chain)
    sponsor.run(do.sponsor(owner.address, 100 * COIN))
    timer_id = owner.schedule(10, fee_payer=sponsor.address, **TIP)
    sponsor.run(do.revoke_sponsor(owner.address))
    ahead = chain.forecast(sponsor.address)
    assert (ahead.dry_height, ahead.total_charges, ahead.total_fees) == (10, COIN, 0)
    assert "watch hits: 1 coin more" in str(ahead)
    chain.advance(10)
    told = chain.explain(timer_id)
    assert (told.status, told.charges, told.tip_held) == ("unfunded", {"forfeit": COIN}, 0)
    assert "block 10: it forfeited 1 coin" in str(told)


def test_a_paid_skip_is_foreseen_and_explained():
    chain = public()
    Puppet(chain).schedule(10, **TIP)
    timer_id = (owner := Puppet(chain)).set_timer(height=10, every=10, grace=0, times=1)
    before, ahead = owner.balance, chain.forecast(owner.address)
    chain.advance(30)
    told = chain.explain(timer_id)
    assert told.charges == {"skip": ahead.total_charges}
    assert before - owner.balance == ahead.total_charges + ahead.total_fees > ahead.total_fees
    assert "block 11: it paid" in str(told)
    assert "grace=1 or more" in advice(told)


def test_a_watch_that_cannot_pay_for_a_hit_is_explained_as_that():
    chain = public()
    writer, owner = Puppet(chain), Puppet(chain, fund=0)
    watch_id = owner.watch([[writer.address, b"k"]])
    chain.advance()
    writer.run(do.set_state(b"k", b"1"))
    chain.advance()
    told = chain.explain(watch_id)
    assert (told.status, told.waits, "to pay for a hit" in told.summary) == ("unfunded", (), True)

    chain.faucet(owner.address, int(figure("at least # coins more", advice(told)) * COIN))
    watch_id = owner.watch([[writer.address, b"k"]])
    chain.advance()
    writer.run(do.set_state(b"k", b"2"))
    chain.advance()
    (hit,) = chain.events("TimerCharged")
    assert (runs(chain, watch_id), chain.explain(watch_id).charges) == ([4], {"hits": hit.fee})


def test_a_swept_timer_is_told_to_extend_before_it_is_removed(chain):
    owner = Puppet(chain)
    kept, lost = owner.schedule_many(2, 20, expires_at=5)
    assert "extend it by block 5, after which it is removed" in chain.warnings()[0].message
    told = advice(chain.explain(kept))
    chain.advance_to(figure("by block #", told) - 1)
    owner.run(do.extend_timer(kept, figure("Extend it to #", told)))
    chain.advance(30)
    assert runs(chain, kept) == [20]
    assert (
        chain.explain(lost).summary
        == "It was removed at block 6, having expired at 5, before it was due at 20."
    )
    assert "Set expires_at to 20" in advice(chain.explain(lost))


def test_a_far_timer_that_is_swept_is_not_told_to_wait_before_extending():
    chain = public(max_ttl_blocks=50, max_horizon_days=1)
    Puppet(chain).schedule(100_000)
    assert "call extend_timer before each expiry" in chain.warnings()[0].message
    assert "before each expiry" in chain.quote(100_000).notes[0]


def test_the_block_that_sweeps_a_waiting_timer_is_no_wait():
    chain = public()
    Puppet(chain).schedule_many(4, 10, **TIP)
    timer_id = Puppet(chain).schedule(10, expires_at=11)
    chain.advance(20)
    assert heights(chain, "TimerExpired") == [12]
    assert stretches(chain.explain(timer_id)) == [(10, 11, "lane_full")]


def test_limits_that_add_up_to_more_than_the_lane_do_not_fill_it(chain):
    ids = Puppet(chain).schedule_many(60, 10)
    trial = chain.quote(10)
    assert (codes(chain), trial.expected_delay, trial.cycles_reserved) == ([], 0, 300_000)
    chain.advance(10)
    assert trial.cycles_used == sum(fire.cycles_used for fire in chain.events("TimerFired"))
    assert "reserving" not in str(trial)
    assert "easier fit" not in advice(chain.explain(ids[0]))


def test_a_height_is_full_by_the_least_that_its_timers_use():
    chain = public("fifo", lane_cycles=110_000)
    Puppet(chain).schedule_many(3, 10)
    assert codes(chain) == []
    Puppet(chain).schedule(10)
    assert codes(chain) == ["height_full"]
    assert "gas_limit" not in chain.warnings()[0].message


def test_an_estimate_by_use_gives_both_bounds():
    chain = public("fifo", lane_cycles=200_000)
    Puppet(chain).set_timer(every=1)
    Puppet(chain).schedule_many(8, 500)
    estimate = chain.quote(500, max_cycles=50_000)
    assert (estimate.method, estimate.expected_delay, estimate.cycles_used) == ("estimate", 0, None)
    assert "the delay is about 7 blocks" in estimate.notes[0]


def test_the_gas_limit_that_is_advised_fits_a_lane_that_goes_by_use():
    def run(gas_limit):
        chain = public("fifo")
        Puppet(chain).schedule(10, do.spin(), gas_limit=70_000)
        timer_id = Puppet(chain).schedule(10, gas_limit=gas_limit)
        chain.advance(20)
        return chain.explain(timer_id)

    assert run(figure("Lower gas_limit to #", advice(run(100_000)))).waits == ()


@pytest.mark.parametrize("policy", BIDDING)
def test_a_quote_says_what_its_bid_holds(policy):
    chain = public(policy)
    Puppet(chain).schedule(10, **TIP)
    offer = chain.quote(10)
    assert offer.balance_needed == RUN
    assert offer.balance_needed_to_go_first == RUN + offer.held_to_go_first
    assert "are held" in str(offer)
    timer_id = Puppet(chain, fund=offer.balance_needed_to_go_first).schedule(10, **offer.bid_to_go_first)
    assert offer.held_to_go_first - chain.explain(timer_id).tip_held in (0, 1)
    assert "tip_partly_backed" not in codes(chain)
    chain.advance(10)
    assert fired(chain, 10) == [timer_id]


@pytest.mark.parametrize(
    ("source_lines", "payload"), [(1_500, b""), (0, bytes(60_000))], ids=["source", "payload"]
)
def test_the_limit_that_a_profile_suggests_pays_for_what_comes_before_the_handler(
    chain, source_lines, payload
):
    actor = chain.deploy(f"{IDLE}\n" + "# padding\n" * source_lines)
    (called,) = chain.profile(actor, "tick", payload).handlers
    timer_id = chain.set_timer(actor, "tick", payload, height=10, gas_limit=called.suggested_gas_limit)
    assert chain.profile(actor).handlers[0].suggested_gas_limit == called.suggested_gas_limit > 10_000
    chain.advance(10)
    assert runs(chain, timer_id) == [10]

"""A sponsor pays for an owner's timers, and never loses more than it allowed."""

import pytest

from blocktimer import COIN, Chain, InvalidProof
from tests.support import Puppet, assert_all_ended, do, heights, refused, script, story

ONE_COIN = {"gas_limit": 100_000, "cell_limit": 0}


@pytest.fixture
def app(chain):
    return Puppet(chain, fund=0)


@pytest.fixture
def alice(chain):
    return chain.account("alice")


def test_an_allowance_pays_for_fires_watches_retries_and_a_hand_made_loop(chain, app, alice):
    chain.sponsor(app.address, 100 * COIN, sender=alice)
    before, paid = chain.balance(alice), {"fee_payer": alice}
    app.watch([b"k"], expires_at=20, **paid)
    app.schedule(3, do.set_state(b"k", b"v"), do.schedule_timer(6, b"", **paid), **paid)
    app.schedule(8, do.fail(), retries=1, **paid)
    chain.advance(30)
    fees = sum(fire.fee for fire in chain.events("TimerFired"))
    assert heights(chain, "TimerFired") == [3, 4, 6, 8, 9]
    assert before - chain.balance(alice) == fees == 100 * COIN - chain.allowance(alice, app.address).left
    assert_all_ended(chain)


@pytest.mark.parametrize(
    ("limit", "ending"), [(COIN, "TimerFired"), (COIN - 1, "TimerCancelledInsufficientFunds")]
)
def test_a_run_needs_its_worst_case_within_the_allowance(chain, app, alice, limit, ending):
    chain.sponsor(app.address, limit, sender=alice)
    timer = app.schedule(5, fee_payer=alice, **ONE_COIN)
    chain.advance(5)
    assert story(chain, timer) == [(ending, 5)]


def test_a_run_needs_the_balance_too(chain, app):
    chain.sponsor(app.address, 100 * COIN, sender=(poor := chain.account("poor", COIN)))
    app.set_timer(every=2, fee_payer=poor, **ONE_COIN)
    chain.advance(5)
    assert chain.events("TimerPaused")[0].available == chain.balance(poor)


def test_runs_of_one_block_share_the_allowance_and_the_rest_wait(chain, app, alice):
    chain.sponsor(app.address, 5 * COIN // 2, sender=alice)
    app.schedule_many(3, 5, fee_payer=alice, **ONE_COIN)
    chain.advance(10)
    assert heights(chain, "TimerFired") == [5, 5, 6]


@pytest.mark.parametrize("ending", ["revoked", "expired"])
def test_a_repeat_pauses_when_the_allowance_ends_and_goes_on_with_a_new_one(chain, app, alice, ending):
    chain.sponsor(app.address, 50 * COIN, expires_at=10 if ending == "expired" else None, sender=alice)
    timer = app.set_timer(height=5, every=5, fee_payer=alice)
    chain.advance_to(12)
    if ending == "revoked":
        assert [chain.revoke_sponsor(app.address, sender=alice) for _ in range(2)] == [True, False]
    with refused(chain, "ERR_INVALID_PARAM", "has not agreed to pay.*sponsor"):
        app.schedule(50, fee_payer=alice)
    chain.advance_to(21)
    chain.sponsor(app.address, 50 * COIN, sender=alice)
    chain.resume_timer(timer, sender=alice)
    chain.advance_to(25)
    assert (heights(chain, "TimerFired"), heights(chain, "TimerPaused")) == ([5, 10, 25], [15])


def test_an_allowance_is_for_one_owner(chain, app, alice):
    chain.sponsor(app.address, 50 * COIN, sender=alice)
    other = Puppet(chain)
    with refused(chain, "ERR_INVALID_PARAM", "has not agreed"):
        other.schedule(5, fee_payer=alice)


def test_the_allowance_holds_even_if_the_sponsor_also_signed(chain, app, alice):
    chain.sponsor(app.address, 1, sender=alice)
    app.schedule(5, fee_payer=alice, sender=alice)
    chain.advance(5)
    assert heights(chain, "TimerCancelledInsufficientFunds") == [5]


def test_a_signers_one_fire_cannot_be_updated_into_more(chain, app, alice):
    timer = app.set_timer(height=5, fee_payer=alice, sender=alice, cell_limit=5)
    for changes, code in (
        ({"every": 1}, "ERR_INVALID_PARAM"),
        ({"retries": 1}, "ERR_INVALID_PARAM"),
        ({"cell_limit": 6}, "ERR_UNAUTHORIZED"),
    ):
        with refused(chain, code):
            app.run(do.update_timer(timer, **changes))


def test_the_tip_of_a_sponsored_run_is_capped(alice):
    for policy in ("aging", "auction"):
        app = Puppet(chain := Chain(policy=policy), fund=0)
        chain.sponsor(app.address, 500 * COIN, sender=chain.account("alice"))
        bids = {"bid_fp": 10**6 << 96, "max_priority_fee_per_cycle": 10**6, "max_fee_per_cycle": 10**7}
        app.set_timer(every=2, times=1, fee_payer=alice, **bids)
        chain.advance(5)
        (fire,) = chain.events("TimerFired")
        assert fire.tip == fire.burned


def test_a_booking_counts_at_once_runs_after_a_revocation_and_returns_what_it_did_not_use(chain, app, alice):
    chain.sponsor(app.address, 5 * COIN, sender=alice)
    for height in (5, 10):
        app.set_timer(height=height, booked=True, fee_payer=alice, **ONE_COIN)
    with refused(chain, "ERR_INSUFFICIENT_FUNDS", "raise its allowance"):
        app.set_timer(height=15, booked=True, fee_payer=alice, **ONE_COIN)
    chain.advance(5)
    premiums, (fire,) = sum(one.premium for one in chain.events("TimerBooked")), chain.events("TimerFired")
    assert chain.allowance(alice, app.address).left == 5 * COIN - premiums - fire.fee - COIN
    chain.revoke_sponsor(app.address, sender=alice)
    chain.advance(10)
    assert heights(chain, "TimerFired") == [5, 10]
    assert_all_ended(chain)


@pytest.mark.parametrize("regrant", [False, True])
def test_a_deposit_does_not_come_back_into_another_period_or_grant(chain, app, alice, regrant):
    terms = (app.address, 5 * COIN, None if regrant else 10)
    chain.sponsor(*terms, sender=alice)
    old = app.set_timer(height=50, booked=True, fee_payer=alice, **ONE_COIN)
    chain.advance(12)
    if regrant:
        chain.sponsor(*terms, sender=alice)
    app.set_timer(height=60, booked=True, fee_payer=alice, **ONE_COIN)
    left = chain.allowance(alice, app.address).left
    assert chain.cancel_timer(old, sender=alice)
    assert chain.allowance(alice, app.address).left == left


def test_an_actor_sponsors_a_user_and_a_new_grant_in_the_run_gets_no_refund(chain, puppet, alice):
    puppet.run(do.sponsor(alice, 3 * COIN, 100, 500))
    assert puppet.run(do.allowance(puppet.address, alice), do.allowance(alice)) == [
        {"limit": 3 * COIN, "per_blocks": 100, "expires_at": 500, "left": 3 * COIN, "renews_at": 101},
        None,
    ]
    regrant = script(do.sponsor(alice, 7))
    chain.set_timer(
        puppet.address,
        "run",
        regrant,
        height=5,
        fee_payer=puppet.address,
        sender=alice,
        gas_limit=50_000,
        cell_limit=500,
    )
    chain.advance(5)
    assert chain.allowance(puppet.address, alice).left == 7


def test_allowances_are_listed_searched_and_proven_from_both_sides(chain, app, alice):
    chain.sponsor(app.address, 5, sender=alice)
    chain.advance()
    given = chain.allowance(alice, app.address)
    assert chain.allowances(alice) == chain.allowances(app.address) == chain.allowances() == [given]
    assert (
        chain.events("AllowanceGranted", alice) == chain.events("AllowanceGranted", owner=app.address) != []
    )
    proof = chain.prove_allowance(alice, app.address)
    assert (
        proof.verify(chain.state_root),
        chain.prove_allowance(app.address, alice).verify(chain.state_root),
    ) == (given, None)
    chain.revoke_sponsor(app.address, sender=alice)
    chain.advance()
    assert chain.allowances(app.address) == []
    with pytest.raises(InvalidProof):
        proof.verify(chain.state_root)


def test_bad_grants_are_refused(chain, app, alice):
    for terms, message in (
        ((alice, COIN), "its own timers"),
        ((app.address, 0), "the limit, in units, must be between 1"),
        ((app.address, COIN, None, 1), "expires_at must be between 2"),
    ):
        with refused(chain, "ERR_INVALID_PARAM", message):
            chain.sponsor(*terms, sender=alice)

"""A booking is refused, or runs in its block."""

import pytest

from blocktimer import COIN, Chain, Genesis, GenesisActor
from blocktimer.primitives.address import DEPOSITS_ADDRESS
from tests.support import (
    BASEFEE,
    TICKER,
    Puppet,
    assert_all_ended,
    do,
    fired,
    heights,
    lane_for,
    refused,
    reverts,
    script,
    slots_run,
    story,
)

CAPACITY = 4_400_000


def book(chain, ticker, height=50, **options):
    chain.set_timer(ticker, "tick", height=height, booked=True, **options)
    return chain.events("TimerBooked")[-1]


def test_it_runs_first_in_a_flooded_block_with_an_empty_account_under_new_rules(policy):
    chain = Chain(policy=policy, **lane_for(2))
    crowd, booker = Puppet(chain), Puppet(chain)
    crowd.schedule_many(50, 10, bid_fp=10**5 << 96, max_priority_fee_per_cycle=10**4)
    booked = [booker.set_timer(do.charge_gas(80_000), height=10, booked=True) for _ in range(6)]
    booker.run(do.transfer_balance(crowd.address, booker.balance))
    hostile = {"booked_cycles_per_block": 0, "max_cycles_per_fire": 10_000, "max_cells_per_fire": 1}
    dearer = {"cycle_basefee": 100 * BASEFEE, "max_fires_per_block": 1, "max_ttl_blocks": 1}
    chain.governance.update_config(policy="aging" if policy == "fifo" else "fifo", **hostile, **dearer)
    chain.advance_to(10)
    fires = chain.events("TimerFired")[:6]
    assert fired(chain, 10)[:6] == chain.block(10).manifest[:6] == booked
    assert all(fire.ok and fire.fee == fire.cycles_used * BASEFEE for fire in fires)
    assert booker.balance == sum(fire.refund for fire in fires)
    assert chain.block(10).summary.lane.booked_cycles == 600_000
    assert chain.verify().height == 10


def test_the_premium_is_burned_and_the_deposit_is_held_until_the_run(chain):
    ticker, alice = chain.deploy(TICKER), chain.account("alice")
    burned = chain.burned
    booking = book(chain, ticker, gas_limit=220_000, sender=alice)
    fee = chain._ledger.builder.receipts[-1].fee
    assert (booking.premium, booking.deposit) == (2_695_000_000, 2_300_000_000)
    assert (chain.burned - burned, chain.balance(DEPOSITS_ADDRESS)) == (
        booking.premium + fee,
        booking.deposit,
    )
    chain.advance_to(50)
    (fire,) = chain.events("TimerFired")
    assert chain.balance(alice) == 1_000_000 * COIN - fee - booking.premium - fire.fee
    assert_all_ended(chain)


def test_the_premium_rises_to_ten_times_and_splitting_gains_nothing():
    ticker = (chain := Chain(max_share_per_owner=100)).deploy(TICKER)
    whole = [book(chain, ticker, 50, gas_limit=440_000).premium for _ in range(10)]
    split = [book(chain, ticker, 60, gas_limit=110_000).premium for _ in range(40)]
    assert sum(split) == sum(whole) == 55 * CAPACITY * BASEFEE // 10
    assert [premium / (440_000 * BASEFEE) for premium in (whole[0], whole[-1])] == [1.45, 9.55]


def test_a_full_height_names_the_nearest_with_room_and_a_cancel_frees_it(policy):
    puppet = Puppet(chain := Chain(policy=policy, booked_cycles_per_block=100_000))
    first, *_ = (puppet.set_timer(height=h, booked=True, gas_limit=60_000) for h in (50, 51, 53))
    with refused(chain, "ERR_HEIGHT_FULL", "40,000 cycles left .* with room is 52"):
        puppet.set_timer(height=50, booked=True, gas_limit=40_001)
    full, fits = puppet.run(do.quote(50, 40_001), do.quote(50, 40_000))
    assert full == {"room": 40_000, "premium": None, "deposit": None, "first_with_room": 52}
    puppet.set_timer(height=50, booked=True, gas_limit=40_000, max_premium=fits["premium"])
    booking, before = chain.events("TimerBooked")[-1], puppet.balance
    assert (booking.premium, booking.deposit) == (fits["premium"], fits["deposit"])
    puppet.run(do.cancel_timer(first))
    assert puppet.balance - before == 700_000_000
    assert puppet.run(do.quote(50))[0]["room"] == 60_000


@pytest.mark.parametrize(
    ("params", "options", "code", "message"),
    [
        ({}, {"max_premium": 10**9}, "ERR_PREMIUM_TOO_HIGH", "above max_premium"),
        ({"max_ttl_blocks": 48}, {}, "ERR_INVALID_PARAM", "book 49 or earlier"),
        ({"booked_cycles_per_block": 0}, {}, "ERR_INVALID_PARAM", "sells none"),
        ({"booked_cycles_per_block": 549_999}, {}, "ERR_INVALID_PARAM", "lower gas_limit"),
        ({"cycle_basefee": 10**7}, {}, "ERR_INSUFFICIENT_FUNDS", "premium and deposit"),
    ],
)
def test_a_refused_booking_takes_nothing(params, options, code, message):
    puppet = Puppet(chain := Chain(**params))
    with refused(chain, code, message):
        puppet.set_timer(height=50, booked=True, **options)
    assert (puppet.balance, chain.balance(DEPOSITS_ADDRESS)) == (1_000 * COIN, 0)


def test_a_booking_in_a_frame_that_fails_is_undone_with_its_money(chain, puppet):
    kept = puppet.set_timer(height=9, booked=True)
    before = puppet.balance
    with refused(chain, "ERR_HANDLER_RAISED"):
        puppet.run(do.cancel_timer(kept), do.set_timer("run", height=50, booked=True), do.fail())
    assert puppet.balance == before
    chain.advance(60)
    assert fired(chain) == [kept]
    assert_all_ended(chain)


def test_a_sender_needs_only_the_price_and_the_fee():
    ticker = (chain := Chain()).deploy(TICKER)
    booking = book(chain, ticker, 40, sender=chain.account("rich"))
    needed = booking.premium + booking.deposit + chain._ledger.builder.receipts[-1].fee
    with reverts("ERR_INSUFFICIENT_FUNDS", "0.000000001 too few for both the fee and what its timers hold"):
        book(chain, ticker, sender=chain.account("short", needed - 1))
    book(chain, ticker, sender=(exact := chain.account("exact", needed)))
    assert chain.balance(exact) == 0
    chain.advance(60)
    assert_all_ended(chain)


def test_a_signature_does_not_let_an_actor_book_on_its_callers_money(chain, puppet):
    alice = chain.account("alice")
    with refused(chain, "ERR_INVALID_PARAM", "booking.*sponsor"):
        puppet.set_timer(height=50, booked=True, fee_payer=alice, sender=alice)


def test_nothing_but_a_cancel_stops_or_moves_it(chain, puppet):
    timer = puppet.set_timer(height=9, every=9, booked=True)
    for step in (
        do.pause_timer(timer),
        do.update_timer(timer, due_height=20),
        do.update_timer(timer, every=3),
        do.update_timer(timer, gas_limit=10_000),
    ):
        with refused(chain, "ERR_INVALID_PARAM", "only a cancel stops"):
            puppet.run(step)
    puppet.run(do.update_timer(timer, payload=b"new", grace=0))
    chain.advance_to(9)
    assert chain.governance.cancel_timer(timer)
    assert heights(chain, "TimerFired") == [9]
    assert_all_ended(chain)


@pytest.mark.parametrize("policy", ["fifo", "auction"])
def test_a_booked_run_that_an_earlier_one_cancels_gets_its_deposit_once(policy):
    puppet = Puppet(chain := Chain(policy=policy))
    first = puppet.set_timer(height=5, booked=True)
    second = puppet.set_timer(height=5, booked=True)
    puppet.run(do.update_timer(first, payload=script(do.cancel_timer(second))))
    chain.advance(5)
    assert fired(chain) == [first]
    assert_all_ended(chain)


def test_a_repeat_books_each_next_slot_and_a_full_one_is_an_ordinary_run(policy):
    chain = Chain(policy=policy, booked_cycles_per_block=100_000)
    book(chain, ticker := chain.deploy(TICKER), 20, gas_limit=100_000)
    timer = chain.set_timer(ticker, "tick", height=10, every=10, times=3, booked=True, gas_limit=50_000)
    chain.advance(50)
    assert story(chain, timer)[1:] == [
        ("TimerBooked", 1),
        ("TimerFired", 10),
        ("BookingFailed", 10),
        ("TimerFired", 20),
        ("TimerBooked", 20),
        ("TimerFired", 30),
    ]
    assert chain.events("BookingFailed")[0].code == "ERR_HEIGHT_FULL"
    assert_all_ended(chain)


def test_a_late_repeat_books_the_next_block_and_no_grace_stops_that(chain):
    ticker = chain.deploy(TICKER)
    chain.call(ticker, "set_broken", "yes")
    plan = {"height": 5, "every": 3, "times": 3, "missed": "all", "retries": 1, "retry_after": 4}
    timer = chain.set_timer(ticker, "flaky", booked=True, **plan)
    chain.advance_to(5)
    chain.call(ticker, "set_broken")
    chain.advance_to(9)
    chain.update_timer(timer, grace=0)
    assert chain.next_runs(timer, 5) == [8, 11]
    chain.advance(10)
    assert (heights(chain, "TimerFired"), slots_run(chain)) == ([5, 9, 10, 11], [5, 8, 11])


def test_a_retry_is_an_ordinary_run(chain, puppet):
    puppet.set_timer(do.fail(), height=5, booked=True, retries=1)
    chain.advance(10)
    assert [chain.block(height).summary.lane.booked_cycles > 0 for height in (5, 6)] == [True, False]
    assert_all_ended(chain)


def test_a_repeat_books_no_more_than_a_lowered_cap(chain):
    chain.set_timer(chain.deploy(TICKER), "tick", every=3, times=2, booked=True, gas_limit=50_000)
    chain.governance.update_config(max_cycles_per_fire=20_000)
    chain.advance(10)
    assert [fire.gas_limit for fire in chain.events("TimerFired")] == [50_000, 20_000]
    assert "max_cycles_per_fire" in chain.events("BookingFailed")[0].error


@pytest.mark.parametrize("version", [1, 2])
def test_a_chain_with_an_actor_on_the_deposits_account_takes_no_deposit(version):
    genesis = Genesis(actors=[GenesisActor(address=DEPOSITS_ADDRESS.hex(), source=TICKER)])
    (chain := Chain(genesis=genesis, protocol_version=version)).governance.update_config(protocol_version=2)
    chain.advance()
    with refused(chain, "ERR_UNSUPPORTED", "an actor at 0xb0"):
        book(chain, DEPOSITS_ADDRESS)


def test_a_root_proves_a_booking(chain):
    booking = book(chain, chain.deploy(TICKER))
    chain.advance()
    terms = chain.prove(booking.timer_id).terms(chain.state_root)
    assert (terms.booked, terms.height, terms.deposit) == (True, 50, booking.deposit)

"""Each promise is seen to break by itself, with no model beside the chain."""

import pytest

from blocktimer.fees import allowances
from blocktimer.timers import bookings, slots
from tests.model.audit import Disagreement
from tests.model.parameters import ACTORS, PATRON, USERS
from tests.model.runs import opened_pair
from tests.model.scripts import address

BREAKAGES = {
    "a booking runs in its block": (bookings, "booked_at", lambda state, height: ()),
    "no sponsor loses more than it allowed": (allowances, "claim", lambda *_: None),
    "no slot runs twice": (slots, "serve", lambda timer, plan, *_: (plan.slot, plan.slot)),
    "holds the live deposits and stakes": (bookings, "DEPOSITS_ADDRESS", address(USERS[1])),
}


def run_a_sponsored_repeat_and_a_booking():
    prices = {"cycle_basefee": 100, "cell_basefee": 100, "min_basefee": 100}
    with opened_pair(0, durable=False, booked_cycles_per_block=30_000, max_ttl_blocks=500, **prices) as pair:
        chain, owner = pair.chain, address(USERS[0])
        run = {"target": address(ACTORS[0]), "handler": "run", "payload": b"[]", "gas_limit": 7_000}
        chain.sponsor(owner, 2 * 10**6, sender=address(PATRON))
        chain.set_timer(**run, every=1, fee_payer=address(PATRON), cell_limit=100, sender=owner)
        chain.set_timer(**run, height=10, booked=True, sender=owner)
        for _ in range(12):
            if block := chain.step():
                pair.promises.follow(block, pair.executor.triggers)
            pair.promises.check(chain)
        return [event.cause for event in chain.events("TimerPaused")]


def test_a_sound_engine_keeps_every_promise_until_the_allowance_is_spent():
    assert run_a_sponsored_repeat_and_a_booking() == ["unfunded"]


@pytest.mark.parametrize("promise", BREAKAGES)
def test_a_broken_engine_breaks_the_promise(promise, monkeypatch):
    monkeypatch.setattr(*BREAKAGES[promise])
    with pytest.raises(Disagreement, match=promise):
        run_a_sponsored_repeat_and_a_booking()

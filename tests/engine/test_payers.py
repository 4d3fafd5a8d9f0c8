"""Who may be billed, and what a stranger's timer cannot do to its target."""

import pytest

from blocktimer import COIN, Chain
from tests.support import (
    ONE_FP,
    Puppet,
    assert_all_ended,
    cron_script,
    do,
    fired,
    lane_for,
    open_script,
    reverts,
    script,
)


@pytest.fixture
def alice(chain):
    return chain.account("alice")


@pytest.mark.parametrize("number", [0, 1, 0xFF])
def test_a_reserved_address_cannot_be_billed_even_as_sender(chain, puppet, number):
    chain.faucet(payer := number.to_bytes(20), 100 * COIN)
    with reverts("ERR_INVALID_PARAM", "reserved"):
        puppet.schedule(5, fee_payer=payer)


def test_only_the_actor_or_the_sender_can_be_billed(chain, puppet, alice):
    with reverts("ERR_INVALID_PARAM", "not agreed"):
        puppet.schedule(5, fee_payer=alice)
    chain.faucet(first_ordinary := (0x100).to_bytes(20), 100 * COIN)
    for payer in (puppet.address, first_ordinary):
        assert chain.timer(puppet.schedule(5, fee_payer=payer, sender=first_ordinary)).fee_payer == payer


def test_in_a_nested_call_the_signer_can_pay_and_the_calling_actor_cannot(chain, puppet, alice):
    inner = Puppet(chain).address
    puppet.run(do.call_actor(inner, "run", script(do.schedule_timer(5, fee_payer=alice))), sender=alice)
    with reverts("ERR_INVALID_PARAM"):
        puppet.run(do.call_actor(inner, "run", script(do.schedule_timer(5, fee_payer=puppet.address))))
    assert [(timer.owner, timer.fee_payer) for timer in chain.timers()] == [(inner, alice)]


def test_fires_messages_and_cron_have_no_sender_to_bill(chain, puppet, alice):
    bill = do.schedule_timer(50, fee_payer=alice)
    chain.set_timeout(puppet.address, 2, open_script(bill), sender=alice)
    puppet.run(do.send_message(puppet.address, script(bill)), sender=alice)
    chain.governance.add_schedule("bill", 1, [(puppet.address, cron_script(bill))])
    chain.advance(2)
    assert [(event.name, event.code) for event in chain.events(from_height=2)] == [
        (name, "ERR_INVALID_PARAM") for name in ("TimerFired", "ScheduleExecuted", "MessageFailed")
    ]


def test_a_sponsor_funds_neither_watches_nor_retries(puppet, alice):
    for step in (
        do.schedule_timer(5, fee_payer=alice, retries=1),
        do.set_state_watch(puppet.address, ["k"], fee_payer=alice),
    ):
        with reverts("ERR_INVALID_PARAM", "one fire"):
            puppet.run(step, sender=alice)


@pytest.mark.parametrize("name", ["gas_limit", "bid_fp", "max_fee_per_cycle", "max_priority_fee_per_cycle"])
def test_an_update_cannot_raise_a_sponsors_cost(chain, puppet, alice, name):
    timer = puppet.schedule(5, fee_payer=alice, sender=alice, **{name: 20_000})
    with reverts("ERR_UNAUTHORIZED"):
        puppet.run(do.update_timer(timer, **{name: 20_001}))
    puppet.run(do.update_timer(timer, **{name: 19_999}))
    assert getattr(chain.timer(timer), name) == 19_999


def test_a_sponsor_may_cancel_what_it_pays_for(chain, puppet, alice):
    assert chain.cancel_timer(puppet.schedule(5, fee_payer=alice, sender=alice), sender=alice)
    assert_all_ended(chain)


@pytest.mark.parametrize("policy", ["aging", "auction"])
def test_a_sponsors_tip_is_capped_at_the_basefee_and_ranked_so(policy):
    def bid(tip):
        return {"bid_fp": tip * ONE_FP, "max_priority_fee_per_cycle": tip, "max_fee_per_cycle": 10**6}

    puppet = Puppet(chain := Chain(policy=policy, **lane_for(2)))
    alice = chain.account("alice")
    sponsored = puppet.schedule(5, fee_payer=alice, sender=alice, **bid(90_000))
    own = puppet.schedule(5, **bid(10_001))
    chain.advance(5)
    tips = [(fire.timer_id, fire.tip / fire.cycles_used) for fire in chain.events("TimerFired")]
    assert tips == [(own, 10_001), (sponsored, 10_000)]


def test_a_strangers_timer_cannot_reach_a_private_handler_or_spend_the_actors_money(chain, puppet, alice):
    theft = script(do.transfer_balance(alice, COIN))
    chain.set_timeout(puppet.address, 3, theft, sender=alice)
    chain.set_timeout(
        puppet.address, 4, open_script(do.call_actor(puppet.address, "handle_timer", theft)), sender=alice
    )
    with reverts("ERR_INVALID_PARAM"):
        chain.set_timeout(puppet.address, 3, fee_payer=puppet.address, sender=alice)
    chain.advance(5)
    assert [(e.code, e.fee_payer) for e in chain.events("TimerFired")] == [("ERR_UNAUTHORIZED", alice)] * 2
    assert puppet.balance == 1_000 * COIN


def test_a_handlers_sender_is_the_timers_owner(chain, puppet, alice):
    chain.set_timeout(puppet.address, 3, open_script(do.tell(do.context())), sender=alice)
    puppet.schedule(4, do.tell(do.context()))
    chain.advance(5)
    assert [context["sender"] for context in puppet.told()] == [alice, puppet.address]


def test_foreign_timers_have_their_own_places(policy):
    chain = Chain(
        policy=policy, max_timers_per_actor=3, max_foreign_timers_per_target=3, max_share_per_owner=2
    )
    puppet, other, alice, bob = Puppet(chain), Puppet(chain), chain.account("alice"), chain.account("bob")

    def arm(target, sender):
        return chain.set_timeout(target.address, 5, open_script(), sender=sender)

    arm(puppet, alice), arm(puppet, alice)
    with reverts("ERR_QUOTA_EXCEEDED", "max_share_per_owner"):
        arm(puppet, alice)
    arm(puppet, bob)
    with reverts("ERR_QUOTA_EXCEEDED", "max_foreign_timers_per_target"):
        arm(puppet, bob)
    arm(other, alice)
    with reverts("ERR_QUOTA_EXCEEDED", "max_timers_per_actor"):
        arm(other, alice)
    puppet.schedule_many(3, 5)
    chain.advance(5)
    assert len(fired(chain)) == 7
    assert_all_ended(chain)

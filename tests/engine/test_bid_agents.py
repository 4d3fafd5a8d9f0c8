"""Actors that price a timer in each block that it waits."""

import json

import pytest

from blocktimer import COIN, Chain
from tests.support import BASEFEE, Puppet, do, heights, lane_for

IMPATIENT = """
class Agent:
    def get_gas_bid(self, context):
        late = context.current_block_height - context.trigger_block_height
        return {"max_fee_per_cycle": 3 * context.basefee_lane_timer, "tip_per_cycle": 100 * late}
"""
FIXED = """
def get_gas_bid(context):
    return b'{"max_fee_per_cycle": 90000, "tip_per_cycle": 77}'
"""


def tips_by_height(chain, timer):
    return [(fire.height, fire.tip / fire.cycles_used) for fire in chain.events("TimerFired", timer_id=timer)]


def test_an_agent_is_asked_again_in_each_block_and_quotes_are_free():
    chain = Chain(policy="auction", **lane_for(1))
    crowd, owner, agent = Puppet(chain), Puppet(chain), chain.deploy(IMPATIENT)
    crowd.schedule_many(20, 3, max_priority_fee_per_cycle=500)
    timer = owner.schedule(3, bid_agent=agent)
    chain.advance(30)
    # With no recent fires its owner weighs twice as much, so 300 beats 500.
    assert tips_by_height(chain, timer) == [(6, 300)]
    (fire,) = chain.events("TimerFired", owner.address)
    assert (chain.balance(agent), owner.balance) == (1_000 * COIN, 1_000 * COIN - fire.fee)


def test_the_context_describes_the_timer_the_market_and_the_owner():
    puppet = Puppet(chain := Chain(policy="auction"))
    agent = chain.deploy("def get_gas_bid(context):\n    raise ValueError('<' + context.decode() + '>')")
    puppet.schedule(3, do.spin(), gas_limit=20_000, max_priority_fee_per_cycle=8)
    puppet.schedule(4, bid_agent=agent)
    chain.advance(3)
    balance = puppet.balance
    chain.advance()
    (failure,) = chain.events("BidAgentFailed")
    assert json.loads(failure.error.split("<")[1].split(">")[0]) == {
        "trigger_block_height": 4,
        "current_block_height": 4,
        "basefee_cycle": BASEFEE,
        "basefee_cell": BASEFEE,
        "basefee_lane_timer": BASEFEE,
        "last_block_cycle_usage": 20_000,
        "previous_block_p50_priority_tip_per_cycle": 8,
        "owner_actor_balance": balance,
    }


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("1 // 0", "ERR_HANDLER_RAISED"),
        ("pvm_host.set_state(b'k', b'v')", "ERR_READ_ONLY"),
        ("pvm_host.charge_gas(10_000)", "ERR_OUT_OF_GAS"),
        ("return b'[]'", "ERR_INVALID_PARAM"),
        ("""return b'{"max_fee_per_cycle": 90000}'""", "ERR_INVALID_PARAM"),
        ("""return b'{"max_fee_per_cycle": 90000, "tip_per_cycle": -1}'""", "ERR_INVALID_PARAM"),
        ("""return b'{"max_fee_per_cycle": 90000, "tip_per_cycle": true}'""", "ERR_INVALID_PARAM"),
    ],
)
def test_a_timer_whose_agent_fails_has_the_default_bid(body, code):
    puppet = Puppet(chain := Chain(policy="auction"))
    agent = chain.deploy(f"def get_gas_bid(context):\n    {body}")
    puppet.schedule(2, max_priority_fee_per_cycle=8)
    timer = puppet.schedule(3, bid_agent=agent, max_priority_fee_per_cycle=500)
    chain.advance(3)
    assert [event.code for event in chain.events("BidAgentFailed")] == [code]
    assert (tips_by_height(chain, timer), chain.storage(agent, b"k")) == ([(3, 8)], None)


def test_owners_take_turns_within_the_quote_budget():
    chain = Chain(policy="auction", bid_cycles_per_block=2_000)
    agent, greedy, modest = chain.deploy(FIXED), Puppet(chain), Puppet(chain)
    greedy.schedule_many(9, 3, bid_agent=agent)
    modest.schedule(3, bid_agent=agent)
    chain.advance(3)
    quoted = [fire.owner for fire in chain.events("TimerFired") if fire.tip]
    assert (sorted(quoted), len(heights(chain, "TimerFired"))) == (
        sorted([greedy.address, modest.address]),
        10,
    )


def test_only_the_auction_asks_an_agent(chain, puppet, policy):
    timer = puppet.schedule(3, bid_agent=chain.deploy(FIXED))
    chain.advance(3)
    assert tips_by_height(chain, timer) == [(3, 77 if policy == "auction" else 0)]

"""The order in which `fifo` serves timers that had to wait."""

import pytest

from blocktimer import COIN, Chain
from tests.support import ONE_FP, Puppet, assert_all_ended, do, fired, lane_for, story


def test_insertion_order_ignores_owners_and_bids():
    chain = Chain()
    puppets = [Puppet(chain) for _ in range(3)]
    timers = [puppets[n % 3].schedule(5, bid_fp=n * ONE_FP, max_priority_fee_per_cycle=n) for n in range(9)]
    chain.advance(5)
    assert fired(chain) == timers


@pytest.mark.parametrize(("order", "expected"), [("append", "adebcf"), ("oldest_first", "abcdfe")])
def test_waiting_timers_join_the_next_list_at_the_end_or_the_front(order, expected):
    puppet = Puppet(chain := Chain(carry_order=order, **lane_for(1)))
    names = {puppet.schedule(3, do.schedule_timer(4)): "a"}
    names |= {puppet.schedule(height): name for name, height in zip("bcde", (3, 3, 4, 5), strict=True)}
    chain.advance(20)
    # The timer that a's handler adds is f.
    assert "".join(names.get(timer, "f") for timer in fired(chain)) == expected
    assert_all_ended(chain)


def test_a_transaction_in_the_previous_block_goes_ahead_of_what_that_block_carries():
    puppet = Puppet(chain := Chain(**lane_for(1)))
    a, b = puppet.schedule_many(2, 3)
    chain.advance_to(2)
    c = puppet.schedule(4)
    chain.advance(9)
    assert fired(chain) == [a, c, b]


def test_append_serves_the_newest_backlog_first():
    puppet = Puppet(chain := Chain(**lane_for(1)))
    (a1, a2), (b1, b2), (c1, c2) = (puppet.schedule_many(2, height) for height in (3, 4, 5))
    chain.advance(20)
    assert fired(chain) == [a1, b1, c1, c2, b2, a2]


@pytest.mark.parametrize(
    ("order", "end"), [("append", ("TimerDeadLettered", 258)), ("oldest_first", ("TimerFired", 4))]
)
def test_sixteen_cheap_timers_a_block_starve_another_only_under_append(order, end):
    chain = Chain(carry_order=order)
    crowd = chain.deploy(
        "def init():\n    for n in range(32):\n        pvm_host.schedule_timer(3 + n // 16)\n"
        "def handle_timer():\n    pvm_host.schedule_timer(pvm_host.block_height() + 2)\n"
    )
    victim = Puppet(chain).schedule(3)
    chain.advance_to(258)
    assert story(chain, victim) == [end]
    assert 200 * COIN < 1_000 * COIN - chain.balance(crowd) < 220 * COIN


def test_the_last_block_of_the_carry_limit_can_still_fire():
    chain = Chain(max_carry_forward=3, **lane_for(1))
    timers = Puppet(chain).schedule_many(4, 3)
    chain.advance(9)
    assert [story(chain, timer) for timer in timers[2:]] == [[("TimerFired", 5)], [("TimerDeadLettered", 5)]]

"""Under measured prices, a watch pays for each change that it is told of."""

import pytest

from blocktimer import Chain
from blocktimer.rules.costs import MEASURED
from tests.support import BASEFEE, Puppet, assert_all_ended, do, story

HIT = MEASURED.hit * BASEFEE
THREE_WRITES = [do.set_state(b"k%d" % number, b"v") for number in range(3)]


@pytest.fixture
def chain(policy):
    return Chain(policy=policy, prices="measured")


def test_a_watch_pays_for_each_changed_key_beside_its_one_fire(chain, puppet):
    puppet.watch([b"k"], expires_at=5)
    chain.advance()
    before = puppet.balance
    puppet.run(*THREE_WRITES)
    chain.advance(9)
    (charge,), (fire,) = chain.events("TimerCharged"), chain.events("TimerFired")
    assert (charge.cause, charge.cycles, charge.fee) == ("hits", 3 * MEASURED.hit, 3 * HIT)
    assert before - puppet.balance == charge.fee + fire.fee
    assert_all_ended(chain)


def test_a_watch_that_cannot_pay_for_a_hit_is_removed(chain):
    poor = Puppet(chain, fund=2 * HIT - 1)
    watch = poor.watch([b"k"])
    chain.advance()
    poor.run(*THREE_WRITES)
    chain.advance()
    assert story(chain, watch) == [
        ("WatchHit", 2),
        ("TimerCharged", 2),
        ("TimerCancelledInsufficientFunds", 2),
    ]
    assert poor.balance == HIT - 1
    assert_all_ended(chain)


def test_a_paused_watch_pays_too_and_never_past_its_allowance(chain):
    app, alice = Puppet(chain, fund=0), chain.account("alice")
    chain.sponsor(app.address, 2 * HIT, sender=alice)
    before = chain.balance(alice)
    app.run(do.pause_timer(app.watch([b"k"], fee_payer=alice)))
    chain.advance()
    app.run(*THREE_WRITES)
    chain.advance()
    assert before - chain.balance(alice) == 2 * HIT
    assert_all_ended(chain)

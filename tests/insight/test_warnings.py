import pytest

from blocktimer import COIN, Chain, envelope
from tests.insight.helpers import deploy_loop
from tests.support import POLICIES, Puppet, do, lane_for, open_script, script


def codes(chain):
    return [notice.code for notice in chain.warnings()]


def test_a_timer_that_expires_before_it_is_due_is_warned_in_its_receipt(chain):
    actor = Puppet(chain).address
    assert chain.call(actor, "run", script(do.schedule_timer(9, b"", expires_at=9))).warnings == []
    (warning,) = chain.call(actor, "run", script(do.schedule_timer(9, b"", expires_at=8))).warnings
    assert "expires at 8, before it is due at 9" in warning


def test_a_handler_that_the_timer_cannot_reach_is_warned(chain):
    actor = Puppet(chain).address
    for payload in (envelope("run"), envelope("runn"), b""):
        chain.set_timeout(actor, 9, payload)
    assert codes(chain) == ["no_such_handler", "handler_is_private"]
    assert "did you mean 'run'" in chain.warnings()[0].message


@pytest.mark.parametrize(("policy", "needed"), [("fifo", 11), ("aging", 11), ("auction", 8)])
def test_only_a_payer_that_will_be_short_is_warned(policy, needed):
    chain = Chain(policy=policy)
    Puppet(chain, fund=needed * COIN).schedule(9)
    short_of_one = Puppet(chain, fund=needed * COIN - 1).schedule(9)
    assert [(one.code, one.timer_id) for one in chain.warnings()] == [("payer_cannot_cover", short_of_one)]
    chain.advance(9)
    assert [event.timer_id for event in chain.events("TimerCancelledInsufficientFunds")] == [short_of_one]


@pytest.mark.parametrize("policy", POLICIES)
def test_the_first_timer_that_does_not_fit_is_warned(policy):
    chain = Chain(policy=policy, **lane_for(2))
    puppet = Puppet(chain)
    ids = [puppet.schedule(9) for _ in range(3)]
    assert [(one.code, one.timer_id) for one in chain.warnings()] == [("height_full", ids[2])]


@pytest.mark.chain(policy="auction")
def test_a_limit_that_the_auction_cuts_is_warned(chain):
    puppet = Puppet(chain)
    puppet.schedule(9, gas_limit=250_000)
    puppet.schedule(9, gas_limit=250_001)
    assert codes(chain) == ["gas_limit_cut"]


def test_an_update_is_warned_like_a_new_timer(chain):
    timer_id = chain.set_timeout(Puppet(chain).address, 9, open_script(), expires_at=20)
    assert "before it is due at 21" in chain.update_timer(timer_id, due_height=21).warnings[0]


@pytest.mark.parametrize("last", [0, 3])
def test_a_failure_that_ends_a_loop_is_warned(chain, last):
    deploy_loop(chain, last=last)
    chain.advance(100)
    (notice,) = chain.warnings()
    assert (notice.code, notice.height) == ("loop_ended", 11 + 10 * last)
    assert f"after {last} earlier fires" in notice.message


def test_a_failure_that_ends_no_loop_is_not_warned(chain):
    Puppet(chain).schedule(5, do.fail())
    deploy_loop(chain, last=2, how="stop")
    chain.advance(100)
    assert codes(chain) == []

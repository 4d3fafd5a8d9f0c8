import pytest

from blocktimer import COIN, Chain, Reverted, envelope
from blocktimer.ledger.advice import notices
from tests.insight.helpers import deploy_loop, figure
from tests.support import POLICIES, Puppet, do, fired, lane_for, open_script, script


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


@pytest.mark.parametrize("kind", ["older call", "height", "clock"])
def test_a_move_into_the_past_is_warned_once(chain, kind):
    actor = Puppet(chain).address
    chain.advance(5)
    slot, name, past = {"height": 20}, "due_height", 6
    if kind == "clock":
        slot, name, past = {"every_ms": 20_000}, "at_ms", chain.time_ms + 1_000
    timer_id = (
        chain.set_timeout(actor, 20, open_script())
        if kind == "older call"
        else chain.set_timer(actor, "run", **slot)
    )
    (warning,) = chain.update_timer(timer_id, **{name: past}).warnings
    assert "means the next block" in warning
    chain.update_timer(timer_id, **{name: past + 1})
    assert codes(chain) == ["moved_into_past"]


def test_a_refused_move_into_the_past_is_not_warned(chain):
    puppet = Puppet(chain)
    timer_id = puppet.set_timer(every=1)
    puppet.run(
        do.attempt(do.update_timer(timer_id, due_height=0, times=0)), do.update_timer(timer_id, bid_fp=1)
    )
    assert codes(chain) == []


@pytest.mark.parametrize(
    ("doubtful", "sound", "code"),
    [
        ({"cron": "0 9 1-7 * MON"}, {"cron": "0 9 * * MON#1"}, "cron_matches_either_day"),
        ({"every_ms": 4_999}, {"every_ms": 5_000}, "period_under_a_block"),
        ({"every_ms": 7_000, "grace_ms": 0}, {"every_ms": 7_000, "grace_ms": 5_000}, "grace_under_a_block"),
        (
            {"every_ms": 60_000, "grace_ms": 9_999, "retries": 1, "retry_after": 2},
            {"every_ms": 60_000, "grace_ms": 10_000, "retries": 1, "retry_after": 2},
            "retry_past_grace",
        ),
        (
            {"height": 9, "every": 2_592_001, "booked": True},
            {"height": 9, "every": 2_592_000, "booked": True},
            "period_too_long_to_book",
        ),
    ],
)
def test_a_plan_that_does_not_do_what_it_seems_to_is_warned(doubtful, sound, code):
    chain = Chain(block_time_ms=5_000)
    puppet = Puppet(chain)
    timer_id = puppet.set_timer(**doubtful)
    puppet.set_timer(**sound)
    puppet.run(do.update_timer(timer_id, bid_fp=1))
    chain.advance(20)
    assert [(one.code, one.timer_id) for one in chain.warnings()] == [(code, timer_id)]
    assert {event.timer_id for event in chain.events("TimerSkipped")} <= {timer_id}


def test_the_cell_limit_that_is_advised_is_the_highest_that_the_payer_covers(chain):
    puppet = Puppet(chain, fund=6 * COIN)
    puppet.schedule(9)
    most = figure("lower its cell_limit to # or less", chain.warnings()[0].message)
    too_high, fits = (
        puppet.schedule(height, cell_limit=cells) for height, cells in ((5, most + 1), (6, most))
    )
    assert [one.timer_id for one in chain.warnings()][1:] == [too_high]
    chain.advance(6)
    assert fired(chain) == [fits]


def test_protocol_1_is_not_told_of_options_that_it_lacks():
    chain = Chain(protocol_version=1, **lane_for(1))
    Puppet(chain, fund=6 * COIN).schedule_many(2, 9)
    assert set(codes(chain)) == {"payer_cannot_cover", "height_full"}
    assert not any("cell_limit" in one.message or "book" in one.message for one in chain.warnings())


@pytest.mark.parametrize("by_clock", [False, True])
@pytest.mark.parametrize(
    ("grant", "expected"),
    [
        ((11 * COIN, None, 9), []),
        ((11 * COIN - 1,), ["allowance_cannot_cover"]),
        ((11 * COIN, None, 8), ["allowance_expires_before_due"]),
    ],
)
def test_an_allowance_is_warned_about_exactly_if_the_run_is_then_unfunded(chain, grant, expected, by_clock):
    puppet, alice = Puppet(chain, fund=0), chain.account("alice")
    chain.sponsor(puppet.address, *grant, sender=alice)
    puppet.set_timer(fee_payer=alice, **({"at_ms": chain.time_ms + 8_500} if by_clock else {"height": 9}))
    chain.advance(9)
    assert codes(chain) == expected
    assert bool(fired(chain)) != bool(expected)


def test_resuming_without_the_funds_is_warned(chain):
    timer_id = Puppet(chain, fund=11 * COIN).set_timer(every=2)
    chain.advance(9)
    assert codes(chain) == []
    chain.resume_timer(timer_id)
    assert codes(chain) == ["payer_cannot_cover"]


PRIVATE = """
def init():
    pvm_host.set_timer("_tick", every=5)
    pvm_host.set_timer("_tock", every=5)
    pvm_host.schedule_timer(6, b'{"_handler": "_tick"}')

def _tick():
    pass
"""


def test_a_private_handler_is_valid_only_for_the_actors_own_set_timer(chain):
    chain.deploy(PRIVATE)
    chain.advance(6)
    assert codes(chain) == ["no_such_handler", "handler_is_private"]
    assert "did you mean '_tick'" in chain.warnings()[0].message
    failed = [fire.timer_id for fire in chain.events("TimerFired") if not fire.ok]
    assert failed == [one.timer_id for one in chain.warnings()]


@pytest.mark.chain(policy="auction", max_ttl_blocks=50, lane_cycles=550_000)
def test_booked_paused_and_far_timers_get_no_false_warning(chain):
    puppet = Puppet(chain)
    puppet.schedule_many(2, 9)
    Puppet(chain, fund=15 * COIN).set_timer(height=9, booked=True, gas_limit=550_000)
    puppet.set_timer(height=500)
    puppet.set_timer(at_ms=chain.time_ms + 9_000)
    paused = puppet.schedule(20)
    puppet.run(do.pause_timer(paused), do.update_timer(paused, due_height=9, gas_limit=550_000))
    assert codes(chain) == []
    puppet.schedule(9)
    assert "or book it with set_timer" in chain.warnings()[0].message


def test_the_runs_of_a_repeat_cost_no_advice(chain, monkeypatch):
    puppet = Puppet(chain)
    puppet.set_timer(every=1, booked=True)
    puppet.set_timer(do.fail(), every_ms=1_000)
    chain.advance()
    monkeypatch.delattr(notices, "Doubts")
    monkeypatch.delattr(notices, "find_timer")
    chain.advance(5)
    assert len(fired(chain)) == 10


def test_a_reverted_move_into_the_past_does_not_taint_the_next_update(chain):
    timer_id = chain.set_timer(Puppet(chain).address, "run", every=9)
    with pytest.raises(Reverted):
        chain.update_timer(timer_id, due_height=0, times=0)
    assert chain.update_timer(timer_id, due_height=2).warnings == []

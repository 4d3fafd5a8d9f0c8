"""What the calls that schedule, update, extend and cancel accept and refuse."""

import pytest

from blocktimer import COIN, Chain
from blocktimer.primitives.hashing import keccak256
from tests.support import Puppet, assert_all_ended, do, fired, heights, lane_for, reverts, script, story


def test_an_id_hashes_owner_height_payload_and_the_owners_count(puppet):
    def expected(height, payload, count):
        return keccak256(puppet.address + height.to_bytes(8) + payload + count.to_bytes(8))

    first, second = puppet.run(do.schedule_timer(9, b"x"), do.schedule_timer_ex(9, b"x"))
    puppet.run(do.cancel_timer(first))
    assert [first, second, puppet.watch(["k"])] == [
        expected(9, b"x", 0),
        expected(9, b"x", 1),
        expected(0, b"", 2),
    ]


def test_defaults_are_the_actor_the_cap_and_the_longest_life(chain, puppet, policy):
    timer = chain.timer(puppet.schedule(9, fee_payer=None, gas_limit=None, expires_at=None, retries=None))
    cap = 250_000 if policy == "auction" else 550_000
    assert (timer.fee_payer, timer.gas_limit, timer.expires_at) == (puppet.address, cap, 2_592_001)


def test_schedule_timer_needs_a_later_height(chain, puppet):
    chain.advance_to(4)
    with reverts("ERR_INVALID_PARAM", "use 6 or later"):
        puppet.schedule(5)
    assert chain.timer(puppet.schedule(6)).height == 6


def test_set_timeout_moves_a_past_height_to_the_next_block(chain, puppet):
    chain.advance_to(4)
    timers = [puppet.run(do.set_timeout(puppet.address, past))[0] for past in (0, 5)]
    assert [chain.timer(timer).height for timer in timers] == [6, 6]


@pytest.mark.parametrize(
    ("option", "accepted", "refused"),
    [
        ("gas_limit", 10_000, 9_999),
        ("expires_at", 2_592_001, 2_592_002),
        ("retries", 3, 4),
        ("retries", 0, -1),
        ("bid_fp", 2**128 - 1, 2**128),
        ("max_priority_fee_per_cycle", 0, -1),
        ("access_limit", 375, 376),
        ("client_nonce", bytes(32), bytes(33)),
    ],
)
def test_an_option_is_checked_at_its_boundary(chain, puppet, option, accepted, refused):
    with reverts("ERR_INVALID_PARAM", option):
        puppet.schedule(9, **{option: refused})
    assert [puppet.schedule(9, **{option: accepted})] == [timer.id for timer in chain.timers()]


def test_a_payload_may_have_one_mebibyte(chain, puppet):
    assert len(chain.timer(chain.set_timeout(puppet.address, 9, bytes(2**20))).payload) == 2**20
    with reverts("ERR_INVALID_PARAM", "payload"):
        chain.set_timeout(puppet.address, 9, bytes(2**20 + 1))


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (do.schedule_timer("2030-01-01"), "ERR_UNSUPPORTED_TIMER_TYPE"),
        (do.schedule_timer(9, gas_limt=20_000), "ERR_INVALID_PARAM"),
        (do.schedule_timer_ex(9, b"", None, None, 50), "ERR_INVALID_PARAM"),
        (do.set_timeout(b"\x77" * 20, 9), "ERR_TARGET_NOT_FOUND"),
        (do.schedule_timer(9, bid_agent=b"\x77" * 20), "ERR_TARGET_NOT_FOUND"),
        (do.update_timer(bytes(32), gas_limit=20_000), "ERR_TIMER_NOT_FOUND"),
        (do.cancel_timer(b"short"), "ERR_INVALID_PARAM"),
    ],
)
def test_a_refusal_has_a_stable_code_and_can_be_caught(chain, puppet, step, code):
    with reverts(code):
        puppet.run(step)
    refusal, timer = puppet.run(do.attempt(step), do.schedule_timer(9))
    assert "refused" in refusal
    assert [timer] == [live.id for live in chain.timers()]


def test_a_reverted_transaction_neither_schedules_nor_cancels(chain, puppet):
    kept = puppet.schedule(5)
    with reverts("ERR_HANDLER_RAISED"):
        puppet.run(do.cancel_timer(kept), do.schedule_timer(4), do.fail())
    chain.advance(9)
    assert fired(chain) == [kept]


def test_a_client_nonce_names_one_live_timer_per_owner_and_target(chain, puppet):
    other = Puppet(chain)
    first = puppet.schedule(5, client_nonce=7)
    assert puppet.schedule(8, do.fail(), client_nonce=7) == first
    assert (chain.timer(first).height, len(chain.events("TimerScheduled"))) == (5, 1)
    on_other = puppet.run(do.set_timeout(other.address, 5, client_nonce=7))[0]
    assert len({first, on_other, chain.set_timeout(puppet.address, 5, client_nonce=7)}) == 3
    chain.advance(5)
    assert puppet.schedule(8, client_nonce=7) != first


def test_cancel_says_whether_it_removed_a_timer(chain, puppet):
    timer, other = puppet.schedule(5), Puppet(chain)
    with reverts("ERR_UNAUTHORIZED"):
        other.run(do.cancel_timer(timer))
    steps = (
        do.cancel_timer(other.address, timer),
        do.cancel_timer(puppet.address, timer),
        do.cancel_timer(timer),
    )
    assert puppet.run(*steps) == [False, True, False]
    assert_all_ended(chain)


def test_a_running_timer_can_be_neither_cancelled_nor_repeated(chain, puppet):
    timer = puppet.schedule(5)
    puppet.run(
        do.update_timer(timer, payload=script(do.extend_timer(timer, 99), do.tell(do.cancel_timer(timer))))
    )
    chain.advance(200)
    assert (puppet.told(), fired(chain)) == ([False], [timer])
    assert_all_ended(chain)


def test_cancelling_a_dispatched_timer_stops_it_except_under_aging(chain, puppet, policy):
    first, second = puppet.schedule(5, bid_fp=1, max_priority_fee_per_cycle=1), puppet.schedule(5)
    puppet.run(do.update_timer(first, payload=script(do.tell(do.cancel_timer(second)))))
    chain.advance(9)
    assert (puppet.told(), fired(chain)) == (
        ([False], [first, second]) if policy == "aging" else ([True], [first])
    )
    assert puppet.balance == 1_000 * COIN - sum(fire.fee for fire in chain.events("TimerFired"))
    assert_all_ended(chain)


def test_an_update_changes_payload_limit_and_height(chain, puppet):
    timer = puppet.schedule(5, do.fail())
    with reverts("ERR_UNAUTHORIZED"):
        chain.update_timer(timer, due_height=7)
    puppet.run(do.update_timer(timer, payload=b"", gas_limit=20_000, due_height=7))
    chain.advance(9)
    assert [(e.height, e.ok, e.gas_limit) for e in chain.events("TimerFired")] == [(7, True, 20_000)]
    assert_all_ended(chain)


def test_a_new_due_height_queues_a_waiting_timer_afresh(policy):
    puppet = Puppet(chain := Chain(policy=policy, **lane_for(1)))
    puppet.schedule_many(2, 3)
    chain.advance(3)
    (waiting,) = chain.timers()
    puppet.run(do.update_timer(waiting.id, due_height=8))
    assert chain.timer(waiting.id).skip_count == 0
    chain.advance(9)
    assert heights(chain, "TimerFired") == [3, 8]
    assert_all_ended(chain)


@pytest.mark.parametrize(("expires_at", "end"), [(5, "TimerFired"), (4, "TimerExpired")])
def test_a_timer_still_fires_at_its_expiry(chain, puppet, expires_at, end):
    timer = puppet.schedule(5, expires_at=expires_at)
    assert len(chain.warnings()) == (end == "TimerExpired")
    chain.advance(9)
    assert story(chain, timer) == [(end, 5)]
    assert_all_ended(chain)


def test_a_timer_past_its_expiry_can_be_extended_until_it_is_due(chain, puppet):
    timer = puppet.schedule(20, expires_at=3)
    chain.advance_to(9)
    with reverts("ERR_INVALID_PARAM"):
        puppet.run(do.extend_timer(timer, 10))
    with reverts("ERR_UNAUTHORIZED"):
        chain.extend_timer(timer, 50)
    puppet.run(do.extend_timer(timer, 11), do.extend_timer(timer, 2**62), do.extend_timer(bytes(32), 50))
    assert [event.expires_at for event in chain.events("TimerExtended")] == [11, 2_592_010]
    chain.advance(50)
    assert heights(chain, "TimerFired") == [20]


def test_an_actor_at_its_cap_can_rearm(policy):
    puppet = Puppet(chain := Chain(policy=policy, max_timers_per_actor=1))
    puppet.schedule(3, do.schedule_timer(6))
    chain.advance(9)
    assert [(e.height, e.ok) for e in chain.events("TimerFired")] == [(3, True), (6, True)]


def test_a_failed_fire_is_rolled_back_charged_and_removed(chain, puppet):
    puppet.schedule(3, do.set_state("k", b"v"), do.schedule_timer(6), do.emit_event("lost"), do.fail())
    chain.advance(9)
    (fire,) = chain.events("TimerFired")
    assert (fire.ok, fire.final, puppet.stored("k"), chain.events("lost")) == (False, True, None, [])
    assert puppet.balance == 1_000 * COIN - fire.fee < 1_000 * COIN
    assert_all_ended(chain)


def test_retries_run_under_one_id_and_end_in_a_dead_letter(chain, puppet):
    timer = puppet.schedule(3, do.fail(), retries=2)
    chain.advance(9)
    assert story(chain, timer) == [
        ("TimerFired", 3),
        ("TimerFired", 4),
        ("TimerFired", 5),
        ("TimerDeadLettered", 5),
    ]
    fires = chain.events("TimerFired")
    assert [(fire.final, fire.fire_seq) for fire in fires] == [(False, 0), (False, 1), (False, 2)]
    assert puppet.balance == 1_000 * COIN - 3 * fires[0].fee
    assert_all_ended(chain)


def test_a_retry_that_succeeds_is_the_last(chain, puppet):
    puppet.schedule(3, do.transfer_balance(b"\x77" * 20, 2_000 * COIN), retries=3)
    chain.advance(3)
    chain.transfer(puppet.address, 2_000 * COIN)
    chain.advance(9)
    assert [(e.height, e.ok, e.final) for e in chain.events("TimerFired")] == [
        (3, False, False),
        (4, True, True),
    ]
    assert_all_ended(chain)


def test_a_cancel_by_a_fire_that_then_fails_is_undone(chain, puppet):
    first, second = puppet.schedule(5, bid_fp=1, max_priority_fee_per_cycle=1), puppet.schedule(5)
    puppet.run(do.update_timer(first, payload=script(do.cancel_timer(second), do.fail())))
    chain.advance(9)
    assert fired(chain) == [first, second]
    assert_all_ended(chain)


def test_a_retry_does_not_outlive_the_expiry(chain, puppet):
    timer = puppet.schedule(3, do.fail(), retries=3, expires_at=3)
    chain.advance(9)
    assert story(chain, timer) == [("TimerFired", 3), ("TimerExpired", 4)]
    assert_all_ended(chain)

"""The order of a block, its window and manifest, and the removal budget."""

from hashlib import sha256

import pytest

from blocktimer import Chain
from blocktimer.primitives.hashing import keccak256
from tests.support import Puppet, assert_all_ended, cron_script, do, fired, heights, lane_for, script, story


def test_a_block_runs_cron_transactions_timers_cron_then_messages(chain, puppet):
    puppet.run(do.send_message(puppet.address, script(do.emit_event("message"))))
    for stage in ("end", "begin"):
        chain.governance.add_schedule(stage, 1, [(puppet.address, cron_script(do.emit_event(stage)))], stage)
    puppet.schedule(2, do.emit_event("timer"))
    chain.advance()
    puppet.run(do.emit_event("transaction"))
    chain.advance()
    assert [e.label for e in chain.events("ActorEvent")] == [
        "begin",
        "transaction",
        "timer",
        "end",
        "message",
    ]


def test_an_empty_block_is_not_stored_and_is_no_parent(chain, puppet):
    puppet.schedule(5, do.tell(do.context()))
    first, root = chain.step(), chain.state_root
    assert [chain.step() for _ in range(3)] == [None] * 3
    assert (chain.height, chain.state_root, chain.block(3)) == (4, root, None)
    assert chain.step().header.parent == first.header.digest
    assert puppet.told()[0]["timestamp_ms"] == chain.block(0).header.time_ms + 5_000


def test_the_lane_is_reserved_by_limit_not_by_use(policy):
    chain = Chain(policy=policy, max_fires_per_target=100)
    Puppet(chain).schedule_many(40, 3)
    chain.advance(3)
    assert len(fired(chain)) == (35 if policy == "auction" else 16)


def test_a_smaller_timer_passes_one_that_does_not_fit(policy):
    puppet = Puppet(chain := Chain(policy=policy, **lane_for(1)))
    a, b, c, d = (
        puppet.schedule(3, gas_limit=limit, bid_fp=bid, max_priority_fee_per_cycle=bid)
        for limit, bid in ((60_000, 4), (40_001, 3), (40_000, 2), (10_000, 1))
    )
    chain.advance(9)
    assert (chain.block(3).manifest, fired(chain, 3), fired(chain, 4)) == ([a, b, c, d], [a, c], [b, d])


def test_the_header_commits_to_the_manifest(chain, puppet):
    puppet.schedule_many(2, 3)
    chain.advance(3)
    encoded = b"\x01" + (2).to_bytes(8) + b"".join((32).to_bytes(8) + timer for timer in fired(chain))
    assert chain.block(3).header.manifest_hash == sha256(encoded).digest()


def test_the_window_is_the_removal_budget_plus_the_lane_each_rounded_up(policy):
    chain = Chain(policy=policy, **lane_for(2) | {"lane_cycles": 200_001, "gc_cycles_per_block": 1_001})
    Puppet(chain).schedule_many(9, 3, gas_limit=10_000)
    chain.advance(9)
    assert (len(chain.block(3).manifest), heights(chain, "TimerFired")) == (5, [3] * 5 + [4] * 4)


def test_the_window_never_passes_4096(policy):
    chain = Chain(policy=policy, max_timers_per_actor=5_000)
    actor = chain.deploy(
        "def init():\n    for _ in range(4097):\n        pvm_host.schedule_timer(2, expires_at=1)"
    )
    chain.advance(3)
    assert ([len(chain.block(height).manifest) for height in (2, 3)], chain.timers(actor)) == ([4_096, 1], [])


def test_expiry_is_judged_before_funds_and_takes_no_lane(policy):
    chain = Chain(policy=policy, **lane_for(1))
    broke = Puppet(chain, fund=0)
    timers = broke.schedule(3, expires_at=2), broke.schedule(3), Puppet(chain).schedule(3)
    chain.advance(9)
    ends = ("TimerExpired", "TimerCancelledInsufficientFunds", "TimerFired")
    assert [story(chain, timer) for timer in timers] == [[(end, 3)] for end in ends]
    assert_all_ended(chain)


def test_an_unfunded_timer_that_waits_for_removal_can_still_be_funded(policy):
    puppet = Puppet(chain := Chain(policy=policy, gc_cycles_per_block=1_000), fund=0)
    puppet.schedule_many(2, 3)
    chain.advance(3)
    chain.transfer(puppet.address, 10**11)
    chain.advance()
    assert (heights(chain, "TimerCancelledInsufficientFunds"), heights(chain, "TimerFired")) == ([3], [4])


def test_a_timer_can_expire_while_it_waits(policy):
    Puppet(chain := Chain(policy=policy, **lane_for(1))).schedule_many(3, 3, expires_at=4)
    chain.advance(9)
    assert (heights(chain, "TimerFired"), heights(chain, "TimerExpired")) == ([3, 4], [5])
    assert_all_ended(chain)


@pytest.mark.parametrize("policy", ["fifo", "auction"])
def test_dead_letters_get_the_budget_that_is_left_and_then_expired_watches(policy):
    chain = Chain(policy=policy, max_carry_forward=1, gc_cycles_per_block=2_000, **lane_for(1))
    puppet = Puppet(chain)
    watch = puppet.watch(["k"], expires_at=2)
    puppet.schedule(3, max_priority_fee_per_cycle=9)
    expired = puppet.schedule(3, expires_at=2, max_priority_fee_per_cycle=8)
    a, b, c, d = puppet.schedule_many(4, 3, expires_at=3)
    chain.advance(3)
    assert puppet.run(do.cancel_timer(c)) == [True]
    chain.advance(9)
    assert [story(chain, timer) for timer in (expired, a, b, d, watch)] == [
        [("TimerExpired", 3)],
        [("TimerDeadLettered", 3)],
        [("TimerDeadLettered", 4)],
        [("TimerDeadLettered", 4)],
        [("TimerExpired", 5)],
    ]
    assert_all_ended(chain)


@pytest.mark.parametrize("change", [{"policy": "aging"}, {"max_carry_forward": 99}, {"policy": "auction"}])
def test_no_change_of_parameters_brings_a_dead_letter_back(change):
    chain = Chain(max_carry_forward=1, gc_cycles_per_block=1_000, **lane_for(1))
    Puppet(chain).schedule_many(5, 3)
    chain.governance.update_config(at_height=4, **change)
    chain.advance(20)
    assert (heights(chain, "TimerFired"), heights(chain, "TimerDeadLettered")) == ([3], [3, 4, 5, 6])
    assert_all_ended(chain)


def test_a_fire_knows_its_trigger(chain, puppet):
    timers = [puppet.schedule(height, do.tell(do.trigger())) for height in (3, 5)]
    chain.advance(4)
    parent_root = chain.state_root
    chain.advance()
    first, second = puppet.told()
    assert (second["kind"], second["timer_id"], second["due_height"]) == ("HEIGHT", timers[1], 5)
    assert second["deliver_id"] == keccak256((5).to_bytes(8) + parent_root + timers[1] + bytes(8))
    assert (second["deliver_seq"], second["fire_seq"], second["matched_keys"]) == (
        first["deliver_seq"] + 1,
        0,
        [],
    )
    assert puppet.run(do.trigger()) == [None]


def test_waiting_writes_nothing_per_timer(policy):
    chain = Chain(policy=policy, **lane_for(1))
    Puppet(chain).schedule_many(200, 3)
    chain.advance(4)
    before = dict(chain._ledger.state.scan(b"\0", b"\xff"))
    chain.advance()
    assert sum(before.get(key) != value for key, value in chain._ledger.state.scan(b"\0", b"\xff")) < 20
    assert {timer.skip_count for timer in chain.timers()} == {3}

"""State watches, under every policy."""

import pytest

from blocktimer import Chain
from tests.support import (
    Puppet,
    assert_all_ended,
    cron_script,
    do,
    fired,
    heights,
    lane_for,
    open_script,
    reverts,
    script,
    story,
)

REPORT = do.tell(do.trigger())


def write(puppet, *keys):
    """Give each key a new value, and seal the block."""
    puppet.run(*[do.set_state(key, str(puppet.chain.height).encode()) for key in keys])
    puppet.chain.advance()


def test_a_watch_fires_in_the_block_of_each_change_under_its_prefix(chain, puppet):
    watch = puppet.watch(["price/"], REPORT)
    write(puppet, "price/early")
    write(puppet, "price/b", "price", "price/a", "other")
    write(puppet, "pric")
    puppet.run(do.delete_state("price/a"))
    chain.advance(9)
    assert [(t["kind"], t["due_height"], t["matched_keys"], t["fire_seq"]) for t in puppet.told()] == [
        ("STATE_WATCH", 2, [b"price/a", b"price/b"], 0),
        ("STATE_WATCH", 4, [b"price/a"], 1),
    ]
    assert puppet.run(do.cancel_timer(watch)) == [True]
    assert_all_ended(chain)


def test_only_a_committed_change_is_a_hit(chain, puppet):
    puppet.run(do.set_state("k", b"1"))
    puppet.watch(["k"])
    chain.advance()
    puppet.run(do.set_state("k", b"1"), do.delete_state("k-absent"))
    puppet.run(do.set_state("k", b"2"), do.set_state("k", b"1"))
    failing = do.set_state("k", b"3"), do.fail()
    with reverts("ERR_HANDLER_RAISED"):
        puppet.run(*failing)
    Puppet(chain).run(
        do.set_state("k", b"4"), do.attempt(do.call_actor(puppet.address, "run", script(*failing)))
    )
    one_shot = puppet.schedule(3, *failing)
    chain.advance(9)
    assert fired(chain) == [one_shot]


def test_a_watch_can_follow_another_actors_storage(chain, puppet):
    oracle = Puppet(chain)
    puppet.watch([[oracle.address, "p"]], REPORT)
    chain.advance()
    write(puppet, "p")
    write(oracle, "p")
    assert [(t["due_height"], t["matched_actors"]) for t in puppet.told()] == [(3, [oracle.address])]


@pytest.mark.parametrize(("source", "hit"), [("begin", 2), ("fire", 3), ("end", 3), ("message", 3)])
def test_writes_after_the_timer_phase_begins_hit_in_the_next_block(chain, puppet, source, hit):
    watch, change = puppet.watch(["k"]), do.set_state("k", b"v")
    if source == "fire":
        puppet.schedule(2, change)
    elif source == "message":
        puppet.run(do.send_message(puppet.address, script(change)))
    else:
        chain.governance.add_schedule("write", 1, [(puppet.address, cron_script(change))], source)
    chain.advance(9)
    assert heights(chain, "TimerFired", watch) == [hit]


def test_a_watch_made_by_a_fire_misses_the_writes_of_that_block(chain, puppet):
    puppet.schedule(2, do.set_state_watch(puppet.address, ["k"]), do.set_state("k", b"v"))
    chain.advance(9)
    assert heights(chain, "TimerFired") == [2]


def test_a_watch_that_writes_its_own_key_fires_once_a_block(chain):
    actor = chain.deploy(
        "def init():\n    pvm_host.set_state_watch(pvm_host.self_address(), [b'k'])\n"
        "def handle_timer():\n    poke()\n"
        "def poke():\n    pvm_host.set_state(b'k', (pvm_host.get_state(b'k') or b'') + b'x')\n"
    )
    chain.advance()
    chain.call(actor, "poke")
    chain.advance(4)
    assert heights(chain, "TimerFired") == [2, 3, 4, 5]


def test_hits_join_the_one_waiting_fire(policy):
    puppet = Puppet(chain := Chain(policy=policy, **lane_for(1)))
    watch = puppet.watch([""], REPORT, max_priority_fee_per_cycle=0)
    for height in (2, 3):
        puppet.schedule(height, bid_fp=1_000 << 96, max_priority_fee_per_cycle=9)
    chain.advance()
    write(puppet, "b")
    write(puppet, "a", "b")
    chain.advance(9)
    assert heights(chain, "TimerFired", watch) == [4]
    assert [(t["due_height"], t["matched_keys"]) for t in puppet.told()] == [(2, [b"a", b"b"])]


@pytest.mark.parametrize("count", [64, 65])
def test_matched_keys_are_cut_at_64(chain, puppet, count):
    puppet.watch([""], REPORT)
    chain.advance()
    keys = [b"%02d" % number for number in range(count)]
    write(puppet, *reversed(keys))
    assert [(t["matched_keys"], t["matched_keys_cut"]) for t in puppet.told()] == [(keys[:64], count > 64)]


def test_hits_past_the_blocks_budget_wait_and_none_is_lost(policy):
    puppet = Puppet(chain := Chain(policy=policy, max_watch_hits_per_block=2))
    watches = [puppet.watch(["k"]) for _ in range(5)]
    chain.advance()
    write(puppet, "k")
    puppet.watch(["k"], expires_at=9)
    chain.advance(9)
    assert (heights(chain, "TimerFired"), sorted(fired(chain))) == ([2, 2, 3, 3, 4], sorted(watches))
    puppet.run(*map(do.cancel_timer, watches))
    assert_all_ended(chain)


def test_a_watch_outlives_failed_and_dead_lettered_fires(chain, puppet):
    watch = puppet.watch(["k"], do.fail(), retries=1)
    chain.advance()
    for _ in range(2):
        write(puppet, "k")
        chain.advance(2)
    assert (heights(chain, "TimerFired"), heights(chain, "TimerDeadLettered")) == ([2, 3, 5, 6], [3, 6])
    assert puppet.run(do.cancel_timer(watch)) == [True]
    assert_all_ended(chain)


@pytest.mark.parametrize("policy", ["fifo", "auction"])
def test_a_watch_outlives_a_fire_that_is_crowded_out(policy):
    puppet = Puppet(chain := Chain(policy=policy, max_carry_forward=1, **lane_for(1)))
    watch = puppet.watch(["k"], REPORT)
    puppet.schedule(2, max_priority_fee_per_cycle=9)
    chain.advance()
    write(puppet, "k1")
    write(puppet, "k2")
    assert heights(chain, "TimerDeadLettered", watch) == [2]
    assert [trigger["matched_keys"] for trigger in puppet.told()] == [[b"k2"]]


def test_a_watch_can_cancel_itself(chain, puppet):
    watch = puppet.watch(["k"])
    puppet.run(do.update_timer(watch, payload=script(do.tell(do.cancel_timer(watch)))))
    chain.advance()
    write(puppet, "k")
    write(puppet, "k")
    assert (puppet.told(), heights(chain, "TimerFired")) == ([True], [2])
    assert_all_ended(chain)


def test_a_watch_ends_when_it_is_unfunded_or_expires(chain):
    broke = Puppet(chain, fund=0)
    hit, idle, extended = (
        broke.watch(["k"]),
        broke.watch(["x"], expires_at=50),
        broke.watch(["x"], expires_at=5),
    )
    broke.run(do.extend_timer(extended, 70))
    chain.advance()
    write(broke, "k")
    chain.advance(1_000)
    assert [story(chain, watch)[-1] for watch in (hit, idle, extended)] == [
        ("TimerCancelledInsufficientFunds", 2),
        ("TimerExpired", 51),
        ("TimerExpired", 71),
    ]
    assert_all_ended(chain)


def test_a_watch_has_1_to_16_prefixes_of_up_to_64_bytes(chain, puppet):
    for refused in ([], [bytes(65)], [bytes([n]) for n in range(17)]):
        with reverts("ERR_INVALID_PARAM"):
            puppet.watch(refused)
    puppet.watch([bytes([n]) * 64 for n in range(16)], REPORT)
    chain.advance()
    write(puppet, long_key := bytes(64) + b"x" * 200)
    assert puppet.told()[0]["matched_keys"] == [long_key]


def test_strangers_share_a_prefix_and_cannot_lock_its_actor_out(policy):
    puppet = Puppet(chain := Chain(policy=policy, max_watchers_per_prefix=3, max_share_per_owner=2))

    def watch(name):
        chain.set_state_watch(
            Puppet(chain).address, [(puppet.address, "k")], open_script(), sender=chain.account(name)
        )

    watch("alice"), watch("alice")
    with reverts("ERR_QUOTA_EXCEEDED", "max_share_per_owner"):
        watch("alice")
    watch("bob")
    with reverts("ERR_QUOTA_EXCEEDED", "max_watchers_per_prefix"):
        watch("bob")
    for _ in range(3):
        puppet.watch(["k"])
    with reverts("ERR_QUOTA_EXCEEDED", "max_watchers_per_prefix"):
        puppet.watch(["k"])

"""Scores, turns and quotas of the `aging` policy."""

from collections import Counter

from blocktimer import Chain
from tests.support import ONE_FP, Puppet, assert_all_ended, do, fired, heights, lane_for, open_script, story

BLOCK_OF_AGE = 100 * ONE_FP


def one_a_block(**params):
    return Puppet(chain := Chain(policy="aging", **lane_for(1) | params)), chain


def test_a_timer_without_a_bid_overtakes_an_endless_stream_of_equal_bids():
    stream, chain = one_a_block()
    stream.run(*[do.schedule_timer(height, bid_fp=10 * BLOCK_OF_AGE) for height in range(5, 100)])
    timer = Puppet(chain).schedule(5)
    chain.advance(100)
    # Ten blocks of age equal the bid, and a tie goes to the fire that is already queued.
    assert story(chain, timer) == [("TimerFired", 15)]


def test_full_targets_do_not_keep_the_lane_idle_while_another_waits():
    chain = Chain(policy="aging", lane_cycles=24 * 550_000)
    for _ in range(5):
        Puppet(chain).schedule_many(1_000, 5, bid_fp=BLOCK_OF_AGE * 50)
    last = Puppet(chain).schedule(6)
    chain.advance_to(6)
    assert story(chain, last) == [("TimerFired", 6)]
    assert sorted(Counter(e.actor for e in chain.events("TimerFired", from_height=6)).values()) == [
        1,
        4,
        4,
        4,
        4,
        4,
    ]
    assert len(chain.block(6).manifest) == 21


def test_equal_scores_take_turns_by_target_and_then_by_id():
    chain = Chain(policy="aging")
    low, high = sorted((Puppet(chain), Puppet(chain)), key=lambda puppet: puppet.address)
    highs, lows = sorted(high.schedule_many(3, 5)), sorted(low.schedule_many(2, 5))
    bidder = high.schedule(5, bid_fp=1)
    chain.advance(5)
    assert fired(chain) == [bidder, lows[0], highs[0], lows[1], highs[1], highs[2]]


def test_a_new_fire_needs_a_higher_score_to_pass_a_queued_one():
    puppet, chain = one_a_block()
    first, queued = puppet.schedule(3, bid_fp=1), puppet.schedule(3)
    equal, higher = puppet.schedule(4, bid_fp=BLOCK_OF_AGE), puppet.schedule(4, bid_fp=BLOCK_OF_AGE + 1)
    chain.advance(9)
    assert fired(chain) == [first, higher, queued, equal]


def test_a_queued_fire_keeps_its_place_and_pays_at_least_the_bid_that_ranked_it():
    puppet, chain = one_a_block()
    a, b, c = (puppet.schedule(3, bid_fp=bid * ONE_FP) for bid in (3, 2, 1))
    chain.advance(3)
    puppet.run(do.update_timer(b, bid_fp=0), do.update_timer(c, bid_fp=900 * ONE_FP))
    chain.advance(9)
    assert [(e.timer_id, e.tip / e.cycles_used) for e in chain.events("TimerFired")] == [
        (a, 3),
        (b, 2),
        (c, 900),
    ]
    assert_all_ended(chain)


def test_new_weights_do_not_reorder_the_queue():
    puppet, chain = one_a_block()
    old = [puppet.schedule(3, bid_fp=bid) for bid in (3, 2, 1)]
    rich, newest = puppet.schedule(4, bid_fp=5 * BLOCK_OF_AGE), puppet.schedule(5, bid_fp=50 * BLOCK_OF_AGE)
    richer = puppet.schedule(4, bid_fp=6 * BLOCK_OF_AGE)
    chain.governance.update_config(at_height=5, w_bid=0, w_age=10**6 * ONE_FP)
    chain.advance(20)
    assert fired(chain) == [old[0], richer, rich, old[1], old[2], newest]


def test_the_block_quota_holds_over_all_targets():
    chain = Chain(policy="aging", max_fires_per_block=3)
    for _ in range(2):
        Puppet(chain).schedule_many(2, 3)
    chain.advance(9)
    assert heights(chain, "TimerFired") == [3, 3, 3, 4]


def test_own_and_foreign_fires_count_apart():
    puppet = Puppet(chain := Chain(policy="aging"))
    for _ in range(5):
        chain.set_timeout(puppet.address, 3, open_script(), bid_fp=ONE_FP)
        puppet.schedule(3)
    chain.advance(9)
    assert heights(chain, "TimerFired") == [3] * 8 + [4] * 2


def test_a_timer_of_a_full_target_is_passed_over_before_any_check():
    puppet = Puppet(chain := Chain(policy="aging", max_fires_per_target=1))
    first, expired = puppet.schedule(3, bid_fp=1), puppet.schedule(3, expires_at=2)
    chain.advance(9)
    assert (chain.block(3).manifest, story(chain, expired)) == ([first], [("TimerExpired", 4)])


def test_too_many_passed_over_timers_end_the_window():
    def fires_at_7(waiting_ahead):
        chain = Chain(policy="aging", max_fires_per_target=1, max_intake_per_block=3)
        crowd = Puppet(chain)
        # Blocks 3 to 7 fire one each.
        crowd.schedule_many(waiting_ahead + 5, 3, bid_fp=50 * BLOCK_OF_AGE)
        last = Puppet(chain).schedule(7)
        chain.advance(7)
        return last in fired(chain)

    assert (fires_at_7(3), fires_at_7(4)) == (True, False)


def test_timers_past_the_intake_limit_enter_later_with_their_age():
    puppet, chain = one_a_block(max_intake_per_block=2)
    a, b, late = (puppet.schedule(3, bid_fp=bid) for bid in (1, 0, 2))
    newer = puppet.schedule(4, bid_fp=BLOCK_OF_AGE + 1)
    chain.advance(9)
    assert fired(chain) == [a, late, newer, b]


def test_only_expiry_ends_a_wait():
    puppet, chain = one_a_block(max_carry_forward=2)
    puppet.schedule_many(6, 3)
    chain.advance(20)
    assert heights(chain, "TimerFired") == [3, 4, 5, 6, 7, 8]

from collections import defaultdict
from contextlib import suppress
from random import Random

import pytest

from blocktimer import COIN, Chain, Reverted
from blocktimer.timers.report import Verdict
from tests.insight.helpers import advised_bid
from tests.support import ONE_FP, POLICIES, Puppet, do, lane_for

SPEC, PUBLIC = {}, {"preset": "public"}
SWITCHES = [{"lane_accounting": "use"}, {"backed_bids": True}, {"sweep_expired": True}]


def cases(*rules):
    """Six seeds of the default rules, a seed of `public` for each policy, and a seed for each of `rules`."""
    return list(enumerate([SPEC] * 6 + [PUBLIC] * 3 + list(rules)))


def crowded_chain(seed, rules, **limits):
    """A lane that goes by use has room for one more fire only while the others have used next to nothing."""
    lane = lane_for(2) | limits
    if Chain(**rules).params.lane_accounting == "use":
        lane |= {"lane_cycles": 108_000}
    return Chain(policy=POLICIES[seed % 3], **rules, **lane)


def random_step(random, chain, puppets, ids):
    puppet, due = random.choice(puppets), chain.height + random.randint(2, 6)
    options = {
        "bid_fp": random.randrange(300) * ONE_FP,
        "max_priority_fee_per_cycle": random.choice([None, 0, 50]),
        "expires_at": random.choice([None, None, due + 1]),
        "retries": random.randrange(2),
    }
    match random.randrange(12):
        case 0:
            chain.governance.update_config(policy=random.choice(POLICIES))
        case 1:
            ids.append(puppet.watch([b"k"], **options))
        case 2 | 3:
            puppet.run(do.set_state(b"k", random.randbytes(2)))
        case 4 if ids:
            chain.governance.cancel_timer(random.choice(ids))
        case _:
            ids.append(puppet.schedule(due, *random.choice([[], [], [do.fail()]]), **options))


@pytest.mark.parametrize(("seed", "rules"), cases(*SWITCHES))
def test_the_waits_of_every_fire_cover_exactly_the_blocks_that_it_was_late(seed, rules):
    random, ids = Random(seed), []
    limits = {"max_fires_per_target": 1, "max_intake_per_block": 3, "max_carry_forward": 6}
    chain = crowded_chain(seed, rules, gc_cycles_per_block=2_000, **limits)
    puppets = [Puppet(chain, fund=coins * COIN) for coins in (8, 1_000, 1_000)]
    for _ in range(25):
        for _ in range(5):
            with suppress(Reverted):
                random_step(random, chain, puppets, ids)
        chain.advance()

    late_blocks = 0
    for told in map(chain.explain, ids):
        waited = waited_in(told)
        assert waited == sorted(set(waited))
        late = [height for fire in told.fires for height in range(fire.due_height, fire.height)]
        if told.status == "waiting":
            late += range(told.due_height, chain.height + 1)
        if told.status in ("fired", "failed") or (told.kind == "HEIGHT" and told.status == "waiting"):
            assert waited == late, str(told)
        assert set(late) <= set(waited), str(told)
        assert told.advice or not waited or told.status == "cancelled", str(told)
        assert_no_lower_bid(chain, told)
        late_blocks += len(late)
    assert late_blocks > 50


def assert_no_lower_bid(chain, told):
    if live := chain.timer(told.timer_id):
        assert all(value >= (getattr(live, name) or 0) for name, value in advised_bid(told).items()), str(
            told
        )


def random_plan(random, chain):
    by_clock, period = random.random() < 0.4, random.choice([None, 1, 2, 3, 5])
    grace, ahead = random.choice([None, 0, 2]), random.randint(2, 5)
    plan = {"height": chain.height + ahead, "every": period, "grace": grace, "booked": random.random() < 0.3}
    if by_clock:
        plan = {
            "at_ms": chain.time_ms + 1_100 * ahead,
            "every_ms": period and 1_300 * period,
            "grace_ms": grace and 900 * grace,
        }
    if period:
        plan |= {
            "times": random.choice([None, 3]),
            "max_failures": random.choice([None, 2]),
            "missed": random.choice(["latest", "all"]),
        }
    if chain.params.backed_bids:
        plan |= {
            "bid_fp": random.choice([0, 9_000 * ONE_FP]),
            "max_priority_fee_per_cycle": random.choice([0, 9_000]),
        }
    return plan | {"retries": random.randrange(2), "retry_after": random.choice([1, 3])}


def random_request(random, chain, puppets, owners):
    puppet, sponsor = random.choice(puppets), puppets[-1]
    timer_id = random.choice([None, *(timer.id for timer in chain.timers())])
    match random.randrange(16):
        case 0:
            chain.governance.update_config(policy=random.choice(POLICIES))
        case 1:
            limit, renewal = random.choice([3, 7, 20]) * COIN, random.choice([None, 8])
            sponsor.run(do.sponsor(puppet.address, limit, renewal, random.choice([None, chain.height + 9])))
        case 2 if random.random() < 0.3:
            sponsor.run(do.revoke_sponsor(puppet.address))
        case 4 | 5 if timer_id:
            owners[timer_id].run(do.pause_timer(timer_id))
        case 6 | 7 if paused := [timer.id for timer in chain.timers() if timer.pause_cause]:
            owners[timer_id := random.choice(paused)].run(do.resume_timer(timer_id))
        case 8 if timer_id:
            changes = [{"due_height": chain.height + 1}, {"every": 2}, {"every_ms": 2_500}, {"bid_fp": 5}]
            owners[timer_id].run(do.update_timer(timer_id, **random.choice(changes)))
        case 9 if timer_id:
            chain.governance.cancel_timer(timer_id)
        case 10:
            owners[puppet.schedule(chain.height + 3)] = puppet
        case 11 | 12 | 13 | 14:
            steps, payer = random.choice([[], [], [do.fail()]]), random.choice([None, sponsor.address])
            owners[puppet.set_timer(*steps, fee_payer=payer, **random_plan(random, chain))] = puppet


def waited_in(told):
    return [height for wait in told.waits for height in range(wait.first_height, wait.last_height + 1)]


def assert_agrees_with_the_events(chain, told, overdue, kept_waiting):
    """`overdue` are the blocks after which the timer waited, and the windows of `kept_waiting` say so."""
    events, live, text = chain.events(timer_id=told.timer_id), chain.timer(told.timer_id), str(told)
    fires = [event for event in events if event.name == "TimerFired"]
    assert told.status == (live.status if live else next(one.ending for one in events if one.closes)), text
    assert [(one.height, one.ok, one.fee) for one in told.fires] == [
        (one.height, one.ok, one.fee) for one in fires
    ]
    assert sum(told.charges.values()) == sum(one.fee for one in events if one.name == "TimerCharged")
    assert_no_lower_bid(chain, told)
    assert told.pause_cause == (live and live.pause_cause)
    waited, dead = waited_in(told), {event.height for event in events if event.name == "TimerDeadLettered"}
    late = {height for fire in fires for height in range(fire.due_height, fire.height)}
    assert waited == sorted(set(waited)), text
    assert late | kept_waiting <= set(waited) <= overdue | dead, text
    if told.plan:
        assert not any("extend" in line or "expires_at" in line for line in told.advice), text
    assert told.advice or told.status in ("scheduled", "fired", "cancelled"), text


@pytest.mark.parametrize(("seed", "rules"), cases({"backed_bids": True}))
def test_no_answer_about_repeats_clocks_bookings_or_sponsors_contradicts_the_events(seed, rules):
    random, owners = Random(seed), {}
    limits = {
        "max_fires_per_target": 1,
        "max_intake_per_block": 4,
        "max_carry_forward": 4,
        "max_ttl_blocks": 12,
    }
    chain = crowded_chain(seed, rules, gc_cycles_per_block=3_000, booked_cycles_per_block=100_000, **limits)
    puppets = [Puppet(chain, fund=coins * COIN) for coins in (7, 1_000, 1_000)]
    overdue, kept_waiting = defaultdict(set), defaultdict(set)
    settled = (Verdict.DISPATCHED, Verdict.BOOKED, Verdict.EXPIRED, Verdict.UNFUNDED, Verdict.CANCELLED)

    def seal():
        chain.advance()
        for timer in chain.timers():
            if timer.status == "waiting":
                overdue[timer.id].add(chain.height)
        if block := chain.block(chain.height):
            for timer_id, verdict in zip(block.manifest, block.summary.lane.verdicts, strict=True):
                if verdict not in settled:
                    kept_waiting[timer_id].add(chain.height)

    for turn in range(50):
        for _ in range(4):
            with suppress(Reverted):
                random_request(random, chain, puppets, owners)
        if turn % 10 == 9:
            assert "Timer 0x" in chain.review()
            for told in map(chain.explain, owners):
                assert_agrees_with_the_events(
                    chain, told, overdue[told.timer_id], kept_waiting[told.timer_id]
                )
        if random.random() < 0.05:
            seal()
            chain.warp(seconds=random.randint(1, 9))
        seal()

    assert sum(chain.explain(timer.id).tip_held for timer in chain.timers()) == sum(
        chain.forecast(one.address, horizon=1).held for one in puppets
    )
    start, foreseen = chain.height, {one.address: chain.forecast(one.address, horizon=15) for one in puppets}
    payers = {event.timer_id: event.fee_payer for event in chain.events("TimerScheduled")}
    chain.advance(15)
    for actor, told in foreseen.items():
        ahead = chain.events(from_height=start + 1, to_height=told.reached_height)
        own = [
            one for one in ahead if hasattr(one, "timer_id") and actor in (one.owner, payers[one.timer_id])
        ]
        assert told.total_fees == sum(one.fee for one in own if one.name == "TimerFired"), str(told)
        assert told.total_premiums == sum(one.premium for one in own if one.name == "TimerBooked")
        assert told.total_charges == sum(one.fee for one in own if one.name == "TimerCharged")
        unfunded = [one for one in own if getattr(one, "required", 0)]
        assert told.dry_height in [None, *(one.height for one in unfunded)]
        assert told.dry_height or not any(payers[one.timer_id] == actor for one in unfunded)
    assert {"TimerSkipped", "TimerPaused", "TimerResumed", "TimerBooked"} <= {
        one.name for one in chain.events()
    }

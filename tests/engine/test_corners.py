"""Rare paths on which a timer, a payer or governance could be wronged."""

import pytest

from blocktimer import COIN, Chain, Genesis, InvalidBlock, InvalidInput, Reverted, envelope

ACTOR = """
def run(payload):
    pvm_host.set_state(b"key", payload)

def sponsored(payload):
    return pvm_host.schedule_timer(50, b"", fee_payer=pvm_host.context()["sender"])

def reword(payload):
    pvm_host.update_timer(payload, payload=b"more work")

def promise(payload):
    max_fee = int(payload) or None
    for _ in range(1_024):
        pvm_host.schedule_timer(30, b"", max_priority_fee_per_cycle=2**100, max_fee_per_cycle=max_fee)

def sender_balance(payload):
    return str(pvm_host.balance(pvm_host.context()["sender"])).encode()

def spin(payload):
    while True:
        pass
"""
RUN = envelope("run")


def test_a_discarded_later_block_leaves_no_trace_in_the_fairness_window():
    def root(speculate):
        chain = Chain(policy="auction", fairness_window_blocks=10)
        actor, owners = chain.deploy(ACTOR), [chain.account(name) for name in "ab"]
        chain.set_timeout(actor, 2, RUN, sender=owners[0])
        chain.set_timeout(actor, 50, RUN)
        chain.advance(3)
        if speculate:
            chain._ledger.begin_block(50)
            chain._ledger.end_block()
            chain._ledger.discard()
        for number in range(8):
            chain.set_timeout(actor, 9, envelope("run", bytes([number])), sender=owners[number % 2])
        chain.advance_to(9)
        assert [fire.owner for fire in chain.events("TimerFired", from_height=9)][:4] == [owners[1]] * 4
        return chain.state_root

    assert root(speculate=True) == root(speculate=False)


def test_a_block_with_work_cannot_be_skipped():
    chain = Chain()
    chain.set_timeout(chain.deploy(ACTOR), 5, RUN)
    chain.advance()
    with pytest.raises(InvalidBlock, match="block 5 has work"):
        chain._ledger.begin_block(6)


@pytest.mark.parametrize("max_fee", ["10000", "0"], ids=["low max fee", "no max fee"])
def test_tips_that_could_never_be_paid_do_not_crowd_out_a_real_bid(max_fee):
    chain = Chain(policy="auction")
    for _ in range(5):
        chain.call(actor := chain.deploy(ACTOR), "promise", max_fee)
    real = chain.set_timeout(actor, 30, RUN, max_priority_fee_per_cycle=10**6, max_fee_per_cycle=2 * 10**6)
    chain.advance_to(30)
    assert chain.events("TimerFired")[0].timer_id == real


def test_a_sponsor_finds_its_timer_and_the_owner_cannot_change_its_work():
    chain = Chain()
    actor, alice = chain.deploy(ACTOR), chain.account("alice")
    timer_id = chain.call(actor, "sponsored", sender=alice).output
    assert [timer.id for timer in chain.timers(alice)] == [timer_id]
    with pytest.raises(Reverted, match="agreed to pay for this timer as it is"):
        chain.call(actor, "reword", timer_id)
    assert chain.cancel_timer(timer_id, sender=alice)
    assert chain.timers(alice) == []


def test_a_small_balance_reads_whole_inside_its_own_transaction():
    chain = Chain()
    actor, alice = chain.deploy(ACTOR), chain.account("alice", 50 * COIN)
    assert int(chain.call(actor, "sender_balance", sender=alice, value=COIN).output) == 49 * COIN


def test_a_loop_that_uses_up_the_senders_money_shows_where():
    chain = Chain()
    with pytest.raises(Reverted, match=r"(?s)ERR_INSUFFICIENT_FUNDS.*after 100,000 cycles.*in spin"):
        chain.call(chain.deploy(ACTOR), "spin", sender=chain.account("alice", COIN))


def test_a_hit_is_not_lost_in_a_dead_letter_that_awaits_removal():
    chain = Chain(lane_cycles=550_000, max_carry_forward=1, gc_cycles_per_block=1_000)
    actor = chain.deploy(ACTOR)
    watch = chain.set_state_watch(actor, [b"key"], envelope("sender_balance"))
    for _ in range(4):
        chain.set_timeout(actor, 2, envelope("sender_balance"))
    chain.advance()
    for value in (b"1", b"2"):
        chain.call(actor, "run", value)
        chain.advance()
    story = [(event.height, event.name) for event in chain.events(timer_id=watch)][1:]
    assert story == [(2, "WatchHit"), (3, "TimerDeadLettered"), (3, "WatchHit"), (3, "TimerFired")]


def test_governance_can_call_off_an_upgrade_and_pass_a_full_queue():
    chain = Chain(protocol_version=1)
    chain.governance.update_config(at_height=50, protocol_version=2)
    chain.governance.update_config(at_height=50, protocol_version=1)
    for number in range(254):
        chain.governance.update_config(at_height=1_000, cron_limit=number + 1)
    with pytest.raises(Reverted, match="256 changes"):
        chain.governance.update_config(at_height=1_000, cron_limit=1)
    chain.governance.update_config(policy="aging")
    chain.advance(60)
    assert (chain.params.policy, chain.params.protocol_version) == ("aging", 1)


@pytest.mark.parametrize(
    "other", [Genesis(chain_id=7), Genesis(params={"policy": "aging"})], ids=["id", "params"]
)
def test_a_folder_does_not_open_under_another_genesis(tmp_path, other):
    Chain.open(tmp_path).close()
    with pytest.raises(InvalidInput, match="already holds"):
        Chain.open(tmp_path, genesis=other)


@pytest.mark.parametrize(("coins", "dry_height", "fires"), [(50, None, 1), (2, 50, 0)])
def test_a_sponsors_forecast_follows_what_it_pays_for(coins, dry_height, fires):
    chain = Chain()
    chain.call(chain.deploy(ACTOR), "sponsored", sender=(alice := chain.account("alice", coins * COIN)))
    forecast = chain.forecast(alice)
    assert (forecast.dry_height, forecast.fire_count) == (dry_height, fires)


SMALL_WINDOW = {"lane_cycles": 550_000, "auction_max_cycles_per_fire": 550_000, "gc_cycles_per_block": 1_000}
"""Two places, and room for one fire."""


def tip_of(units):
    return {"bid_fp": units << 96, "max_priority_fee_per_cycle": units, "max_fee_per_cycle": 10**6}


@pytest.mark.parametrize("policy", ["aging", "auction"])
def test_tips_from_before_backed_bids_keep_no_backed_tip_out(policy):
    chain = Chain(policy=policy, **SMALL_WINDOW)
    actor = chain.deploy(ACTOR)
    for _ in range(5):
        chain.set_timeout(actor, 3, RUN, **tip_of(9_000))
        chain.set_timeout(actor, 6, RUN, **tip_of(9_000))
    chain.governance.update_config(backed_bids=True, at_height=4)
    chain.advance_to(4)
    backed = chain.set_timeout(actor, 6, RUN, **tip_of(700))
    chain.advance_to(6)
    assert [fire.timer_id for fire in chain.events("TimerFired", from_height=6)] == [backed]


def test_a_bid_that_aging_had_queued_is_backed_afresh_under_the_next_policy():
    chain = Chain(policy="aging", backed_bids=True, **SMALL_WINDOW)
    actor = chain.deploy(ACTOR)
    *_, last = [chain.set_timeout(actor, 3, RUN, **tip_of(units)) for units in (900, 800, 700, 600)]
    chain.governance.update_config(policy="auction", at_height=4)
    chain.advance_to(3)
    chain.update_timer(last, max_priority_fee_per_cycle=5_000)
    chain.advance_to(4)
    [fire] = chain.events("TimerFired", from_height=4)
    assert (fire.timer_id, fire.tip) == (last, 5_000 * fire.cycles_used)


def test_a_tip_is_held_after_the_failed_booking_that_calls_for_it():
    chain = Chain(policy="aging", backed_bids=True)
    chain.set_timer(chain.deploy(ACTOR), "run", height=3, every=5, booked=True, bid_fp=1 << 96)
    chain.governance.update_config(booked_cycles_per_block=0)
    chain.advance_to(3)
    assert [event.name for event in chain.events(from_height=3)][-2:] == ["BookingFailed", "TipHeld"]


def test_among_tips_that_the_basefee_cuts_to_one_the_auction_prices_those_with_most_held():
    chain = Chain(policy="auction", backed_bids=True, cycle_basefee=80_000, **SMALL_WINDOW)
    actor = chain.deploy(ACTOR)
    cut = [chain.set_timeout(actor, 4, RUN, max_priority_fee_per_cycle=tip) for tip in (30_000, 20_000)]
    for _ in range(8):
        chain.set_timeout(actor, 4, RUN, **tip_of(10_000))
    chain.governance.update_config(cycle_basefee=10_000, at_height=4)
    chain.advance_to(4)
    assert set(chain.block(4).manifest) == set(cut)


def test_a_backed_tip_brings_no_dead_letter_back_through_a_full_intake():
    chain = Chain(backed_bids=True, max_carry_forward=1, max_intake_per_block=1, **SMALL_WINDOW)
    actor = chain.deploy(ACTOR)
    *_, dead = [chain.set_timer(actor, "run", height=3, every=100) for _ in range(5)]
    for _ in range(2):
        chain.set_timeout(actor, 4, RUN)
    chain.governance.update_config(policy="aging", at_height=4)
    chain.advance_to(3)
    chain.update_timer(dead, **tip_of(700))
    chain.advance_to(10)
    assert dead not in [fire.timer_id for fire in chain.events("TimerFired")]
    assert dead in [letter.timer_id for letter in chain.events("TimerDeadLettered")]

"""Exact costs, settlement and basefee steps."""

import pytest

from blocktimer import COIN, Chain, InvalidTransaction
from tests.support import BASEFEE, ONE_FP, PUPPET, Puppet, do, heights, open_script, reverts, story


def test_transactions_cost_their_listed_cycles_and_cells(chain, puppet):
    alice = chain.account("alice")
    timer = chain.set_timeout(puppet.address, 9, b"12345", sender=alice)
    chain.update_timer(timer, payload=b"123", sender=alice)
    chain.extend_timer(timer, 50, sender=alice)
    chain.cancel_timer(timer, sender=alice)
    chain.transfer(puppet.address, 7, sender=alice)
    receipts = chain.step().body.receipts[-5:]
    assert [(r.cycles_used, r.cells_used) for r in receipts] == [
        (5_200, 5),
        (5_200, 3),
        (5_200, 0),
        (5_200, 0),
        (5_000, 0),
    ]
    assert chain.balance(alice) == 1_000_000 * COIN - 7 - (25_800 + 8) * BASEFEE


def test_a_deployment_costs_50_000_cycles_and_100_a_byte(chain):
    chain.deploy(PUPPET)
    chain.deploy(PUPPET + "#" * 9 + "\n")
    short, long = (receipt.cycles_used for receipt in chain.step().body.receipts)
    assert long - short == 1_000
    assert 0 <= short - (55_000 + 100 * len(PUPPET)) < 500


@pytest.mark.parametrize(
    ("call", "cells"),
    [
        ('pvm_host.set_state(b"key", b"value")', 8),
        ('pvm_host.emit_event("label", b"data")', 4),
        ('pvm_host.schedule_timer(9, b"123456")', 6),
        ('pvm_host.send_message(pvm_host.self_address(), b"12")', 2),
        ('return b"123"', 3),
    ],
)
def test_each_byte_is_a_cell(chain, call, cells):
    assert chain.call(chain.deploy(f"def act(payload):\n    {call}"), "act", b"x").cells_used == 1 + cells


def test_a_payload_is_not_charged_again_when_it_fires(chain, puppet):
    puppet.run(do.schedule_timer(2, b"x" * 500))
    chain.advance(2)
    assert [fire.cells_used for fire in chain.events("TimerFired")] == [0]


@pytest.mark.parametrize(("missing", "end"), [(0, "TimerFired"), (1, "TimerCancelledInsufficientFunds")])
def test_a_payer_needs_the_worst_case_on_hand(chain, policy, missing, end):
    tip = 0 if policy == "fifo" else 7
    worst_case = 20_000 * (BASEFEE + tip) + 550_000 * BASEFEE
    puppet = Puppet(chain, fund=worst_case - missing)
    timer = puppet.schedule(3, gas_limit=20_000, bid_fp=7 * ONE_FP, max_priority_fee_per_cycle=7)
    chain.advance(3)
    assert story(chain, timer) == [(end, 3)]


def test_the_basefee_is_burned_and_only_the_bid_that_the_policy_reads_is_paid(chain, puppet, policy):
    puppet.schedule(3, do.set_state("k", b"v"), bid_fp=5 * ONE_FP // 2, max_priority_fee_per_cycle=7)
    chain.advance(2)
    burned = chain.burned
    chain.advance()
    (fire,) = chain.events("TimerFired")
    tip = {"fifo": 0, "aging": fire.cycles_used * 5 // 2, "auction": fire.cycles_used * 7}[policy]
    assert chain.burned - burned == (fire.cycles_used + 2) * BASEFEE == fire.fee - tip
    assert chain.balance(chain.fee_recipient) == fire.tip == tip
    assert sum(chain.balances().values()) + chain.burned == chain.minted


def test_a_lowered_cap_is_the_limit_for_precharge_and_meter(chain, puppet):
    puppet.schedule(5, do.spin(), gas_limit=200_000)
    chain.governance.update_config(max_cycles_per_fire=30_000)
    chain.advance(5)
    (fire,) = chain.events("TimerFired")
    assert (fire.gas_limit, fire.cycles_used, fire.precharge) == (30_000, 30_000, 580_000 * BASEFEE)


@pytest.mark.parametrize(("size", "code"), [(99, ""), (100, "ERR_OUT_OF_CELLS")])
def test_a_fire_may_write_up_to_its_cell_limit(policy, size, code):
    Puppet(chain := Chain(policy=policy, max_cells_per_fire=100)).schedule(2, do.set_state("k", bytes(size)))
    chain.advance(2)
    assert [(fire.code, fire.cells_used) for fire in chain.events("TimerFired")] == [(code, 100)]


def test_a_payer_short_only_through_other_precharges_waits(chain):
    puppet = Puppet(chain, fund=10 * COIN)
    puppet.schedule_many(2, 3, gas_limit=20_000)
    chain.advance(9)
    assert heights(chain, "TimerFired") == [3, 4]


def test_each_fire_is_refunded_before_the_next_runs(chain, puppet):
    for _ in range(2):
        puppet.schedule(3, do.tell(do.balance()))
    chain.advance(3)
    first, second = chain.events("TimerFired")
    held = 1_000 * COIN - first.precharge - second.precharge
    assert puppet.told() == [held, held + first.refund]


def test_a_failed_transaction_is_charged_and_an_invalid_one_is_not(chain, puppet):
    alice, poor = chain.account("alice"), chain.account("poor", balance=5_000 * BASEFEE - 1)
    with reverts("ERR_OUT_OF_GAS") as caught:
        puppet.run(do.spin(), sender=alice, gas_limit=40_000)
    receipt = caught.value.receipt
    assert 1_000_000 * COIN - chain.balance(alice) == receipt.fee == (40_000 + receipt.cells_used) * BASEFEE
    with pytest.raises(InvalidTransaction):
        chain.transfer(alice, 0, sender=poor)
    chain.faucet(poor, 1)
    assert chain.transfer(alice, 0, sender=poor).fee == 5_000 * BASEFEE


@pytest.mark.parametrize(
    ("start", "used", "following"),
    [
        (960_000, 20_000_000, 960_000),
        (960_000, 20_000_001, 960_001),
        (960_000, 19_999_999, 960_000),
        (960_000, 30_000_000, 965_000),
        (960_000, 10_000_000, 955_000),
        (960_000, 90_000_000, 970_000),
        (10_010, 10_000, 10_000),
        (10**24 - 1, 30_000_000, 10**24),
    ],
)
def test_the_cycle_basefee_follows_use(start, used, following):
    chain = Chain(block_cycles=10**8)
    chain.faucet(sender := chain.account("rich"), 10**33)
    actor = chain.deploy("def burn():\n    pvm_host.charge_gas(10**9)")
    chain.governance.update_config(cycle_basefee=start)
    chain.advance()
    with reverts("ERR_OUT_OF_GAS"):
        chain.call(actor, "burn", gas_limit=used, sender=sender)
    assert chain.prices.cycle_basefee == start
    chain.advance()
    assert chain.prices.cycle_basefee == following


def test_the_cell_basefee_follows_use_and_empty_blocks_lower_it(chain, puppet):
    chain.governance.update_config(cell_basefee=96_000)
    chain.advance()
    for _ in range(6):
        chain.set_timeout(puppet.address, 10**6, bytes(1_000_000))
    chain.advance()
    expected = 96_500
    assert chain.prices.cell_basefee == expected
    for _ in range(30):
        expected -= expected // 96
    chain.advance(30)
    assert chain.prices.cell_basefee == expected
    chain.advance(10_000)
    assert chain.prices.cell_basefee == BASEFEE


def test_a_chain_can_be_free(policy):
    chain = Chain(policy=policy, min_basefee=0, cycle_basefee=0, cell_basefee=0)
    puppet = Puppet(chain, fund=0)
    puppet.run(do.schedule_timer(3, open_script(do.set_state("k", b"v"))))
    chain.advance(3)
    assert (puppet.stored("k"), chain.burned) == (b"v", 0)


@pytest.mark.parametrize(("room", "height"), [(0, 1), (-1, 2)])
def test_a_transaction_fits_while_use_plus_its_limit_stays_within_the_block(room, height):
    chain = Chain(tx_cycles=100_000, block_cycles=105_000 + room)
    assert [chain.transfer(bytes(19) + b"\x01", 1).height for _ in range(2)] == [1, height]

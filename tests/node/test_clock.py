"""Clock timers on a single node: by the machine's clock on a live one, and by height on a dev one."""

import time
from datetime import timedelta

import pytest
from msgspec.structs import replace

from blocktimer import Chain, Genesis, InvalidInput
from blocktimer.node import Client, producer
from tests.node.support import GOVERNOR, LIVE_GENESIS, eventually, run_node

HOUR_MS = 3_600_000
WITNESS = """
def arm(payload):
    pvm_host.set_timer("_each", every=1, gas_limit=20_000, cell_limit=100)
    pvm_host.set_timer("ring", at_ms=pvm_host.context()["timestamp_ms"] + 300)

def _each():
    pass

def ring():
    pvm_host.emit_event("rang", b"%d" % pvm_host.trigger()["slot"])
"""


def now_ms():
    return time.time_ns() // 1_000_000


def test_a_live_node_fires_in_the_first_block_that_the_real_clock_has_brought_to_the_slot():
    with run_node(genesis=LIVE_GENESIS, block_seconds=0.02) as node, Client(node.url, GOVERNOR) as client:
        # A timer in every block gets each one stored, with its time.
        client.call(client.deploy(WITNESS, fund=10**12), "arm")
        eventually(lambda: any(fire.final for fire in client.events("TimerFired")))
        (rang,) = client.events("rang")
        before, at = (client.block(rang.height - back).header.time_ms for back in (1, 0))
    assert before < int(rang.data) <= at <= now_ms()


def test_a_slot_that_passes_while_a_live_node_is_down_runs_once_in_its_first_block(tmp_path, monkeypatch):
    with run_node(tmp_path, LIVE_GENESIS, block_seconds=0.01) as node, Client(node.url, GOVERNOR) as client:
        hourly = client.set_timer(client.deploy(WITNESS), "ring", every_ms=timedelta(hours=1))
        (slot,) = client.next_runs(hourly)
    with Chain.open(tmp_path, readonly=True) as chain:
        stopped_at = chain.height

    monkeypatch.setattr(producer, "time_ns", lambda: time.time_ns() + 3 * HOUR_MS * 1_000_000)
    with run_node(tmp_path, block_seconds=0.01) as node:
        eventually(lambda: node.client.height >= stopped_at + 3)
        runs = [(run.height, int(run.data)) for run in node.client.events("rang")]
    assert runs == [(stopped_at + 1, slot + 2 * HOUR_MS)]


def test_a_live_node_cannot_wait_for_transactions_as_its_timers_would_stall():
    with pytest.raises(InvalidInput, match="give a block time above 0"), run_node(genesis=LIVE_GENESIS):
        pass


def test_mining_on_demand_skips_no_block_with_a_slot_or_a_booking_even_after_a_warp(client):
    actor, start = client.deploy(WITNESS), client.now
    client.set_timer(actor, "ring", at_ms=start + timedelta(seconds=1_000.5))
    client.set_timer(actor, "ring", height=5_000, booked=True)
    client.warp(seconds=100)
    client.advance(1_000_000)
    assert [run.height for run in client.events("rang")] == [1 + 901, 5_000]


@pytest.mark.parametrize(
    ("genesis", "beat_ms", "seconds"),
    [(LIVE_GENESIS, 5_000, 5), (Genesis(dev=True), 250, 0.25), (Genesis(dev=True), HOUR_MS, 1)],
)
def test_a_node_takes_its_pace_from_the_genesis(genesis, beat_ms, seconds, monkeypatch):
    paces = []
    monkeypatch.setattr(producer.Producer, "_run", lambda _, pace: paces.append(pace))
    with run_node(genesis=replace(genesis, block_time_ms=beat_ms), block_seconds=None) as node:
        assert node.client.block_time_ms == beat_ms
    assert paces == [seconds]

"""Clock timers on real CometBFT, across a stop of the whole network and on a node that joins later."""

import time
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from blocktimer import COIN, Chain
from blocktimer.abci.manifest import manifest_transaction
from blocktimer.abci.testnet import Testnet
from blocktimer.ledger.genesis import GenesisActor
from blocktimer.primitives.address import to_hex
from tests.abci.networks import assert_agreement, client_of, consensus_block, time_ms
from tests.abci.support import GENESIS

pytestmark = pytest.mark.xdist_group("clock network")

ACTOR, VALIDATORS, BLOCK_MS, PERIOD_MS, MISSED_SLOTS = b"\x44" * 20, 2, 100, 500, 4

SOURCE = f"""
def _set(label, **options):
    pvm_host.set_timer("note", label, gas_limit=50_000, cell_limit=500, **options)

def arm(payload):
    context = pvm_host.context()
    slot = context["timestamp_ms"] + int(payload)
    height = pvm_host.block_height() + int(payload) // {2 * BLOCK_MS}
    _set(b"once", at_ms=slot)
    _set(b"repeat", at_ms=slot, every_ms={PERIOD_MS}, fee_payer=context["sender"])
    _set(b"ordinary", height=height)
    _set(b"booked", height=height, booked=True)

def soon(payload):
    _set(b"soon", at_ms=pvm_host.context()["timestamp_ms"] + 1_234)

def note(payload):
    pvm_host.emit_event(payload.decode(), b"%d" % pvm_host.trigger()["slot"])
"""


class Story(NamedTuple):
    network: Testnet
    timers: dict
    """By label, as they stood before their first run."""
    stopped_at: int
    last: int
    times: dict[int, int]
    """CometBFT's own, by height."""


def by_label(timers):
    return {timer.payload.decode(): timer for timer in timers}


def snapshot_height(node):
    return max((int(file.stem) for file in (node.home.data / "snapshots").glob("*.hashes")), default=0)


def arm_and_stop(path, margin_ms):
    """The height and the timers that the network stopped with. None if it was too slow to stop in time."""
    actor = GenesisActor(address=to_hex(ACTOR), source=SOURCE, balance=1_000 * COIN)
    genesis = replace(GENESIS, params={}, actors=[actor], block_time_ms=BLOCK_MS)
    options = {"genesis": genesis, "executor": "inprocess", "snapshot_interval": 2, "keep_snapshots": 1}
    with Testnet(path, VALIDATORS, **options) as network:
        network.start()
        network.wait_for_height(1)
        with client_of(network, 0) as client:
            client.sponsor(ACTOR, 1_000 * COIN)
            paused = client.set_timer(ACTOR, "note", "paused", at_ms=client.time_ms + 10**9)
            client.pause_timer(paused)
            armed = client.call(ACTOR, "arm", str(margin_ms)).height
        network.wait_until(lambda: min(map(snapshot_height, network.nodes)) >= armed, "snapshots")
    stopped_ms, heights = time.time() * 1_000, []
    for node in network.nodes:
        with Chain.open(node.home.data / "chain", readonly=True) as chain:
            timers = by_label(chain.timers())
            if chain.events("TimerFired") or stopped_ms >= timers["once"].slot:
                return None
            heights.append(chain.height)
    return max(heights), timers


@pytest.fixture(scope="module")
def story(cometbft, tmp_path_factory):
    for margin_ms in (5_000, 20_000, 80_000):
        if stopped := arm_and_stop(path := tmp_path_factory.mktemp("clock"), margin_ms):
            break
    stopped_at, timers = stopped
    time.sleep(max(0, (timers["once"].slot + MISSED_SLOTS * PERIOD_MS) / 1_000 - time.time()))

    # With no new snapshots, a node can only join from one in which all of it is still pending.
    with Testnet(path, snapshot_interval=0) as network:
        network.start()
        network.wait_for_height(stopped_at + 3)
        network.add_node()
        with client_of(network, 0) as client:
            assert client.resume_timer(timers["paused"].id)
            client.update_timer(timers["paused"].id, at_ms=client.time_ms + 1_000)
            client.call(ACTOR, "soon")
            network.wait_until(lambda: by_label(client.timers()).keys() == {"repeat"}, "all single timers")
            network.wait_for_height((last := client.height) + 2)
        times = {at: time_ms(consensus_block(network.nodes[0], at)[0]) for at in range(1, last + 1)}
        yield Story(network, timers, stopped_at, last, times)


def runs_on_each_node(story, label):
    """The height and the slot of each run, on the validators and on the node that joined."""
    for index in range(VALIDATORS + 1):
        with client_of(story.network, index) as client:
            yield [(run.height, int(run.data)) for run in client.events(label, to_height=story.last)]


def first_to_reach(story, slot):
    return min(height for height, time in story.times.items() if time >= slot)


def test_a_clock_timer_fires_once_in_the_first_block_whose_time_has_reached_it(story):
    with client_of(story.network, 0) as client:
        planned = client.events("TimerPlanned")[-1]
    assert story.times[planned.height] + 1_234 == planned.slot
    for runs in runs_on_each_node(story, "soon"):
        assert runs == [(first_to_reach(story, planned.slot), planned.slot)]


def test_so_does_one_whose_slot_passes_while_the_whole_network_is_down(story):
    slot = story.timers["once"].slot
    height = first_to_reach(story, slot)
    assert story.times[height - 1] < slot <= story.times[height] - MISSED_SLOTS * PERIOD_MS
    for runs in runs_on_each_node(story, "once"):
        assert runs == [(height, slot)]


def test_a_repeat_runs_once_for_the_slots_that_the_stop_missed_and_then_keeps_its_grid(story):
    first = story.timers["repeat"].slot
    latest = sorted({time - (time - first) % PERIOD_MS for time in story.times.values() if time >= first})
    assert latest[0] >= first + MISSED_SLOTS * PERIOD_MS
    assert len(latest) >= 3
    for runs in runs_on_each_node(story, "repeat"):
        assert runs == [(first_to_reach(story, slot), slot) for slot in latest]


def test_a_booked_run_leads_the_manifest_of_its_block(story):
    booked, ordinary = story.timers["booked"], story.timers["ordinary"]
    with client_of(story.network, 0) as client:
        manifest = client.block(booked.height).manifest
    assert manifest[:2] == [booked.id, ordinary.id]
    _, transactions = consensus_block(story.network.nodes[1], booked.height)
    assert transactions[-1] == manifest_transaction(booked.height, manifest)
    for runs in runs_on_each_node(story, "booked"):
        assert runs == [(booked.height, booked.height)]


def test_a_node_that_joins_by_state_sync_carries_on_the_pause_the_booking_and_the_allowance(story):
    network = story.network
    with client_of(network, -1) as joined:
        restored_at = joined.info().history_from
        assert story.timers["once"].scheduled_at <= restored_at <= story.stopped_at
        assert_agreement(network, network.nodes, restored_at + 1, story.last)
        assert len(joined.events("paused")) == 1

        signed = network.nodes[0].rpc.app_hash_after(story.last)
        proof = joined.prove_allowance(network.keys["account0"].address, ACTOR, app_hash=signed)
        fires = joined.events("TimerFired", timer_id=story.timers["repeat"].id, to_height=story.last)
    assert 1_000 * COIN - proof.verify_app_hash(signed).left == sum(fire.fee for fire in fires) > 0
    with Chain.open(network.nodes[-1].home.data / "chain", readonly=True) as replayed:
        assert replayed.verify().height >= story.last


def test_the_genesis_sets_the_pace_of_a_network_also_when_it_starts_again(story):
    config = (story.network.nodes[0].home.cometbft / "config" / "config.toml").read_text()
    assert f'consensus.timeout_commit = "{BLOCK_MS}ms"' in config

"""What /health and the metrics say of a node that is unwell, and the alert rules that read them."""

import math
import re
import time
from pathlib import Path
from typing import get_args

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from blocktimer.node.api.app import create_app
from blocktimer.node.core import Core
from blocktimer.node.health import ReplicaVitals, Status
from blocktimer.node.mempool import Mempool
from blocktimer.node.server import listen, serving
from blocktimer.rules.versions import NEWEST
from tests.node.support import LIVE_GENESIS, Clock, eventually, run_node

ROOT = Path(__file__).parents[2]


def samples(http):
    families = text_string_to_metric_families(http.get("/metrics").raise_for_status().text)
    return {
        (one.name.removeprefix("blocktimer_"), *one.labels.values()): one.value
        for family in families
        for one in family.samples
    }


def following(block_time_ms=1_000):
    """A replica that has just had a current block, and an answer from CometBFT."""
    vitals = ReplicaVitals(clock=(clock := Clock()))
    vitals.note_chain(block_time_ms)
    vitals.note_answer(is_syncing=False)
    vitals.note_block(1_000 * time.time())
    return vitals, clock


def test_a_block_that_hangs_shows_as_a_stall_until_it_ends():
    with run_node(genesis=LIVE_GENESIS, block_seconds=0.01, stall_after=0.2) as node:
        with node.core.lock:
            eventually(lambda: node.http.get("/health").status_code == 503)
            health, read = node.http.get("/health").json(), samples(node.http)
            assert (health["status"], health["height"]) == ("stalled", node.client.height)
            assert "no block has come for" in health["cause"]
            assert (read["health", "stalled"], read["health", "ok"]) == (1, 0)
            assert read["block_age_seconds",] > read["stall_after_seconds",] == 0.2
        eventually(lambda: node.http.get("/health").json()["cause"] is None)


@pytest.mark.parametrize(("block_seconds", "stall_after"), [(0, math.inf), (1, 15), (60, 310)])
def test_the_wait_for_a_block_follows_the_pace_and_has_no_end_on_demand(block_seconds, stall_after):
    with run_node(block_seconds=block_seconds) as node:
        assert samples(node.http)["stall_after_seconds",] == stall_after
        assert node.http.get("/health").status_code == 200


@pytest.mark.parametrize(("block_time_ms", "stall_after"), [(1_000, 15), (60_000, 310)])
def test_a_replica_stalls_by_its_genesis_block_time(block_time_ms, stall_after):
    vitals, clock = following(block_time_ms)
    for clock.now, status in ((stall_after, "ok"), (stall_after + 1, "stalled")):
        vitals.note_answer(is_syncing=False)
        assert vitals.with_chain().status == status


def test_a_silent_cometbft_is_the_cause_even_once_blocks_have_stopped():
    vitals, clock = following()
    for clock.now, status in ((10, "ok"), (11, "consensus_unreachable"), (100, "consensus_unreachable")):
        assert vitals.with_chain().status == status


def test_a_replica_is_catching_up_if_cometbft_says_so_or_its_blocks_are_old():
    vitals, clock = following()
    vitals.note_answer(is_syncing=True)
    assert vitals.with_chain().status == "catching_up"
    vitals.note_answer(is_syncing=False)
    clock.now = 100  # It has no RPC while it replays.
    vitals.note_block(1_000 * (time.time() - 3_600))
    assert vitals.with_chain().status == "catching_up"
    clock.now = 200
    vitals.note_answer(is_syncing=False)
    assert vitals.with_chain().status == "stalled"


def test_a_replica_that_starts_again_is_not_well_before_its_first_block():
    vitals = ReplicaVitals(clock=(clock := Clock()))
    vitals.note_chain(1_000)
    assert vitals.with_chain().status == "consensus_unreachable"
    for clock.now, status in ((1, "starting"), (16, "stalled")):
        vitals.note_answer(is_syncing=False)
        assert vitals.with_chain().status == status


def test_a_node_without_a_chain_has_metrics_of_its_health():
    core = Core(vitals=ReplicaVitals())
    with (
        serving(create_app(core, Mempool(core)), core, listen("127.0.0.1", 0)) as url,
        httpx.Client(base_url=url, trust_env=False) as http,
    ):
        assert "waits for CometBFT to start" in http.get("/health").json()["cause"]
        assert samples(http)["health", "starting"] == 1


def test_an_upgrade_that_the_node_lacks_is_counted_down_to_its_last_block(node):
    def missing():
        read = samples(node.http)
        return read["missing_upgrades",], read["missing_upgrade_seconds",]

    node.client.governance.update_config(policy="aging", at_height=50)
    assert missing() == (0, math.inf)
    node.client.governance.update_config(protocol_version=NEWEST.version + 1, at_height=100)
    assert missing() == (1, 98)
    node.client.advance_to(99)
    assert missing() == (1, 1)


def test_the_alert_rules_name_only_metrics_and_statuses_that_exist(node):
    rules, read = (ROOT / "examples" / "alerts.yml").read_text(), samples(node.http)
    named = set(re.findall(r"\bblocktimer_(\w+)", rules))
    statuses = {one for text in re.findall(r'status=~?"(.*?)"', rules) for one in text.split("|")}
    assert {"health", "missing_upgrades"} <= named <= {name for name, *_ in read}
    assert {"stalled", "consensus_unreachable", "catching_up"} <= statuses <= set(get_args(Status))

"""Validators and waiting changes, through the API and the commands, and a single node's way back."""

import json
from base64 import b64encode

from blocktimer import Chain, Genesis, Incompatible
from blocktimer.ledger.genesis import GenesisValidator
from blocktimer.ledger.validators import address_of
from blocktimer.primitives.address import to_hex
from tests.node.support import GOVERNOR, LIVE_GENESIS, MEMBER, all_pages, eventually, run_node
from tests.node.test_commands import run

FIRST, SECOND = b"\x01" * 32, b"\xfb" * 32
WITH_A_SET = Genesis(dev=True, validator_set=[GenesisValidator(pub_key=FIRST.hex(), power=10)])


def test_the_commands_change_and_list_the_validators():
    shown = json.dumps({"type": "tendermint/PubKeyEd25519", "value": (key := b64encode(SECOND).decode())})
    with run_node(genesis=WITH_A_SET) as node:
        done = run(
            "gov", "set-validator", shown, 5, "--fee-address", to_hex(MEMBER.address), "--node", node.url
        )
        assert "has power 5" in done
        assert "only while its node runs" in done
        listed = {
            "pub_key": key,
            "address": address_of(SECOND).hex().upper(),
            "power": 5,
            "fee_address": to_hex(MEMBER.address),
        }
        pages = all_pages(node.http, "/validators", limit=1)
        assert (sum(map(len, pages)), [listed] in pages) == (2, True)
        assert listed in json.loads(run("validators", "--node", node.url, "--json"))
        assert key in run("validators", "--node", node.url)

        run("gov", "set-validator", key, 0, "--node", node.url)
        assert [(one.pub_key, one.power) for one in node.client.validators()] == [(FIRST, 10)]


def test_a_mistyped_upgrade_warns_is_listed_and_is_called_off(node):
    assert "No change is waiting" in run("changes", "--node", node.url)
    assert "holds no validators" in run("validators", "--node", node.url)
    run("gov", "update-config", "max_retries=5", "--at-height", 60, "--node", node.url)
    done = run("gov", "update-config", "sdk_version=0.1.66", "--at-height", 50, "--node", node.url)
    assert "Warning: this node lacks cowboy-actor-sdk '0.1.66'" in done
    assert "sdk_version = 0.1.66; the node LACKS" in " ".join(run("changes", "--node", node.url).split())
    pages = all_pages(node.http, "/pending-changes", limit=1)
    assert [(one["id"], one["height"]) for page in pages for one in page] == [(1, 50), (0, 60)]

    assert "called off" in run("gov", "cancel-change", 1, "--node", node.url)
    assert [one.changes for one in node.client.pending_changes()] == [{"max_retries": 5}]


def test_a_live_single_node_stops_before_a_mistyped_sdk_and_goes_on_without_it(tmp_path):
    with run_node(tmp_path / "data", LIVE_GENESIS, block_seconds=0.01) as node:
        height = node.client.governance.update_config(sdk_version="0.1.66", sender=GOVERNOR).height + 1
        eventually(lambda: node.core.failure)
        assert isinstance(node.core.failure, Incompatible)
        assert f"--skip-upgrade {height}`" in str(node.core.failure)
        node.core.failure = None
    with run_node(tmp_path / "data", block_seconds=0.01, skip_upgrades=[height]) as node:
        eventually(lambda: node.client.height > height)
    with Chain.open(tmp_path / "data") as chain:
        assert (chain.verify().height > height, chain.params.sdk_version) == (True, "0.1.6")

"""The light client against real CometBFT processes, whose validators change."""

import json
from base64 import b64decode

import pytest
from msgspec.structs import replace

from blocktimer.abci.testnet import Testnet
from blocktimer.node import Client, LightClient, TrustedState
from blocktimer.node.light.source import Source
from tests.abci.networks import PATIENCE_SECONDS, consensus_block, time_ms
from tests.abci.support import COUNTER, GENESIS

pytestmark = pytest.mark.xdist_group("light")


@pytest.fixture
def network(cometbft, tmp_path):
    genesis = replace(GENESIS, params={})
    with Testnet(tmp_path / "net", 3, block_time=0.1, executor="inprocess", genesis=genesis) as running:
        running.start()
        running.wait_for_height(1)
        yield running


@pytest.fixture
def bisected(monkeypatch):
    """The heights of the headers that were fetched on the way to the newest."""
    heights, fetch = [], Source.signed_header

    def noting(source, height=None):
        heights.extend([height] if height else [])
        return fetch(source, height)

    monkeypatch.setattr(Source, "signed_header", noting)
    return heights


def pub_key(node):
    key_file = node.home.cometbft / "config" / "priv_validator_key.json"
    return b64decode(json.loads(key_file.read_text())["pub_key"]["value"])


def test_proofs_hold_while_every_validator_is_replaced(network, bisected, tmp_path):
    api, rpc, _ = network.nodes
    first, second, third = map(pub_key, network.nodes)
    genesis = TrustedState.from_genesis(api.home.cometbft / "config" / "genesis.json")

    def light_from(trust):
        return LightClient(rpc.rpc.url, trust, timeout=PATIENCE_SECONDS)

    light = light_from(genesis)
    with Client(api.api_url, network.keys["account0"], timeout=PATIENCE_SECONDS, light=light) as client:

        def set_validators(powers):
            for key, power in powers.items():
                client.governance.set_validator(key, power)
            network.wait_for_height(client.height + 3)
            bisected.clear()

        timer_id = client.set_timeout(COUNTER, 1_000_000)
        proven = client.proven_timer(timer_id)
        assert (proven.value.height, bisected) == (1_000_000, [])
        network.wait_for_height(proven.height + 1)
        assert proven.app_hash == api.rpc.app_hash_after(proven.height)
        assert proven.time_ms == time_ms(consensus_block(api, proven.height + 1)[0])
        early = api.rpc.call("commit", height="1")["signed_header"]["commit"]["block_id"]["hash"]

        # A third of the trusted power is left, which is not enough for a jump.
        set_validators({second: 0, third: 0})
        assert client.verify_timer(timer_id) is True
        assert bisected
        assert set(light.trusted.next_validators) == {first}
        light.trusted.save(tmp_path / "trust.json")

        set_validators({second: 7, third: 9, first: 0})
        client.cancel_timer(timer_id)
        assert client.verify_timer(timer_id) is False
        assert bisected
        assert light.trusted.next_validators == {second: 7, third: 9}

    for trust in (genesis, f"1:{early}", TrustedState.load(tmp_path / "trust.json")):
        assert (other := light_from(trust)).latest().height > proven.height
        assert other.trusted.next_validators == {second: 7, third: 9}

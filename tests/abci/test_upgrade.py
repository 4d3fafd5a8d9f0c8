"""A network that began at protocol 1 moves to protocol 2."""

import pytest
from msgspec.structs import replace

from blocktimer import Chain
from blocktimer.abci.manifest import manifest_transaction
from blocktimer.abci.testnet import Testnet
from blocktimer.ledger import transactions as tx
from tests.abci.networks import client_of, computed_app_hashes
from tests.abci.support import GENESIS, payment
from tests.release.refusals import with_high_s

STORES_A_REFUSAL = """
def handle_timer(payload):
    init()
    try:
        pvm_host.schedule_timer(1)
    except pvm_host.HostError as error:
        pvm_host.set_state(b"%d" % pvm_host.block_height(), str(error).encode())

def init():
    pvm_host.schedule_timer(pvm_host.block_height() + 1, b"", gas_limit=20_000)
"""


def gas_wanted(network, height):
    results = network.nodes[0].rpc.call("block_results", height=str(height))["txs_results"]
    return sum(int(result["gas_wanted"]) for result in results)


@pytest.mark.xdist_group("upgrade")
def test_real_validators_upgrade_at_a_height_and_one_rolls_back_across_it(cometbft, tmp_path):
    genesis = replace(GENESIS, params={"protocol_version": 1})
    with Testnet(tmp_path, block_time=0.05, genesis=genesis, executor="inprocess") as network:
        network.start()
        network.wait_for_height(1)
        with client_of(network, 0) as client:
            actor = client.deploy(STORES_A_REFUSAL, fund=10**13)
            client.governance.update_config(protocol_version=2, at_height=(upgrade := client.height + 30))
            network.wait_for_height(upgrade + 5)
            assert client.storage(actor, b"%d" % (upgrade - 1)).startswith(b"height 1 is not after block")
            assert client.storage(actor, b"%d" % upgrade) == b"ERR_INVALID_PARAM"
            # The chain has learnt its validators' keys from CometBFT, and so can change them.
            first, *others = network.nodes[0].rpc.validators()
            changed = client.governance.set_validator(first[0], 2).height
            network.wait_for_height(changed + 2)
            deployed = client.events("ActorDeployed")[-1].height
            assert [gas_wanted(network, height) for height in (deployed, changed)] == [0, 10_000_000]
            assert network.nodes[0].rpc.validators() == [*others, (first[0], 2)]

        network.stop(node := network.nodes[3])
        with Chain.open(node.home.data / "chain") as chain:
            assert chain.verify().height > upgrade
            chain.rollback(chain.height - upgrade + 3)
            assert chain.params.protocol_version == 1
        network.start(node)
        network.wait_for_height(last := network.nodes[0].height() + 5)

        heights = range(upgrade - 3, last - 1)
        signed = [network.nodes[0].rpc.app_hash_after(height) for height in heights]
        assert [computed_app_hashes(one, heights) for one in network.nodes] == [signed] * 4
    with Chain.open(node.home.data / "chain") as chain:
        assert (chain.verify().height >= last, chain.params.protocol_version) == (True, 2)


@pytest.mark.parametrize("version", [1, 2])
def test_a_proposal_with_a_high_s_twin_passes_only_under_protocol_1(new_replica, version):
    (replica := new_replica()).init(replace(GENESIS, params={"protocol_version": version}))
    twin = tx.encode_transaction(with_high_s(tx.decode_transaction(payment(0))))
    assert "high-S" in replica.check(twin)
    assert replica.accepts([twin, manifest_transaction(1, [])]) == (version == 1)


@pytest.mark.parametrize(("version", "time_ms"), [(1, 1_800_000_001_007), (2, 1_900_000_000_000)])
def test_a_genesis_time_that_is_ahead_of_the_validators_clocks_stops_nothing(new_replica, version, time_ms):
    early = replace(GENESIS, genesis_time_ms=1_900_000_000_000, params={"protocol_version": version})
    (replica := new_replica()).init(early)
    replica.run(payment(0))
    replica.run()
    assert (replica.ledger.height, replica.ledger.head.header.time_ms) == (2, time_ms)

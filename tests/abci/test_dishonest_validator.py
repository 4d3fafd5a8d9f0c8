import re
import sys
from pathlib import Path

from blocktimer.abci.testnet import Testnet
from blocktimer.ledger.genesis import Genesis, GenesisActor
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.money import COIN
from tests.abci.networks import client_of, consensus_block
from tests.abci.support import COUNTER

# Every block has a timer, so an empty manifest is always a lie.
EVERY_BLOCK = """
def init(payload):
    pvm_host.schedule_timer(pvm_host.block_height() + 1, b"")

def handle_timer(payload):
    init(payload)
"""
REASONS = (
    "differs from its window of 1 timers",
    "no manifests",
    "2 manifests",
    "not its last",
    "invalid trans",
)


class WithOneLiar(Testnet):
    def blocktimer_command(self, node):
        if node is self.nodes[3]:
            return [sys.executable, "-P", str(Path(__file__).with_name("dishonest.py"))]
        return super().blocktimer_command(node)


def test_no_proposal_with_a_wrong_manifest_is_committed_and_the_chain_goes_on(cometbft, tmp_path):
    genesis = Genesis(
        actors=[GenesisActor(address=to_hex(COUNTER), source=EVERY_BLOCK, balance=10**6 * COIN)]
    )
    with WithOneLiar(tmp_path, block_time=0.05, genesis=genesis) as network:
        *honest, liar = network.nodes

        def rejections(node):
            log = (node.home.path / "blocktimer.log").read_text()
            return re.findall(r"Rejected a proposal of validator (\w+): (.*)", log)

        def has_seen_every_lie(node):
            return all(any(reason in told for _, told in rejections(node)) for reason in REASONS)

        network.start()
        network.wait_until(lambda: all(map(has_seen_every_lie, honest)), "each kind of lie to be rejected")
        network.wait_for_height(last := honest[0].height() + 2)

        proposers = {consensus_block(liar, height)[0]["proposer_address"] for height in range(1, last + 1)}
        assert proposers == {node.home.validator_address() for node in honest}
        assert {who for node in honest for who, _ in rejections(node)} == {liar.home.validator_address()}
        with client_of(network, 0) as client:
            assert [e.height for e in client.events("TimerFired", to_height=last)] == list(range(1, last + 1))

"""A network that is open to strangers, with its validators on different Pythons where those are at hand."""

import sys
from itertools import islice

import pytest
from msgspec.structs import replace

from blocktimer import COIN, Chain
from blocktimer.abci.testnet import Testnet
from blocktimer.ledger import transactions as tx
from blocktimer.node import Client
from blocktimer.vm.sandbox import cache, guests
from tests.abci.networks import PATIENCE_SECONDS, assert_agreement, client_of
from tests.abci.support import COUNTER, GENESIS, STRANGER, TICKS
from tests.trust import pythons
from tests.trust.processes import ROOT
from tests.vm.sandbox.bad_actors import BAD_ACTORS, BAD_SOURCES
from tests.vm.sandbox.variants import other_guest

pytestmark = pytest.mark.xdist_group("network")

CYCLES, AT_ONCE = 2_000_000, 10
PYTHONS = [sys.executable, *pythons.prepared().values()]


class MixedNetwork(Testnet):
    def blocktimer_command(self, node):
        index, variables = self.nodes.index(node), [f"PYTHONPATH={ROOT / 'src'}"]
        if node.settings:
            # A joining node has never seen the guest. It shares only native code, which takes long to make.
            (own := self.path.parent / "empty-cache").mkdir()
            (own / "native").symlink_to(cache.folder("native"))
            variables.append(f"BLOCKTIMER_CACHE={own}")
        return ["env", *variables, PYTHONS[index % len(PYTHONS)], "-P", "-m", "blocktimer"]


def send_all(client, actions):
    actions, receipts = iter(actions), []
    while batch := list(islice(actions, AT_ONCE)):
        hashes = [client.submit(client.draft(action, gas_limit=CYCLES)) for action in batch]
        receipts += map(client.wait, hashes)
    return receipts


def misbehave(client, sources):
    deployed = send_all(client, map(tx.Deploy, sources))
    assert [receipt.error for receipt in deployed if not receipt.ok] == []
    actors = [receipt.output for receipt in deployed]
    return actors, send_all(client, (tx.Call(actor, "go") for actor in actors))


def test_validators_agree_while_a_stranger_deploys_bad_actors(cometbft, tmp_path):
    # No node could build this guest, so the one that joins has to get it from its peers.
    guest = guests.add(other_guest(frame_fuel=543_210))
    genesis = replace(
        GENESIS, executor="sandbox", python_version=None, params={"guest": guest}, schedules=[TICKS]
    )
    sources = list(BAD_ACTORS.values())
    with MixedNetwork(
        tmp_path / "network", block_time=0.05, genesis=genesis, snapshot_interval=25
    ) as network:
        network.start()
        network.wait_for_height(1)
        with client_of(network, 0) as insider:
            insider.call(COUNTER, "start")
            insider.transfer(STRANGER.address, 10**5 * COIN)
        validators, victim = network.nodes[:], network.nodes[2]

        with Client(validators[0].api_url, STRANGER, timeout=PATIENCE_SECONDS) as stranger:
            first_actors, first = misbehave(stranger, sources[::2])
            network.kill(victim)
            killed_at = stranger.height
            _, second = misbehave(stranger, sources[1::2])
            network.start(victim)
            send_all(stranger, map(tx.Deploy, BAD_SOURCES.values()))
            assert len({receipt.code for receipt in first + second}) >= 4

            network.wait_for_height(stranger.height + 28)
            joiner = network.add_node()
            network.wait_until(lambda: joiner.height() > 0, "the state sync")
            network.wait_until(joiner.has_caught_up, "block sync")
            with client_of(network, -1) as joined:
                restored_at = joined.info().history_from
            assert restored_at > second[-1].height > killed_at

            # Three nodes now have warm caches, one has started again, and one has compiled everything anew.
            again = send_all(stranger, (tx.Call(actor, "go") for actor in first_actors[::3]))
            last = max(200, again[-1].height)
            assert_agreement(network, validators, 1, last)
            assert_agreement(network, [joiner], restored_at + 1, last)
            assert len(stranger.events("TimerFired", COUNTER, to_height=last)) >= 2 * (last // 3) - 10

    assert (joiner.home.data / "chain" / "guests" / f"{guest}.guest").exists()
    with Chain.open(victim.home.data / "chain", readonly=True) as caught_up:
        assert caught_up.height >= last

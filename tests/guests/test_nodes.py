"""Sandboxed nodes, alone and as CometBFT's application."""

import logging

import msgspec
import pytest
from msgspec.structs import replace

from blocktimer import COIN, Incompatible, InvalidInput, InvalidTransaction, NotFound, Rejected
from blocktimer.abci.schema import ChunkResult, OfferResult
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.actors import read_storage
from blocktimer.ledger.config import changes_to_json
from blocktimer.node.core import Core
from blocktimer.node.next_guest import GuestPreparer
from blocktimer.node.records import ChainInfo
from blocktimer.node.single import open_node
from blocktimer.primitives.address import to_hex
from blocktimer.vm.sandbox import guests
from blocktimer.vm.sandbox.executor import SandboxExecutor
from tests.abci.support import COUNTER, GENESIS, signed, timeout
from tests.guests.support import NOBODYS_GUEST, SANDBOXED_GENESIS, counting_chain, guest_file
from tests.node.support import GOVERNOR, MEMBER, NOTES, STRANGER, run_node


def network_genesis(guest):
    params = GENESIS.params | {"protocol_version": 2, "guest": guest}
    return replace(GENESIS, executor="sandbox", python_version=None, params=params)


def test_anyone_deploys_on_a_live_chain_until_deployers_is_set():
    with run_node(genesis=SANDBOXED_GENESIS, block_seconds=0.01) as node:
        client = node.client
        client.transfer(STRANGER.address, 1_000 * COIN, sender=MEMBER)
        assert client.query(client.deploy(NOTES, sender=STRANGER), "size", "four") == b"4"
        client.governance.update_config(deployers=[to_hex(MEMBER.address)], sender=GOVERNOR)
        with pytest.raises(Rejected, match="not in deployers"):
            client.deploy(NOTES, sender=STRANGER)


def test_the_genesis_that_made_a_folder_opens_it_again(tmp_path):
    for _ in range(2):
        with open_node(tmp_path, SANDBOXED_GENESIS) as node:
            assert node.core.ledger.params.guest == guests.CURRENT
    with (
        pytest.raises(InvalidInput, match="leave 'inprocess' out"),
        open_node(tmp_path, executor="inprocess"),
    ):
        pass


def test_a_node_that_lacks_its_guest_does_not_start(tmp_path, second, another_machine):
    counting_chain(tmp_path, guest=second).close()
    guest_file(tmp_path, second).unlink()
    another_machine()
    with pytest.raises(Incompatible, match="blocktimer guest fetch"), open_node(tmp_path):
        pass


def test_a_node_takes_no_move_to_a_guest_that_it_lacks(second):
    with run_node(executor="sandbox") as node:
        with pytest.raises(InvalidTransaction, match=r"this node lacks guest .*`blocktimer guest add FILE`"):
            node.client.governance.update_config(guest=NOBODYS_GUEST)
        node.client.governance.update_config(guest=second)
        node.client.advance(1)
        assert node.client.params.guest == second


def test_a_node_gives_out_its_chains_guests_and_no_others(second, second_file):
    with run_node(executor="sandbox") as node:
        client = node.client
        assert client.guest(guests.CURRENT) == guests.find(guests.CURRENT).read_bytes()
        with pytest.raises(NotFound, match="no guest"):
            client.guest(second)
        client.governance.update_config(guest=second, at_height=100)
        assert client.guest(f"0x{second.upper()}") == second_file
        assert node.http.get("/guests/current").status_code == 400


def test_a_node_compiles_for_a_coming_guest_before_its_height(tmp_path, second, monkeypatch):
    with counting_chain(tmp_path) as chain:
        chain.governance.update_config(guest=second, at_height=10)
    with run_node(tmp_path) as node:
        GuestPreparer(node.core).prepare()
        assert guest_file(tmp_path, second).is_file()
    monkeypatch.setattr(SandboxExecutor, "prepare_deployed", lambda *_: pytest.fail("it compiled"))
    with run_node(tmp_path) as node:
        node.client.advance(10)
        assert node.client.events("TimerFired", from_height=12)[0].ok


def test_a_node_warns_once_of_a_coming_guest_that_it_lacks(tmp_path, caplog):
    with counting_chain(tmp_path) as chain:
        chain.governance.update_config(guest=NOBODYS_GUEST, at_height=10)
        preparer = GuestPreparer(Core(chain._ledger))
        chain.advance()
        preparer.prepare()
        preparer.prepare()
    assert caplog.text.count(f"blocktimer guest fetch {tmp_path} {NOBODYS_GUEST}") == 1


def test_a_networks_genesis_names_its_guest(new_replica):
    with pytest.raises(InvalidInput, match=f'add "guest": "{guests.CURRENT}"'):
        new_replica().init(network_genesis(None))


def test_a_node_joins_by_state_sync_with_no_guest_of_its_own(new_replica, second, another_machine):
    (source := new_replica(snapshot_interval=2)).init(network_genesis(second))
    source.run(timeout(0, 3))
    source.run()
    another_machine()
    joiner, (snapshot,) = new_replica(), source.ask("list_snapshots").snapshots
    offered = joiner.ask("offer_snapshot", snapshot=snapshot, app_hash=source.ledger.head.header.digest)
    assert offered.result == OfferResult.ACCEPT
    for index in range(snapshot.chunks):
        chunk = source.ask("load_snapshot_chunk", height=2, format=1, chunk=index).chunk
        assert joiner.ask("apply_snapshot_chunk", index=index, chunk=chunk).result == ChunkResult.ACCEPT
    assert joiner.run().app_hash == source.run().app_hash
    assert read_storage(joiner.ledger.state, COUNTER, b"fires") == b"1"
    assert guest_file(joiner.folder.chain, second).is_file()


def test_a_replica_that_stopped_for_a_guest_goes_on_once_it_has_fetched_it(
    new_replica, second, another_machine, blocktimer, tmp_path
):
    counting_chain(peer := tmp_path / "peer", guest=second).close()
    another_machine()
    (replica := new_replica()).init(network_genesis(guests.CURRENT))
    replica.run(signed(tx.UpdateConfig(changes_to_json({"guest": second}), 3), 0), timeout(1, 3))
    replica.run()
    with pytest.raises(
        Incompatible, match=f"blocktimer guest fetch {replica.folder.chain} {second} --node URL"
    ):
        replica.run()
    with pytest.raises(Incompatible, match="blocktimer guest fetch"):
        replica.restart()

    with run_node(peer) as node:
        assert blocktimer("guest", "fetch", replica.path, second, "--node", node.url).status == 0
    another_machine()
    replica.restart()
    replica.run()
    assert read_storage(replica.ledger.state, COUNTER, b"fires") == b"1"


@pytest.mark.parametrize("executor", ["inprocess", "sandbox"])
def test_a_node_names_its_executor(executor):
    with run_node(executor=executor) as node:
        assert node.client.executor == node.http.get("/chain-info").json()["executor"] == executor


def test_the_answer_of_an_older_node_still_decodes():
    with run_node() as node:
        fields = msgspec.to_builtins(info := node.client.info())
    del fields["executor"]
    assert msgspec.convert(fields, ChainInfo) == info


def test_a_replica_logs_its_executor_when_it_gets_a_chain_and_at_each_start(new_replica, caplog):
    caplog.set_level(logging.INFO, "blocktimer")
    (replica := new_replica()).init(network_genesis(guests.CURRENT))
    replica.restart()
    told = [line for line in caplog.messages if line.startswith("Executor")]
    assert told == [f"Executor: sandbox, with guest {guests.CURRENT}"] * 2


def test_a_replica_that_lacks_its_first_guest_names_no_scratch_folder(new_replica, blocktimer, second_file):
    with pytest.raises(Incompatible, match=f"`blocktimer guest fetch {NOBODYS_GUEST} "):
        (replica := new_replica()).init(network_genesis(NOBODYS_GUEST))
    (file := replica.path.parent / "second.guest").write_bytes(second_file)
    assert "your cache alone" in blocktimer("guest", "add", replica.path, file).text


def test_the_command_moves_to_a_guest_only_at_a_stated_height(blocktimer, second):
    with run_node(executor="sandbox") as node:
        command = ["gov", "update-config", f"guest={second}", f"--node={node.url}"]
        assert "give an --at-height" in blocktimer(*command).refusal
        assert node.client.height == 0
        assert blocktimer(*command, "--at-height=3").text
        node.client.advance(2)
        assert node.client.params.guest == second

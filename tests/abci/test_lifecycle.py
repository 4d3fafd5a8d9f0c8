import errno

import pytest
from msgspec.structs import replace

from blocktimer import Chain
from blocktimer.abci.folder import ReplicaFolder
from blocktimer.abci.framing import ProtocolError
from blocktimer.abci.replica import explain
from blocktimer.abci.start import MIN_BLOCK_BYTES
from blocktimer.ledger import transactions as tx
from blocktimer.node.single import open_node
from blocktimer.primitives.errors import BrokenInvariant, Incompatible, InvalidInput, StorageError
from blocktimer.vm.inprocess import sdk
from tests.abci.support import GENESIS, payment, signed, timeout
from tests.node.test_commands import run


def known_to(replica):
    info = replica.ask("info")
    return info.last_block_height, info.last_block_app_hash


def test_the_genesis_can_be_repeated_until_the_first_block(new_replica):
    replica = new_replica()
    assert known_to(replica) == (0, b"")
    first = replica.init()
    replica.restart()
    assert known_to(replica) == (0, b"")
    assert replica.init() == first == replica.ledger.head.header.digest


def test_another_genesis_is_refused(replica):
    with pytest.raises(StorageError, match="another genesis"):
        replica.init(replace(GENESIS, chain_id=2))


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"genesis": replace(GENESIS, dev=True)}, Incompatible, "dev chain"),
        ({"genesis": replace(GENESIS, python_version=None)}, Incompatible, '"python_version"'),
        ({"genesis": replace(GENESIS, python_version="3.2")}, Incompatible, "Python 3.2"),
        ({"genesis": replace(GENESIS, params={"sdk_version": "9.9"})}, Incompatible, "sdk==9.9"),
        ({"app_state_bytes": b""}, InvalidInput, 'no "app_state"'),
        ({"app_state_bytes": b'{"acounts": {}}'}, InvalidInput, "did you mean 'accounts'"),
        ({"initial_height": 2}, InvalidInput, "initial_height"),
        ({"max_bytes": MIN_BLOCK_BYTES - 1}, InvalidInput, "max_bytes"),
    ],
)
def test_a_genesis_unfit_for_a_network_is_refused_and_leaves_no_chain(new_replica, fields, error, words):
    replica = new_replica()
    with pytest.raises(error, match=words):
        replica.init(**fields)
    replica.restart()
    assert replica.ledger is None
    assert replica.init(max_bytes=MIN_BLOCK_BYTES) == new_replica().init(max_bytes=-1)


def test_a_block_before_the_genesis_is_a_protocol_error(new_replica):
    with pytest.raises(ProtocolError, match="before the genesis"):
        new_replica().ask("finalize_block", height=1)


def test_an_empty_block_is_durable_and_keeps_the_app_hash(replica):
    app_hash = replica.run(payment(0)).app_hash
    assert replica.run().app_hash == app_hash
    replica.restart()
    assert known_to(replica) == (2, app_hash)


@pytest.mark.parametrize("application_restarts", [True, False])
def test_a_block_that_was_not_committed_runs_again_to_the_same_hash(replica, application_restarts):
    before = replica.run(timeout(0, 2)).app_hash
    first = replica.finalize(proposed := replica.prepare([payment(1)]))
    if application_restarts:
        replica.restart()
    assert known_to(replica) == (1, before)
    assert replica.finalize(proposed) == first
    replica.ask("commit")
    assert known_to(replica) == (2, first.app_hash)
    assert [event.type for event in first.events] == ["TimerFired"]


def test_a_proposal_after_finalize_cannot_be_committed_in_its_place(replica):
    replica.finalize(replica.prepare([payment(0)]))
    assert replica.accepts(replica.prepare())
    with pytest.raises(ProtocolError, match="without a FinalizeBlock"):
        replica.ask("commit")


def test_a_node_stops_at_an_upgrade_and_goes_on_once_it_is_installed(replica, monkeypatch):
    replica.run(signed(tx.UpdateConfig('{"sdk_version": "0.2.0"}', at_height=3), 0))
    replica.run()
    with pytest.raises(Incompatible, match=r"sdk==0\.2\.0"):
        replica.run()
    with pytest.raises(Incompatible, match=r"sdk==0\.2\.0"):
        replica.restart()
    monkeypatch.setattr(sdk, "version", lambda: "0.2.0")
    replica.restart()
    replica.run()
    assert known_to(replica)[0] == 3


def test_a_node_stops_before_the_first_block_of_a_newer_protocol(replica):
    replica.run(signed(tx.UpdateConfig('{"protocol_version": 99}'), 0))
    assert replica.ask("check_tx", tx=payment(1)).codespace == "ERR_INCOMPATIBLE"
    with pytest.raises(Incompatible, match="upgrade blocktimer"):
        replica.run()


def test_a_folder_in_use_or_with_other_files_is_refused_untouched(replica, tmp_path):
    with pytest.raises(StorageError, match="in use"):
        ReplicaFolder(replica.path)
    (notes := tmp_path / "mine" / "scratch" / "notes.txt").parent.mkdir(parents=True)
    notes.write_text("keep")
    with pytest.raises(StorageError, match="holds 'scratch'"):
        ReplicaFolder(tmp_path / "mine")
    assert notes.read_text() == "keep"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (MemoryError(), "out of memory"),
        (BrokenInvariant("supply"), "broken (supply)"),
        (StorageError("the disk is full"), "the disk is full"),
        (OSError(errno.ENOSPC, "No space left"), "No space left"),
    ],
)
def test_a_stop_names_its_cause(fault, words):
    assert words in str(explain(fault))


def test_commands_find_the_chain_in_a_replicas_folder_and_make_no_blocks_in_it(replica, tmp_path):
    replica.run(timeout(0, due_height=9))
    replica.run()
    replica.close()
    assert "count" in run("timers", "--data", replica.path)
    assert "Verified heights 0 to 2" in run("verify", "--data", replica.path)
    assert "height 2" in run("export", tmp_path / "chain.jsonl", "--data", replica.path)
    assert "height 1" in run("rollback", 1, "--data", replica.path)
    for write in (Chain.open, lambda path: open_node(path).__enter__()):
        with pytest.raises(StorageError, match="run it with `blocktimer abci`"):
            write(replica.path)

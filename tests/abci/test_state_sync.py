import threading
from hashlib import sha256

import pytest

from blocktimer import Chain
from blocktimer.abci import snapshots
from blocktimer.abci.schema import ChunkResult, OfferResult
from blocktimer.primitives.errors import StorageError
from tests.abci.support import COUNTER, payment, timeout


@pytest.fixture
def source(new_replica, monkeypatch):
    """At height 4, which was empty, with a snapshot of it in several chunks and a timer due at 6."""
    monkeypatch.setattr(snapshots, "CHUNK_BYTES", 1_024)
    (replica := new_replica(snapshot_interval=4)).init()
    replica.run(timeout(0, 6, b"late"))
    replica.run_to(4)
    return replica


def chunks_of(source):
    (snapshot,) = source.ask("list_snapshots").snapshots
    assert (snapshot.height, snapshot.chunks > 2) == (4, True)
    return [
        source.ask("load_snapshot_chunk", height=4, format=1, chunk=i).chunk for i in range(snapshot.chunks)
    ]


def offer(joiner, source, chunks, app_hash=None, **changes):
    hashes = b"".join(sha256(chunk).digest() for chunk in chunks)
    snapshot = {
        "height": 4,
        "format": 1,
        "chunks": len(chunks),
        "hash": sha256(hashes).digest(),
        "metadata": hashes,
    }
    app_hash = app_hash or source.ledger.head.header.digest
    return joiner.ask("offer_snapshot", snapshot=snapshot | changes, app_hash=app_hash).result


def apply(joiner, chunks):
    """The first result that is not an acceptance, else the last."""
    for index, chunk in enumerate(chunks):
        if (
            result := joiner.ask("apply_snapshot_chunk", index=index, chunk=chunk).result
        ) != ChunkResult.ACCEPT:
            break
    return result


def join(joiner, source):
    (snapshot,) = source.ask("list_snapshots").snapshots
    offered = joiner.ask("offer_snapshot", snapshot=snapshot, app_hash=source.ledger.head.header.digest)
    assert (offered.result, apply(joiner, chunks_of(source))) == (OfferResult.ACCEPT, ChunkResult.ACCEPT)
    assert joiner.ask("info") == source.ask("info")


def test_a_restored_node_fires_what_was_pending_and_serves_the_same_snapshots(source, new_replica):
    join(joiner := new_replica(snapshot_interval=4), source)
    blocks = [(joiner.run(), source.run()) for _ in range(4)]
    assert all(ours == theirs for ours, theirs in blocks)
    assert [[event.type for event in ours.events] for ours, _ in blocks] == [[], ["TimerFired"], [], []]
    assert joiner.ask("list_snapshots").snapshots[0] == source.ask("list_snapshots").snapshots[0]


def test_a_damaged_chunk_is_fetched_again_from_someone_else(source, new_replica):
    joiner, chunks = new_replica(), chunks_of(source)
    offer(joiner, source, chunks)
    answer = joiner.ask("apply_snapshot_chunk", index=0, chunk=chunks[0][:-1], sender="peer")
    assert (answer.result, answer.refetch_chunks, answer.reject_senders) == (ChunkResult.RETRY, [0], ["peer"])
    assert (apply(joiner, chunks), joiner.ledger.height) == (ChunkResult.ACCEPT, 4)


LIES = {
    "another app hash": lambda export: (export, {"app_hash": bytes(32)}),
    "another height": lambda export: (export, {"height": 8}),
    "an edited entry": lambda export: (export[:-3] + b'00"]\n', {}),
    "a missing entry": lambda export: (b"".join(export.splitlines(keepends=True)[:-1]), {}),
    "a newer format": lambda export: (export.replace(b'"format":1', b'"format":2'), {}),
    "an edited header": lambda export: (
        export.replace(b'"parent_header":"9801', b'"parent_header":"9802'),
        {},
    ),
    "no export at all": lambda export: (b"\xff[" * 100, {}),
    "a chunk too large": lambda export: (export + b"\n" * 4 * 1024 * 1024, {}),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_lying_snapshot_is_rejected_and_an_honest_one_still_works(source, new_replica, lie):
    joiner, (export, changes) = new_replica(), LIES[lie](b"".join(chunks_of(source)))
    assert offer(joiner, source, [export], **changes) == OfferResult.ACCEPT
    assert apply(joiner, [export]) == ChunkResult.REJECT_SNAPSHOT
    assert (joiner.ledger, list(joiner.folder.scratch.iterdir())) == (None, [])
    join(joiner, source)


@pytest.mark.parametrize(
    ("changes", "result"),
    [
        ({"format": 2}, OfferResult.REJECT_FORMAT),
        ({"hash": bytes(32)}, OfferResult.REJECT),
        ({"metadata": b""}, OfferResult.REJECT),
    ],
)
def test_a_malformed_offer_is_rejected_and_so_are_its_chunks(source, new_replica, changes, result):
    assert offer(joiner := new_replica(), source, chunks := chunks_of(source), **changes) == result
    assert apply(joiner, chunks) == ChunkResult.REJECT_SNAPSHOT


def test_a_node_that_died_halfway_through_a_restore_starts_over(source, new_replica):
    offer(joiner := new_replica(), source, chunks := chunks_of(source))
    apply(joiner, chunks[:2])
    joiner.restart()
    assert joiner.ask("info").last_block_height == 0
    join(joiner, source)


def test_a_restore_that_cometbft_never_recorded_can_be_done_again(source, new_replica):
    join(joiner := new_replica(), source)
    joiner.restart()
    join(joiner, source)
    assert joiner.run() == source.run()


def test_a_state_sync_never_replaces_blocks_that_this_node_ran(source, replica):
    replica.run()
    with pytest.raises(StorageError, match="already holds blocks"):
        offer(replica, source, chunks_of(source))


def test_only_the_newest_snapshots_are_kept_and_leftovers_are_never_offered(source):
    (source.folder.snapshots / "99.jsonl").write_text("cut off")
    assert len(source.ask("list_snapshots").snapshots) == 1
    source.run_to(16)
    assert [snapshot.height for snapshot in source.ask("list_snapshots").snapshots] == [16, 12, 8]
    assert len(list(source.folder.snapshots.iterdir())) == 6
    assert source.ask("load_snapshot_chunk", height=4, format=1, chunk=0).chunk == b""
    assert source.ask("load_snapshot_chunk", height=8, format=1, chunk=2**32 - 1).chunk == b""


def test_blocks_go_on_while_a_snapshot_is_written_and_do_not_reach_it(source, new_replica, monkeypatch):
    released, export_lines = threading.Event(), snapshots.export_lines
    monkeypatch.setattr(
        snapshots, "export_lines", lambda *args, **names: released.wait(60) and export_lines(*args, **names)
    )
    (slow := new_replica(snapshot_interval=4)).init()
    for txs in ([timeout(0, 6, b"late")], [], [], [], [payment(1)], []):
        slow.finalize(slow.prepare(txs))
        slow.ask("commit")
    assert not slow.ask("list_snapshots").snapshots
    released.set()
    slow.snapshots.wait()
    assert slow.ask("list_snapshots") == source.ask("list_snapshots")


def test_a_snapshot_that_cannot_be_written_does_not_stop_the_chain(source, caplog):
    source.folder.snapshots.rename(source.path / "moved")
    source.run_to(9)
    assert "No snapshot of height 8" in caplog.text


def test_a_snapshot_is_an_export_that_an_embedded_chain_can_go_on_from(source):
    chain = Chain.from_export(source.folder.snapshots / "4.jsonl")
    assert (chain.height, chain.state_root) == (4, source.ledger.state.root)
    chain.advance(2)
    assert chain.storage(COUNTER, b"late") == b"1"

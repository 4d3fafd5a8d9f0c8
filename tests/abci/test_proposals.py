import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from blocktimer.abci import manifest
from blocktimer.abci.manifest import MAX_LISTED_TIMERS, MAX_MANIFEST_BYTES, TAG, manifest_transaction
from blocktimer.ledger import actions
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import manifest_hash
from blocktimer.ledger.genesis import with_params
from blocktimer.primitives.errors import BrokenInvariant, Incompatible, InvalidBlock, StorageError
from blocktimer.timers.routing import envelope
from tests.abci.support import ALICE, BOB, COUNTER, FEE_ADDRESS, GENESIS, STRANGER, payment, signed, timeout

# The executor raises the recursion limit when it needs to, which Hypothesis remarks on.
pytestmark = pytest.mark.filterwarnings("ignore:The recursion limit will not be reset")
shares_one_replica = settings(suppress_health_check=list(HealthCheck))


@pytest.fixture
def due(replica):
    """Two timers that are due in the next block, which is block 2."""
    return [result.data for result in replica.run(timeout(0, 2, b"a"), timeout(1, 2, b"b")).tx_results[:2]]


WRONG = {
    "missing": lambda ids: [payment(2)],
    "missing from an empty block": lambda ids: [],
    "repeated": lambda ids: [manifest_transaction(2, ids)] * 2,
    "misplaced": lambda ids: [manifest_transaction(2, ids), payment(2)],
    "short of a timer": lambda ids: [manifest_transaction(2, ids[:1])],
    "empty": lambda ids: [manifest_transaction(2, [])],
    "with one timer more": lambda ids: [manifest_transaction(2, [*ids, bytes(32)])],
    "in another order": lambda ids: [manifest_transaction(2, ids[::-1])],
    "of another height": lambda ids: [manifest_transaction(3, ids)],
    "with a byte after it": lambda ids: [manifest_transaction(2, ids) + b"\0"],
    "only a tag": lambda ids: [TAG],
    "blind to a cancel": lambda ids: [signed(tx.CancelTimer(ids[0]), 2), manifest_transaction(2, ids)],
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_manifest_is_rejected_and_the_right_one_then_accepted(replica, due, fault):
    assert not replica.accepts(WRONG[fault](due))
    assert replica.accepts([payment(2), manifest_transaction(2, due)])


@pytest.mark.parametrize("fault", WRONG)
def test_a_decided_block_with_a_wrong_manifest_stops_the_node_uncommitted(replica, due, fault):
    with pytest.raises(InvalidBlock, match="manifest"):
        replica.finalize(WRONG[fault](due))
    replica.restart()
    assert replica.ask("info").last_block_height == 1


def test_the_manifest_is_taken_after_the_transactions(replica, due):
    cancel = signed(tx.CancelTimer(due[0]), 2)
    assert replica.prepare([cancel]) == [cancel, manifest_transaction(2, due[1:])]


def test_a_manifest_has_its_documented_bytes():
    ids = "01" + "0000000000000001" + "0000000000000020" + "ab" * 32
    assert manifest_transaction(7, [b"\xab" * 32]) == b"\0blocktimer manifest" + bytes.fromhex(
        f"{7:016x}{ids}"
    )


def test_a_window_too_wide_to_list_goes_by_its_hash():
    ids = [number.to_bytes(32) for number in range(MAX_LISTED_TIMERS + 1)]
    assert len(manifest_transaction(1, ids[:-1])) == MAX_MANIFEST_BYTES
    assert manifest_transaction(1, ids) == TAG + (1).to_bytes(8) + b"\x02" + manifest_hash(ids)


def test_a_hashed_manifest_is_checked_like_a_listed_one(replica, due, monkeypatch):
    monkeypatch.setattr(manifest, "MAX_LISTED_TIMERS", 1)
    assert not replica.accepts([manifest_transaction(2, due[::-1])])
    assert [event.type for event in replica.run().events] == ["TimerFired"] * 2


INVALID = {
    "garbage": b"\x93\x01\x02",
    "no bytes": b"",
    "a gap": payment(5),
    "another chain": payment(0, chain_id=5),
    "a forgery": payment(0, STRANGER, sender=ALICE.address),
    "no funds": payment(0, STRANGER),
    "minting": signed(tx.Mint(ALICE.address, 1), 0),
    "too large": signed(tx.Call(COUNTER, "tick", bytes(tx.MAX_TRANSACTION_BYTES)), 0),
}


@pytest.mark.parametrize("kind", INVALID)
def test_an_invalid_transaction_is_never_proposed_nor_voted_for(replica, kind):
    empty = manifest_transaction(1, [])
    assert replica.prepare([INVALID[kind], empty, payment(0, BOB)]) == [payment(0, BOB), empty]
    assert not replica.accepts([INVALID[kind], empty])


def test_an_invalid_transaction_in_a_decided_block_fails_alone(replica):
    results = replica.finalize([b"junk", payment(0), payment(0), manifest_transaction(1, [])]).tx_results
    assert [result.code for result in results] == [1, 0, 1, 0]


def mutated(raw, place, byte):
    return raw[: place % len(raw)] + bytes([byte]) + raw[place % len(raw) + 1 :]


@shares_one_replica
@given(
    st.binary(max_size=80) | st.builds(mutated, st.just(timeout(0, 9)), st.integers(0), st.integers(0, 255))
)
def test_no_bytes_from_a_proposer_or_a_peer_stop_the_application(replica, raw):
    valid = raw == timeout(0, 9)
    assert replica.accepts([raw, manifest_transaction(1, [])]) == valid
    assert not replica.accepts([raw])
    assert (replica.check(raw) is None) == valid
    assert len(replica.prepare([raw])) == 1 + valid


numbers = st.sampled_from([-1, 0, 1, 2, 2**63, 2**64, 2**128, -(2**200)])
addresses = st.sampled_from([b"", COUNTER, bytes(20), bytes(32), b"\xff" * 300])
texts = st.sampled_from(["", "tick", "\0", "{}", '{"tick": {}}', "[" * 5_000, '{"policy": []}', "def f(:"])
options = st.builds(tx.TimerOptions, st.none() | addresses, gas_limit=st.none() | numbers, bid_fp=numbers)
odd_actions = st.one_of(
    st.builds(tx.Transfer, addresses, numbers),
    st.builds(tx.Deploy, texts, addresses, numbers, texts),
    st.builds(tx.Call, addresses, texts, addresses, numbers),
    st.builds(tx.SetTimeout, addresses, numbers, addresses, options),
    st.builds(tx.SetStateWatch, addresses, st.tuples(st.tuples(addresses, addresses)), addresses, options),
    st.builds(tx.UpdateTimer, addresses, st.builds(tx.TimerChanges, due_height=numbers)),
    st.builds(tx.ExtendTimer, addresses, numbers, st.booleans()),
    st.builds(tx.CancelTimer, addresses, addresses, st.booleans()),
    st.builds(tx.UpdateConfig, texts, numbers),
    st.builds(tx.AddSchedule, texts, numbers, st.tuples(st.tuples(addresses, texts)), texts),
    st.builds(tx.UpdateSchedule, texts, numbers),
    st.builds(tx.RemoveSchedule, texts),
)


@settings(shares_one_replica, max_examples=300)
@given(odd_actions)
def test_whatever_a_proposer_keeps_of_signed_nonsense_runs_to_the_end(replica, caplog, action):
    proposed = replica.prepare([signed(action, 0)])
    replica.prepare()  # So that the first is judged afresh, as another validator would.
    assert replica.accepts(proposed)
    assert len(replica.finalize(proposed).tx_results) == len(proposed)
    assert not caplog.records


def raise_on_transfers(monkeypatch, fault):
    perform = actions.perform

    def faulty(runtime, transaction, *rest):
        if isinstance(transaction.action, tx.Transfer):
            raise fault
        return perform(runtime, transaction, *rest)

    monkeypatch.setattr(actions, "perform", faulty)


def test_a_transaction_that_trips_the_engine_is_kept_out_and_evicted(replica, monkeypatch):
    raise_on_transfers(monkeypatch, KeyError("a bug"))
    assert replica.check(payment(0, BOB)) is None
    assert replica.prepare([timeout(0, 9), payment(0, BOB)])[:-1] == [timeout(0, 9)]
    assert not replica.accepts([payment(0, BOB), manifest_transaction(1, [])])
    assert "cannot be run" in replica.check(payment(0, BOB))


@pytest.mark.parametrize("kind", [MemoryError, StorageError, Incompatible, BrokenInvariant])
def test_a_fault_of_the_machine_is_never_a_vote_or_a_receipt(replica, monkeypatch, kind):
    raise_on_transfers(monkeypatch, kind("the cause"))
    for step in (replica.prepare, replica.accepts, replica.finalize):
        with pytest.raises(kind):
            step([payment(0), manifest_transaction(1, [])])


def test_a_proposer_runs_its_block_once_and_ends_where_the_others_do(replica, new_replica, monkeypatch):
    (other := new_replica()).init()
    proposed = replica.prepare([payment(0), *INVALID.values(), timeout(1, 9), payment(0, BOB)])
    monkeypatch.setattr(replica.ledger, "apply", lambda _: pytest.fail("it ran a transaction again"))
    assert len(proposed) >= 4
    assert replica.accepts(proposed)
    assert other.accepts(proposed)
    assert replica.finalize(proposed) == other.finalize(proposed)


def test_a_proposal_puts_each_senders_nonces_in_order(replica):
    offered = [payment(1), payment(0, BOB), payment(0)]
    assert replica.prepare(offered)[:-1] == [payment(0), payment(0, BOB), payment(1)]


def test_a_proposal_leaves_room_for_the_largest_manifest(replica):
    offered = [payment(0), payment(1)]
    enough = MAX_MANIFEST_BYTES + sum(map(len, offered)) + 3 * 5
    assert replica.prepare(offered, enough)[:-1] == offered
    assert replica.prepare(offered, enough - 1)[:-1] == offered[:1]


@pytest.mark.parametrize(
    "voted_on",
    [{}, {"txs": [payment(0, BOB)]}, {"time": {"seconds": 5}}, {"proposer_address": bytes(20)}],
    ids=["the same", "other transactions", "another time", "another proposer"],
)
def test_what_was_voted_on_does_not_change_what_is_decided(replica, new_replica, voted_on):
    empty = manifest_transaction(1, [])
    decided = [payment(0, tip_per_cycle=3), empty]
    others = {name: value for name, value in voted_on.items() if name != "txs"}
    assert replica.accepts([*voted_on.get("txs", decided[:1]), empty], **others)
    (syncing := new_replica()).init()
    assert replica.finalize(decided) == syncing.finalize(decided)


def test_tips_go_to_the_proposers_fee_address_and_time_is_the_blocks(replica):
    replica.run(signed(tx.Call(COUNTER, "tick"), 0, tip_per_cycle=3))
    (receipt,) = replica.ledger.history.body(1).receipts
    assert replica.ledger.accounts.balance(FEE_ADDRESS) == receipt.tip == 3 * receipt.cycles_used
    assert replica.ledger.head.header.time_ms == 1_800_000_001_007


def test_results_and_events_tell_what_happened(replica, due):
    finalized = replica.run(signed(tx.Call(COUNTER, "nothing"), 2))
    failed, of_manifest = finalized.tx_results
    assert (failed.code, failed.codespace, of_manifest.code) == (2, "ERR_NO_SUCH_HANDLER", 0)
    indexed = [{a.key: a.value for a in event.attributes if a.index} for event in finalized.events]
    assert [attributes["timer_id"] for attributes in indexed] == ["0x" + timer_id.hex() for timer_id in due]


def test_under_public_replicas_agree_on_a_window_that_is_judged_after_the_vote(new_replica):
    genesis = with_params(
        GENESIS, {"preset": "public", "protocol_version": 2, "policy": "aging", "max_share_per_owner": 40}
    )
    proposer, other = new_replica(), new_replica()
    assert proposer.init(genesis) == other.init(genesis)
    bids = [tx.TimerOptions(bid_fp=units << 96) for units in range(40)]
    timers = [
        signed(tx.SetTimeout(COUNTER, 2, envelope("count", b"n"), bid), nonce, cell_limit=10**5)
        for nonce, bid in enumerate(bids)
    ]
    assert [proposer.check(raw) for raw in timers] == [None] * 40

    # The gas limits are over the lane together, and the fires' use is not.
    ids = [result.data for result in proposer.run(*timers).tx_results[:-1]]
    other.run(*timers)
    assert proposer.prepare() == [manifest_transaction(2, ids[::-1])]
    assert not other.accepts([manifest_transaction(2, ids)])
    ended = other.finalize(proposer.prepare())
    assert ended == proposer.run()
    assert [event.type for event in ended.events].count("TimerFired") == 40

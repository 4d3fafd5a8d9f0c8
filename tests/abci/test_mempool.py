import pytest
from msgspec.structs import replace

from blocktimer.abci.manifest import manifest_transaction
from blocktimer.abci.mempool import MAX_BLOCKS_BEHIND_GAP
from blocktimer.ledger import transactions as tx
from tests.abci.support import ALICE, BOB, COUNTER, STRANGER, payment, signed


def next_nonce(replica):
    return replica.application.waiting.next_nonce(ALICE.address)


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        (manifest_transaction(1, []), "added by the block's proposer"),
        (b"\xff", "not a transaction"),
        (payment(0, chain_id=2), "for chain 2"),
        (payment(0, BOB, sender=ALICE.address), "not signed by"),
        (payment(0, STRANGER), "fund it"),
        (signed(tx.RemoveSchedule("rates"), 0, BOB), "system_deployers"),
    ],
)
def test_check_tx_refuses_with_a_reason(replica, raw, words):
    assert words in replica.check(raw)
    assert next_nonce(replica) == 0


def test_a_node_without_a_chain_refuses_transactions(new_replica):
    assert "no chain yet" in new_replica().check(payment(0))


def test_a_nonce_is_taken_once_and_is_used_up_by_its_block(replica):
    assert [replica.check(payment(nonce)) for nonce in (0, 1)] == [None, None]
    assert "waits with nonce 1" in replica.check(payment(1, value=2))
    assert next_nonce(replica) == 2
    replica.run(payment(0))
    assert "used up" in replica.check(payment(0))
    assert (replica.check(payment(1)), next_nonce(replica)) == (None, 2)


def test_a_waiting_signature_on_other_contents_is_refused_and_evicts_nothing(replica):
    replica.check(payment(0))
    forged = replace(tx.decode_transaction(payment(0)), action=tx.Transfer(BOB.address, 99))
    assert "signature" in replica.check(tx.encode_transaction(forged))
    assert next_nonce(replica) == 1


def test_a_transaction_that_loses_its_nonce_is_reported_as_dropped(replica):
    replica.check(payment(0))
    replica.run(payment(0, value=2))
    assert "used up" in replica.check(payment(0))
    assert "used up" in replica.core.dropped[tx.decode_transaction(payment(0)).hash]


def test_a_gap_is_borne_for_a_while_and_not_counted(replica):
    assert (replica.check(payment(1)), next_nonce(replica)) == (None, 0)
    for _ in range(MAX_BLOCKS_BEHIND_GAP):
        replica.run()
        assert replica.check(payment(1)) is None
    replica.run()
    assert "nonce 0 of" in replica.check(payment(1))


def test_a_long_wait_without_a_gap_evicts_nothing(replica):
    for _ in range(MAX_BLOCKS_BEHIND_GAP + 2):
        assert [replica.check(payment(nonce)) for nonce in (0, 1)] == [None, None]
        replica.run()


def test_a_transaction_that_cometbft_has_lost_frees_its_nonce(replica):
    replica.check(payment(0))
    replica.run()
    assert next_nonce(replica) == 1
    replica.run()
    assert next_nonce(replica) == 0


def test_a_senders_share_is_bounded_in_nonces_and_in_bytes(replica):
    assert replica.check(payment(1_023)) is None
    assert "its share" in replica.check(payment(1_024))
    large = [signed(tx.Call(COUNTER, "tick", bytes(2_000_000)), nonce, BOB) for nonce in range(5)]
    assert [replica.check(raw) is None for raw in large] == [True] * 4 + [False]

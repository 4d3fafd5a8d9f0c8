from datetime import timedelta

import pytest
from msgspec.structs import replace

from blocktimer.abci.manifest import manifest_transaction
from blocktimer.abci.mempool import MAX_BLOCKS_BEHIND_GAP
from blocktimer.abci.rpc import ConsensusParams
from blocktimer.ledger import transactions as tx
from blocktimer.node import Busy
from blocktimer.primitives.money import COIN
from tests.abci.support import ALICE, BOB, COUNTER, GENESIS, STRANGER, payment, signed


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
    assert "not signed by" in replica.check(tx.encode_transaction(forged))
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


def test_a_transaction_that_cometbft_has_lost_is_reported_and_can_come_again(replica):
    replica.check(payment(0))
    replica.run()
    assert (next_nonce(replica), replica.core.dropped) == (1, {})
    replica.run()
    assert next_nonce(replica) == 0
    assert "send the same transaction again" in replica.core.dropped[tx.decode_transaction(payment(0)).hash]
    assert (replica.check(payment(0)), next_nonce(replica), replica.core.dropped) == (None, 1, {})


def test_a_recheck_meets_the_new_balance_and_the_new_parameters(replica):
    poor, costly = payment(1, BOB), payment(1, cycle_limit=22_000_000)
    assert [replica.check(raw) for raw in (poor, costly)] == [None, None]
    replica.run(
        payment(0, BOB, value=10**6 * COIN - 6 * COIN // 100),
        signed(tx.UpdateConfig('{"block_cycles": 21000000}'), 0),
    )
    assert "fund it" in replica.check(poor)
    assert "the gas limit must be" in replica.check(costly)


def submit_all(replica, txs, broadcast):
    return replica.application.waiting.submit_all([tx.decode_transaction(raw) for raw in txs], broadcast)


def test_a_transaction_on_its_way_to_cometbft_holds_its_nonce_and_is_not_taken_for_lost(replica):
    def slowly(txs):
        replica.run_to(3)
        assert (txs, next_nonce(replica)) == ([payment(0), payment(1)], 2)
        return [None, full]

    full = Busy("full")
    accepted, gap, refused = submit_all(replica, [payment(0), payment(2), payment(1)], slowly)
    assert (accepted, refused) == (None, full)
    assert "leaves a gap" in str(gap)
    assert (next_nonce(replica), replica.core.dropped) == (1, {})


def test_a_transaction_that_reached_check_tx_is_accepted_even_if_the_answer_was_lost(replica):
    def without_answer(txs):
        assert replica.check(txs[0]) is None
        return [Busy("no answer")]

    assert submit_all(replica, [payment(0)], without_answer) == [None]
    assert next_nonce(replica) == 1


@pytest.mark.parametrize(("max_gas", "wanted"), [(None, 10**6), (10**5, 0), (10**9, 0)])
def test_check_tx_wants_gas_only_where_cometbft_is_known_not_to_ration_it(replica, max_gas, wanted):
    assert replica.ask("check_tx", tx=payment(0)).gas_wanted == 0
    replica.application.consensus_params = ConsensusParams(max_gas, 1, timedelta())
    assert replica.ask("check_tx", tx=payment(0)).gas_wanted == wanted


def test_results_have_gas_wanted_from_protocol_2_on_as_the_next_header_covers_it(new_replica):
    (replica := new_replica()).init(replace(GENESIS, params={**GENESIS.params, "protocol_version": 1}))
    before = replica.run(signed(tx.UpdateConfig('{"protocol_version": 2}'), 0))
    assert [result.gas_wanted for result in before.tx_results] == [0, 0]
    txs = [payment(1, cycle_limit=70_000), payment(9), payment(2, cycle_limit=80_000), replica.prepare()[-1]]
    assert [result.gas_wanted for result in replica.finalize(txs).tx_results] == [70_000, 0, 80_000, 0]


def test_a_senders_share_is_bounded_in_nonces_and_in_bytes(replica):
    assert replica.check(payment(1_023)) is None
    assert "its share" in replica.check(payment(1_024))
    large = [signed(tx.Call(COUNTER, "tick", bytes(2_000_000)), nonce, BOB) for nonce in range(5)]
    assert [replica.check(raw) is None for raw in large] == [True] * 4 + [False]

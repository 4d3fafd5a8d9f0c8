import pytest
from msgspec.structs import replace

from blocktimer.abci.queries import verify_query
from blocktimer.fees.allowances import decode_allowance
from blocktimer.ledger.transactions import Sponsor
from blocktimer.primitives.errors import InvalidProof
from blocktimer.state import keys
from tests.abci.support import ALICE, COUNTER, GENESIS, signed, timeout


def proof_of(replica, path, data):
    answer = replica.ask("query", path=path.encode(), data=data, prove=True)
    assert (answer.code, answer.height) == (0, replica.ledger.height)
    return [(op.type, op.data) for op in answer.proof_ops.ops]


def test_a_timer_is_proven_pending_and_then_gone_each_under_its_own_app_hash(replica):
    scheduled = replica.run(timeout(0, 2))
    timer_id = scheduled.tx_results[0].data
    pending = proof_of(replica, "/timer", timer_id)
    fired = replica.run()
    gone = proof_of(replica, "/timer", timer_id)
    assert verify_query(scheduled.app_hash, "/timer", timer_id, pending) is not None
    assert verify_query(fired.app_hash, "/timer", timer_id, gone) is None
    for app_hash, asked, steps in [
        (fired.app_hash, timer_id, pending),
        (fired.app_hash, timer_id, [pending[0], gone[1]]),
        (scheduled.app_hash, bytes(32), pending),
        (scheduled.app_hash, timer_id, pending[:1]),
        (scheduled.app_hash, timer_id, [(pending[0][0], b""), pending[1]]),
    ]:
        with pytest.raises(InvalidProof):
            verify_query(app_hash, "/timer", asked, steps)


def test_a_query_does_not_see_a_block_that_is_not_committed(replica):
    timer_id = replica.finalize(replica.prepare([timeout(0, 5)])).tx_results[0].data
    assert replica.ask("query", path=b"/timer", data=timer_id).value == b""
    replica.ask("commit")
    assert replica.ask("query", path=b"/timer", data=timer_id, height=1).value != b""


def test_an_allowance_is_proven_for_its_sponsor_and_owner_and_not_the_other_way_round(new_replica):
    (replica := new_replica()).init(replace(GENESIS, params={"protocol_version": 2}))
    app_hash = replica.run(signed(Sponsor(COUNTER, 7), 0)).app_hash
    given, none = (
        verify_query(app_hash, "/allowance", pair, proof_of(replica, "/allowance", pair))
        for pair in (ALICE.address + COUNTER, COUNTER + ALICE.address)
    )
    assert (decode_allowance(given).limit, none) == (7, None)


def test_any_state_key_can_be_proven(replica):
    app_hash = replica.run().app_hash
    proven = verify_query(app_hash, "/store", keys.PARAMS, proof_of(replica, "/store", keys.PARAMS))
    assert b"system_deployers" in proven


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"path": b"/\xff\x1b"}, "there is no query"),
        ({"path": b"/timer", "data": b"short"}, "32 bytes"),
        ({"path": b"/allowance", "data": COUNTER}, "named by 40 bytes"),
        ({"path": b"/store"}, "a state key has"),
        ({"path": b"/store", "data": bytes(5_000)}, "a state key has"),
        ({"path": b"/store", "data": b"P", "height": 9}, "only the last block"),
    ],
)
def test_a_bad_query_gets_a_code_and_a_reason(replica, fields, words):
    answer = replica.ask("query", **fields)
    assert answer.code == 1
    assert words in answer.log

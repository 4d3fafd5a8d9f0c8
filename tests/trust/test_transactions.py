"""Whatever arrives as a transaction gives a typed error or a right answer."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from blocktimer import Chain, InvalidTransaction, Params
from blocktimer.devchain.accounts import GOVERNOR
from blocktimer.ledger import transactions as tx
from blocktimer.primitives.address import FAUCET_ADDRESS
from tests.trust.busy import GENESIS, WORKER, run_to
from tests.trust.inputs import QUIET_ABOUT_RECURSION, json_values, mangled, numbers, values_of

pytestmark = QUIET_ABOUT_RECURSION

BUSY = run_to(Chain(genesis=GENESIS), 3)
OWN_TIMER = BUSY.set_timeout(WORKER, 6, sender=GOVERNOR)
BUSY.advance()

changes = st.dictionaries(
    st.sampled_from(Params.__struct_fields__), numbers | json_values, min_size=1, max_size=2
)
leaves = {
    int: numbers,
    bytes: st.sampled_from([WORKER, OWN_TIMER, GOVERNOR, b""]) | st.binary(max_size=40),
    str: st.sampled_from(["count", "note", "end", '{"count": {}}', "x = 1", ""]) | st.text(max_size=9),
}
actions = values_of(tx.Action, leaves) | st.builds(
    tx.UpdateConfig, changes.map(json.dumps), st.none() | numbers
)


def from_the_governor(action):
    sender = FAUCET_ADDRESS if isinstance(action, tx.Mint) else GOVERNOR
    nonce, limits = BUSY._ledger.accounts.nonce(sender), {"cycle_limit": 10**6, "cell_limit": 10**6}
    return tx.Transaction(chain_id=GENESIS.chain_id, sender=sender, nonce=nonce, action=action, **limits)


transactions = actions.map(from_the_governor)
odd_transactions = st.builds(
    lambda transaction, name, number: replace(transaction, **{name: number}),
    transactions,
    st.sampled_from(tx.Transaction.__struct_fields__),
    numbers,
)


@given(transactions)
def test_a_transaction_decodes_to_itself(transaction):
    assert tx.decode_transaction(tx.encode_transaction(transaction)) == transaction


@settings(max_examples=4 * settings().max_examples)
@given(mangled(transactions.map(tx.encode_transaction)) | st.binary())
def test_bytes_are_refused_unless_they_are_the_one_encoding_of_a_transaction(data):
    try:
        transaction = tx.decode_transaction(data)
    except InvalidTransaction:
        return
    assert tx.encode_transaction(transaction) == data


@settings(max_examples=5 * settings().max_examples)
@given(transactions | odd_transactions)
def test_any_transaction_is_refused_for_free_or_gets_a_receipt_and_the_chain_goes_on(transaction):
    with BUSY.fork() as chain:
        apply_and_check(chain, transaction)


def apply_and_check(chain, transaction):
    chain._ledger.begin_block()
    before = chain.balances(), chain.timers(), chain.schedules()
    try:
        receipt = chain._ledger.apply(transaction)
    except InvalidTransaction:
        assert (chain.balances(), chain.timers(), chain.schedules()) == before
        return
    if not receipt.ok:
        assert receipt.code.startswith("ERR_")
        assert (chain.timers(), chain.schedules()) == before[1:]
    if "protocol_version" not in repr(transaction) and "sdk_version" not in repr(transaction):
        chain.advance(4)
        assert sum(chain.balances().values()) + chain.burned == chain.minted


def test_the_size_limit_is_exact():
    def of_size(size):
        spare = size - len(tx.encode_transaction(from_the_governor(tx.Call(WORKER, "note", bytes(70_000)))))
        return tx.encode_transaction(from_the_governor(tx.Call(WORKER, "note", bytes(70_000 + spare))))

    assert tx.decode_transaction(of_size(2 << 20)).action.handler == "note"
    with pytest.raises(InvalidTransaction, match="2,097,152"):
        tx.decode_transaction(of_size((2 << 20) + 1))


@pytest.mark.parametrize(
    "data",
    [
        b"\x81\xa6action" + b"\x81\xa1x" * 500_000,
        b'\xc1{"action":' + b'{"x":' * 300_000,
        b"\xdf" + b"\xff" * 4,
        b'\xc1{"nonce":' + b"9" * 10**6 + b"}",
    ],
    ids=["deep MessagePack", "deep JSON", "a length that lies", "a million digits"],
)
def test_depth_and_false_lengths_are_refused(data):
    with pytest.raises(InvalidTransaction):
        tx.decode_transaction(data)

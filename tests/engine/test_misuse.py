"""Wrong use of `Chain` gets an error that names the cause, at the call that is wrong."""

import pytest

from blocktimer import Chain, Genesis, InvalidInput, StorageError
from tests.support import Puppet

ADDRESS = b"\x77" * 20


def test_no_gas_limit_may_be_under_the_base_cost_of_a_fire():
    assert Chain(min_gas_limit=5_000).params.min_gas_limit == 5_000
    with pytest.raises(InvalidInput, match="min_gas_limit"):
        Chain(min_gas_limit=4_999)


def test_a_read_only_chain_refuses_a_transaction_at_once(tmp_path):
    Chain.open(tmp_path).close()
    with Chain.open(tmp_path, readonly=True) as chain:
        with pytest.raises(StorageError, match="read-only"):
            chain.transfer(ADDRESS, 1)
        assert chain.balance(ADDRESS) == 0


def test_a_chain_without_history_says_why_it_cannot_revert():
    chain = Chain(keep_blocks=0)
    mark = chain.snapshot()
    Puppet(chain)
    chain.advance(3)
    with pytest.raises(InvalidInput, match=r"pruned|keep_blocks"):
        chain.revert(mark)


@pytest.mark.parametrize(
    "call",
    [
        lambda chain: chain.governance.add_schedule("a", 1, None),
        lambda chain: chain.set_state_watch(ADDRESS, None),
        lambda chain: Chain(genesis={"chain_id": 3}),
        lambda chain: chain.call(ADDRESS, "run", {"not": "bytes"}),
        lambda chain: chain.balance("0x77"),
        lambda chain: chain.advance(-1),
        lambda chain: chain.events("TimerFird"),
    ],
    ids=["msgs", "watch keys", "genesis", "payload", "address", "blocks", "event"],
)
def test_an_argument_of_the_wrong_kind_is_invalid_input(call):
    with pytest.raises(InvalidInput):
        call(Chain())


def test_a_genesis_takes_addresses_as_bytes_too():
    chain = Chain(genesis=Genesis(accounts={ADDRESS: 5}))
    assert (chain.balance(ADDRESS), chain.verify().height) == (5, 0)


def test_an_address_can_be_written_in_any_case_with_or_without_0x():
    (chain := Chain()).faucet(b"\xab" * 20, 9)
    assert [chain.balance(text) for text in ("ab" * 20, "0x" + "AB" * 20, "0X" + "aB" * 20)] == [9] * 3


def test_source_that_is_indented_as_a_whole_deploys():
    source = """
        def answer(payload):
            return b"42"
    """
    chain = Chain()
    assert chain.query(chain.deploy(source), "answer") == b"42"


def test_an_export_replaces_an_older_export_but_no_other_file(tmp_path):
    (actor := tmp_path / "actor.py").write_text("pass")
    chain = Chain()
    with pytest.raises(InvalidInput, match="not an export"):
        chain.export(actor)
    assert actor.read_text() == "pass"
    chain.export(tmp_path / "state")
    chain.advance(5)
    chain.export(tmp_path / "state")
    assert Chain.from_export(tmp_path / "state").height == 5

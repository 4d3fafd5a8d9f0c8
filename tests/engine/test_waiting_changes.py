"""Changes that wait for their height: seen, cancelled and skipped. And who may deploy as governors change."""

import pytest

from blocktimer import COIN, Chain, Genesis, Incompatible, InvalidInput, InvalidTransaction, Reverted
from blocktimer.embedding import open_ledger


def test_a_waiting_change_is_listed_and_can_be_cancelled():
    chain = Chain()
    chain.governance.update_config(max_retries=9, at_height=20)
    (warning,) = chain.governance.update_config(sdk_version="0.1.66", at_height=10).warnings
    assert "lacks cowboy-actor-sdk '0.1.66' (it has 0.1.6), and stops before block 10" in warning
    typo, other = chain.pending_changes()
    assert (typo.id, typo.height, typo.changes, len(typo.missing)) == (1, 10, {"sdk_version": "0.1.66"}, 1)
    assert other.missing == []

    with pytest.raises(Reverted, match="system_deployers"):
        chain.governance.cancel_change(typo, sender=chain.account("stranger"))
    (cancelled,) = chain.governance.cancel_change(typo).events
    assert (cancelled.effective_height, cancelled.changes) == (10, typo.changes)
    with pytest.raises(Reverted, match="no change with this id waits"):
        chain.governance.cancel_change(typo.id)
    chain.advance(30)
    assert (chain.params.sdk_version, chain.params.max_retries, chain.pending_changes()) == ("0.1.6", 9, [])
    chain.verify()


def test_a_change_that_a_later_one_rests_on_stays():
    chain = Chain()
    chain.governance.update_config(max_cycles_per_fire=100_000, at_height=10)
    chain.governance.update_config(lane_cycles=100_000, at_height=20)
    first, second = chain.pending_changes()
    with pytest.raises(Reverted, match="cancel that first"):
        chain.governance.cancel_change(first)
    chain.governance.cancel_change(second)
    chain.governance.cancel_change(first)


def test_protocol_1_cannot_cancel():
    with pytest.raises(InvalidTransaction, match="needs protocol 2"):
        Chain(protocol_version=1).governance.cancel_change(0)


def test_a_typo_that_a_later_change_for_its_height_replaces_is_not_missed():
    chain = Chain(protocol_version=1)
    chain.governance.update_config(protocol_version=22, at_height=10)
    chain.governance.update_config(protocol_version=2, at_height=10)
    assert [change.missing for change in chain.pending_changes()] == [[], []]
    chain.advance_to(10)
    assert chain.params.protocol_version == 2


@pytest.mark.parametrize("typo", [{"protocol_version": 22}, {"guest": "ab" * 32}], ids=["protocol", "guest"])
def test_a_skipped_upgrade_leaves_a_chain_that_verifies(typo, tmp_path):
    with Chain.open(tmp_path / "chain", executor="sandbox" if "guest" in typo else None) as chain:
        before = chain.params
        chain.governance.update_config(**typo, at_height=5)
        assert len(chain.pending_changes()[0].missing) == 1
        with pytest.raises(Incompatible, match="--skip-upgrade 5"):
            chain.advance(10)
        chain.skip_upgrade(5)
        chain.advance_to(10)
    with Chain.open(tmp_path / "chain") as chain:
        assert (chain.verify().height, chain.params) == (10, before)


OLD, NEW, USER = ("0x" + digits * 20 for digits in ("11", "22", "33"))


def rotated(**params):
    genesis = Genesis(accounts={OLD: COIN, USER: COIN}, params={"system_deployers": [OLD], **params})
    return open_ledger(None, genesis=genesis).params.changed({"system_deployers": [NEW]})


def test_the_right_to_deploy_follows_the_governors():
    assert rotated().deployers == (NEW, USER)
    assert rotated().changed({"max_retries": 1}).deployers == (NEW, USER)


def test_deployers_that_are_set_stay():
    assert rotated(deployers=[OLD]).deployers == (OLD,)
    assert rotated().changed({"deployers": [NEW]}).changed({"system_deployers": [USER]}).deployers == (NEW,)
    assert rotated(protocol_version=1).deployers == (OLD, USER)


def test_governors_cannot_make_the_deployers_more_than_a_snapshot_may_hold():
    with pytest.raises(InvalidInput, match="over 10,000 addresses"):
        rotated().changed({"system_deployers": [number.to_bytes(20) for number in range(10_000)]})

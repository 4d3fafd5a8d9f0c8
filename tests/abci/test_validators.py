"""The validator set: changed by governance, cut by evidence, and adopted by a chain of release 1."""

from base64 import b64encode
from random import Random

import pytest
from msgspec.structs import replace

from blocktimer import Chain, Genesis, InvalidInput, InvalidTransaction, Reverted
from blocktimer.abci.manifest import MAX_MANIFEST_BYTES, manifest_transaction
from blocktimer.abci.preamble import Preamble
from blocktimer.abci.start import MIN_BLOCK_BYTES
from blocktimer.abci.voting import Voter
from blocktimer.ledger import replay, validators
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.genesis import GenesisValidator
from blocktimer.ledger.validators import MAX_TOTAL_POWER, Validator, address_of
from blocktimer.node.errors import Unavailable
from blocktimer.node.light.hashes import validators_hash
from blocktimer.primitives.address import to_hex
from tests.abci.support import BOB, FEE_ADDRESS, GENESIS, payment, signed

A, B, C = (bytes([number]) * 32 for number in (1, 2, 3))
SEATS = [(A, 10), (B, 20)]
AT_1 = replace(GENESIS, validators={address_of(A).hex(): to_hex(FEE_ADDRESS)})
AT_2 = replace(AT_1, params={**AT_1.params, "protocol_version": 2})
SET_HASH = {"next_validators_hash": validators_hash(SEATS)}


def as_updates(seats):
    return [{"pub_key": {"ed25519": pub_key}, "power": power} for pub_key, power in seats]


def updates(finalized):
    return [(one.pub_key.ed25519, one.power) for one in finalized.validator_updates]


def seats_of(replica):
    return {one.pub_key: one.power for one in validators.all_validators(replica.ledger.state)}


def evidence(*pub_keys):
    return {"misbehavior": [{"validator": {"address": address_of(pub_key)}} for pub_key in pub_keys]}


def govern(replica, *actions, **fields):
    first = replica.ledger.accounts.nonce(bytes.fromhex(AT_1.params["system_deployers"][0][2:]))
    return replica.run(*(signed(action, first + n) for n, action in enumerate(actions)), **fields)


@pytest.fixture
def replica(new_replica):
    (one := new_replica()).init(AT_2, validators=as_updates(SEATS))
    return one


def test_the_set_starts_in_the_state_and_not_in_the_identity(replica):
    assert validators.find(replica.ledger.state, address_of(A)) == Validator(A, 10, FEE_ADDRESS)
    assert (seats_of(replica), replica.ledger.identity.validators) == (dict(SEATS), ())
    assert replica.init(AT_2, validators=as_updates(SEATS)) == replica.ledger.head.header.digest


def test_a_block_tells_consensus_each_keys_last_power_and_only_if_it_differs(replica):
    steps = [(C, 5), (C, 0), (A, 11), (A, 12), (B, 0), (B, 20)]
    finalized = govern(replica, *(tx.SetValidator(*step) for step in steps))
    assert [result.code for result in finalized.tx_results] == [0] * 7
    assert updates(finalized) == [(A, 12)]
    assert validators.find(replica.ledger.state, address_of(A)).fee_address == FEE_ADDRESS
    replay.verify(replica.ledger)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([(C, -1)], "must be between 0 and"),
        ([(C, MAX_TOTAL_POWER + 1)], "must be between 0 and"),
        ([(C, MAX_TOTAL_POWER - 29)], "would add up to"),
        ([(C, 0)], "is no validator"),
        ([(A, 0), (B, 0)], "no more blocks"),
        ([(A[:31], 1)], "Ed25519"),
        ([(C, 1, b"short")], "fee address"),
    ],
)
def test_an_update_that_would_halt_consensus_is_refused(replica, steps, cause):
    finalized = govern(replica, *(tx.SetValidator(*step) for step in steps))
    assert cause in finalized.tx_results[-2].log
    assert updates(finalized) == steps[:-1]


def test_the_set_has_a_largest_size(replica, monkeypatch):
    monkeypatch.setattr(validators, "MAX_VALIDATORS", 2)
    results = govern(replica, tx.SetValidator(C, 1), tx.SetValidator(A, MAX_TOTAL_POWER - 20)).tx_results
    assert [result.codespace for result in results[:2]] == ["ERR_QUOTA_EXCEEDED", ""]


def test_the_largest_set_leaves_room_in_the_smallest_block():
    """The sizes are from CometBFT's `MaxDataBytes`, which panics below 0."""
    set_aside = 11 + 626 + 94 + 3_358 * validators.MAX_VALIDATORS
    assert set_aside + MAX_MANIFEST_BYTES + tx.MAX_TRANSACTION_BYTES < MIN_BLOCK_BYTES


def test_a_set_that_began_larger_runs_and_only_cannot_grow(new_replica, monkeypatch):
    monkeypatch.setattr(validators, "MAX_VALIDATORS", 1)
    (replica := new_replica()).init(AT_2, validators=as_updates(SEATS))
    assert updates(govern(replica, tx.SetValidator(C, 1), tx.SetValidator(A, 1))) == [(A, 1)]


def test_whatever_governance_and_evidence_do_consensus_can_apply(replica):
    """The rules of CometBFT's own set, checked on each block's updates."""
    random, keys, held = Random(5), [bytes([number]) * 32 for number in range(1, 6)], dict(SEATS)
    powers = [0, 0, 0, 1, 7, MAX_TOTAL_POWER // 2, MAX_TOTAL_POWER]
    for _ in range(60):
        actions = [
            tx.SetValidator(random.choice(keys), random.choice(powers)) for _ in range(random.randrange(5))
        ]
        told = updates(govern(replica, *actions, **evidence(*random.choices(keys, k=random.randrange(3)))))
        assert len(dict(told)) == len(told)
        assert all(power or pub_key in held for pub_key, power in told)
        held = {pub_key: power for pub_key, power in (held | dict(told)).items() if power}
        assert held == seats_of(replica)
        assert 0 < sum(held.values()) <= MAX_TOTAL_POWER
    replay.verify(replica.ledger)


def test_only_a_governor_changes_the_set(replica):
    forged = signed(tx.SetValidator(C, 1), 0, BOB)
    assert "system_deployers" in replica.check(forged)
    assert replica.run(forged).tx_results[0].codespace == "ERR_UNAUTHORIZED"


def test_tips_follow_the_fee_address_in_the_state(replica):
    govern(replica, tx.SetValidator(C, 1, BOB.address))
    recipients = []
    for nonce, proposer in enumerate((A, B, C)):
        replica.run(payment(nonce, BOB), proposer_address=address_of(proposer))
        recipients.append(replica.ledger.head.header.fee_recipient)
    assert recipients == [FEE_ADDRESS, replica.ledger.identity.fee_recipient, BOB.address]


def test_evidence_takes_a_validators_power_but_never_the_last_ones(replica):
    assert updates(replica.run(**evidence(C, B, B, A))) == [(B, 0)]
    assert [event.cause for event in replica.ledger.history.body(1).events()] == ["evidence"]
    assert updates(replica.run(**evidence(A))) == []
    replay.verify(replica.ledger)


def test_a_decided_block_with_other_evidence_is_run_again(replica):
    assert replica.accepts(proposed := replica.prepare())
    assert updates(replica.follow(proposed, **evidence(A))) == [(A, 0)]


def test_protocol_1_ignores_the_keys_and_the_evidence(new_replica):
    old, new = new_replica(), new_replica()
    assert old.init(AT_1) == new.init(AT_1, validators=as_updates(SEATS))
    assert old.run(payment(0)).app_hash == new.run(payment(0), **evidence(A)).app_hash
    assert "needs protocol 2" in new.check(signed(tx.SetValidator(C, 1), 1))


def upgraded(new_replica, ask_cometbft=list):
    (replica := new_replica(voter=Voter(ask_cometbft))).init(AT_1, validators=as_updates(SEATS))
    govern(replica, tx.UpdateConfig('{"protocol_version":2}'), **SET_HASH)
    return replica


def test_an_upgraded_chain_adopts_its_set_from_a_proposer_that_knows_it(new_replica):
    proposer, other = upgraded(new_replica, lambda: SEATS), upgraded(new_replica)
    proposed = proposer.prepare([signed(tx.SetValidator(C, 5), 1)], **SET_HASH)
    for replica in (proposer, other):
        assert replica.accepts(proposed, **SET_HASH)
        finalized = replica.follow(proposed, **SET_HASH)
        assert (len(finalized.tx_results), updates(finalized)) == (3, [(C, 5)])
        assert validators.find(replica.ledger.state, address_of(A)) == Validator(A, 10, FEE_ADDRESS)
    assert proposer.prepare(**SET_HASH) == [manifest_transaction(3, [])]
    replay.verify(other.ledger)


def test_until_then_blocks_go_on_and_a_change_says_why_it_must_wait(new_replica, caplog):
    def unreachable():
        raise Unavailable("CometBFT does not answer")

    replica = upgraded(new_replica, unreachable)
    finalized = govern(replica, tx.SetValidator(C, 5), proposer_address=address_of(A), **SET_HASH)
    assert "no validator set" in finalized.tx_results[0].log
    assert replica.ledger.head.header.fee_recipient == FEE_ADDRESS
    assert "CometBFT does not answer" in caplog.text


@pytest.mark.parametrize(
    "preamble",
    [
        Preamble(2, adopted=((A, 10), (C, 20))),
        Preamble(2, adopted=((A, 10), (B, -20))),
        Preamble(2, adopted=((A, 10), (B, 2**200))),
        Preamble(3, adopted=tuple(SEATS)),
        Preamble(2, skips_upgrade=True),
    ],
)
def test_a_proposal_with_a_false_preamble_is_rejected(new_replica, preamble):
    txs = [*preamble.transactions(), manifest_transaction(2, [])]
    assert not upgraded(new_replica).accepts(txs, **SET_HASH)


def test_a_set_is_adopted_only_once_and_only_first_in_its_block(replica, new_replica):
    (true,) = Preamble(1, adopted=tuple(SEATS)).transactions()
    assert not replica.accepts([true, manifest_transaction(1, [])], **SET_HASH)
    (old := new_replica()).init(AT_1)
    assert not old.accepts([true, manifest_transaction(1, [])], **SET_HASH)
    (true,) = Preamble(2, adopted=tuple(SEATS)).transactions()
    assert not upgraded(new_replica).accepts([payment(1), true, manifest_transaction(2, [])], **SET_HASH)
    assert replica.check(true)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"validators": as_updates([(B, 1)])}, "not among the validators"),
        ({"validators": [{"power": 1}]}, "Ed25519"),
        (
            {"validators": as_updates(SEATS), "consensus_params": {"block": {"max_bytes": -1}}},
            "pub_key_types",
        ),
    ],
)
def test_a_genesis_whose_set_could_not_be_changed_is_refused(new_replica, fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        new_replica().init(AT_2, **fields)


@pytest.fixture
def chain():
    return Chain(genesis=Genesis(validator_set=[GenesisValidator(pub_key=A.hex(), power=10)]))


@pytest.mark.parametrize(
    "pub_key",
    [
        B,
        B.hex().upper(),
        to_hex(B),
        b64encode(B).decode() + "\n",
        {"type": "tendermint/PubKeyEd25519", "value": b64encode(B).decode()},
        '{"type":"tendermint/PubKeyEd25519","value":"' + b64encode(B).decode() + '"}\n',
    ],
)
def test_a_key_is_read_in_each_form_that_is_printed(chain, pub_key):
    assert chain.governance.set_validator(pub_key, 4).warnings == []
    assert {one.pub_key: one.power for one in chain.validators()} == {A: 10, B: 4}


@pytest.mark.parametrize("wrong", [address_of(B).hex(), b64encode(B + B).decode(), "{", "é", {"value": 1}, 7])
def test_anything_else_is_refused_and_not_shown(chain, wrong):
    with pytest.raises(InvalidInput, match="show-validator") as refusal:
        chain.governance.set_validator(wrong, 4)
    assert str(wrong) not in str(refusal.value)


def test_a_validator_that_the_chain_would_depend_on_warns(chain):
    (warning,) = chain.governance.set_validator(B, 5).warnings
    assert "from block 3 there are blocks only while its node runs" in warning


def test_a_chain_that_is_not_replicated_has_no_set_to_change():
    with pytest.raises(Reverted, match="no validator set"):
        Chain().governance.set_validator(A, 1)
    with pytest.raises(InvalidTransaction, match="needs protocol 2"):
        Chain(protocol_version=1).governance.set_validator(A, 1)

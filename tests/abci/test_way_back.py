"""After an upgrade that nobody can run: skipping it, or starting a new network from an export."""

import json

import pytest
from msgspec.structs import replace

from blocktimer import Chain, Genesis, Incompatible, InvalidInput, StorageError
from blocktimer.ledger import replay
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.actors import read_storage
from blocktimer.ledger.folder import export_to
from blocktimer.ledger.genesis import GenesisExport
from blocktimer.ledger.validators import address_of
from blocktimer.primitives.address import to_hex
from tests.abci.support import BOB, COUNTER, FEE_ADDRESS, counting, payment
from tests.abci.test_validators import AT_1, AT_2, SEATS, C, as_updates, govern, seats_of

TYPOS = [{"sdk_version": "0.1.66"}, {"protocol_version": 22}]


def halted(new_replica, genesis, typo, **options):
    """At height 2, with a timer due at 4, and the upgrade and another change at 3."""
    (replica := new_replica(**options)).init(genesis, validators=as_updates(SEATS))
    changes = [tx.UpdateConfig(json.dumps(one), 3) for one in (typo, {"max_retries": 7})]
    govern(replica, *changes, counting(4, b"fires"))
    replica.run()
    return replica


@pytest.mark.parametrize("genesis", [AT_1, AT_2], ids=["protocol 1", "protocol 2"])
@pytest.mark.parametrize("typo", TYPOS, ids=str)
def test_validators_skip_it_and_a_later_node_follows_without_being_told(new_replica, genesis, typo):
    replica, latecomer = (halted(new_replica, genesis, typo) for _ in range(2))
    for step in (replica.prepare, replica.restart):
        with pytest.raises(Incompatible, match="--skip-upgrade 3"):
            step()
    replica.skip_upgrades = [3]
    replica.open()
    assert replica.check(payment(3)) is None
    proposed = replica.prepare([payment(3)])
    assert (replica.accepts(proposed), latecomer.accepts(proposed)) == (True, False)
    assert replica.follow(proposed).app_hash == latecomer.follow(proposed).app_hash

    latecomer.restart()
    latecomer.run()
    ledger = latecomer.ledger
    assert (ledger.params.max_retries, read_storage(ledger.state, COUNTER, b"fires")) == (7, b"1")
    (skipped,) = ledger.history.body(3).begin_events
    assert (skipped.name, skipped.changes, skipped.by) == ("ConfigCancelled", typo, None)
    assert replay.verify(ledger).height == 4


def test_a_node_that_would_skip_alone_votes_against_and_then_follows_the_others(new_replica):
    others = halted(new_replica, AT_1, {"protocol_version": 2})
    alone = halted(new_replica, AT_1, {"protocol_version": 2}, skip_upgrades=[2, 3])
    assert not alone.accepts(proposed := others.prepare())
    assert alone.follow(proposed).app_hash == others.follow(proposed).app_hash
    assert alone.ledger.params.protocol_version == 2


@pytest.fixture(params=[AT_1, AT_2], ids=["protocol 1", "protocol 2"])
def restart(request, new_replica, tmp_path):
    """The genesis of a new network, and the export of the halted one."""
    old = halted(new_replica, request.param, TYPOS[0])
    export_to(old.ledger, path := tmp_path / "halted.jsonl")
    export = GenesisExport(height=2, digest=to_hex(old.ledger.head.header.digest), skip_upgrade=True)
    return Genesis(export=export, validators={address_of(C).hex(): to_hex(FEE_ADDRESS)}), path


def start(replica, genesis, **fields):
    return replica.init(genesis, **{"initial_height": 3, "validators": as_updates([(C, 1)]), **fields})


def test_a_new_network_goes_on_from_an_export_with_its_own_validators(new_replica, restart):
    genesis, path = restart
    genesis = replace(genesis, params={"system_deployers": [to_hex(BOB.address)]})
    replica, twin = new_replica(export=path), new_replica(export=path)
    assert start(replica, genesis) == start(twin, genesis)
    replica.restart()
    assert replica.ask("info").last_block_height == 0
    assert start(replica, genesis) == twin.ledger.head.header.digest
    with pytest.raises(StorageError, match="another genesis"):
        start(replica, genesis, validators=as_updates([(C, 2)]))

    replica.run(payment(3), proposer_address=address_of(C))
    assert replica.ledger.head.header.fee_recipient == FEE_ADDRESS
    replica.run()
    replica.restart()
    ledger = replica.ledger
    assert replica.ask("info").last_block_height == 4
    assert seats_of(replica) == ({C: 1} if ledger.params.protocol_version == 2 else {})
    assert (ledger.params.system_deployers, ledger.params.max_retries) == ((to_hex(BOB.address),), 7)
    assert read_storage(ledger.state, COUNTER, b"fires") == b"1"
    assert replay.verify(ledger).start_height == 2


def test_a_start_that_is_not_that_of_the_export_is_refused(new_replica, restart):
    genesis, path = restart
    for options, stated, fields, error, cause in [
        ({}, genesis, {}, InvalidInput, "give its file with --export"),
        ({"export": path}, genesis, {"initial_height": 1}, InvalidInput, '"initial_height" to "3"'),
        (
            {"export": path},
            replace(genesis, export=replace(genesis.export, digest="00")),
            {},
            InvalidInput,
            "names another",
        ),
        ({"export": path}, replace(genesis, accounts={"11" * 20: 1}), {}, InvalidInput, "takes its accounts"),
        (
            {"export": path},
            replace(genesis, export=replace(genesis.export, skip_upgrade=False)),
            {},
            Incompatible,
            "--skip-upgrade 3",
        ),
    ]:
        replica = new_replica(**options)
        with pytest.raises(error, match=cause):
            start(replica, stated, **fields)
        assert not replica.folder.chain.exists()
    with pytest.raises(InvalidInput, match="blocktimer abci"):
        Chain(genesis=genesis)

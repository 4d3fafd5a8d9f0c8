"""What a replica logs of governance, evidence and state sync."""

import logging

import pytest

from blocktimer.abci import snapshots
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.validators import address_of
from tests.abci.support import COUNTER, timeout
from tests.abci.test_state_sync import join
from tests.abci.test_validators import AT_2, SEATS, B, C, as_updates, evidence, govern
from tests.abci.test_way_back import halted


@pytest.fixture(autouse=True)
def _at_info(caplog):
    caplog.set_level(logging.INFO, "blocktimer")


def test_governance_and_evidence_each_get_a_line(new_replica, caplog):
    (replica := new_replica()).init(AT_2, validators=as_updates(SEATS))
    schedule = tx.AddSchedule("ticks", 100, ((COUNTER, '{"tick": {}}'),))
    govern(
        replica, tx.UpdateConfig('{"max_retries":7}', 9), tx.CancelChange(0), schedule, tx.SetValidator(C, 5)
    )
    replica.run(**evidence(B))
    added, cut = (address_of(key).hex().upper() for key in (C, B))
    assert [line for line in caplog.messages[2:] if "app hash" not in line] == [
        'Governance sets {"max_retries":7} from block 9',
        'Governance has cancelled {"max_retries":7} for block 9',
        "Governance has added the schedule 'ticks'",
        f"Validator {added} goes from power 0 to 5 (governance)",
        f"Block 2 has evidence against validator {cut}",
        f"Validator {cut} goes from power 20 to 0 (evidence)",
    ]


def test_a_missing_upgrade_is_told_again_at_a_start_and_so_is_skipping_it(new_replica, caplog):
    replica = halted(new_replica, AT_2, {"protocol_version": 22}, skip_upgrades=[3])
    caplog.clear()
    replica.restart()
    replica.run()
    lacks, skipped = (record.message for record in caplog.records if record.levelname == "WARNING")
    assert lacks.startswith("This node lacks protocol version 22")
    assert skipped == 'Skipped the upgrade {"protocol_version":22} at block 3'


def test_a_state_sync_is_told_from_the_offer_to_the_chain(new_replica, caplog, monkeypatch):
    monkeypatch.setattr(snapshots, "CHUNK_BYTES", 1_024)
    (source := new_replica(snapshot_interval=4)).init()
    source.run(timeout(0, 6))
    source.run_to(4)
    caplog.clear()
    join(new_replica(), source)
    offered, checked, opened, _executor = caplog.messages
    assert offered.startswith("State sync: fetching the snapshot of height 4")
    assert "matches the signed app hash" in checked
    assert opened.startswith("Chain 1337 at height 4")

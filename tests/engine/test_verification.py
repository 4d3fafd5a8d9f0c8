"""Replay, exports, and what they do with data that is wrong or old."""

import msgspec
import pytest
from msgspec.structs import replace

from blocktimer import Chain, InvalidBlock, InvalidInput, StorageError
from blocktimer.cron import schedules
from blocktimer.ledger import history
from blocktimer.ledger.blocks import manifest_hash
from blocktimer.primitives.codec import encode
from blocktimer.state import Table, keys
from tests.support import Puppet, cron_script, fired


@pytest.fixture
def chain():
    """Block 2 holds a transfer, and block 5 two fires."""
    chain = Chain()
    puppet = Puppet(chain)
    puppet.schedule_many(2, 5)
    chain.advance()
    chain.transfer(puppet.address, 7)
    chain.advance(9)
    return chain


def overwrite(chain, records, table=Table.HISTORY):
    chain._ledger.state.store.write({table: records})


def test_an_honest_history_verifies(chain):
    result = chain.verify()
    assert (result.start, result.height, result.blocks, result.state_root) == (
        "genesis",
        10,
        3,
        chain.state_root,
    )


def test_an_edited_transaction_fails_verification(chain):
    block = chain.block(2)
    (transfer,) = block.body.transactions
    edited = replace(transfer, action=replace(transfer.action, value=8))
    overwrite(chain, history.records_of(replace(block, body=replace(block.body, transactions=[edited]))))
    with pytest.raises(InvalidBlock, match="block 2"):
        chain.verify()


@pytest.mark.parametrize("height", [2, 5])
def test_a_missing_block_fails_verification(chain, height):
    overwrite(chain, history.removal_of(chain.block(height)))
    with pytest.raises(InvalidBlock, match="block 5"):
        chain.verify()


def test_an_edited_state_fails_verification(chain):
    overwrite(chain, {keys.ACCOUNT + b"\x77" * 20: bytes(24)}, Table.STATE)
    with pytest.raises(InvalidBlock, match="stored state"):
        chain.verify()


@pytest.mark.parametrize(
    "forge",
    [lambda ids: [], lambda ids: ids[:1], lambda ids: ids[::-1], lambda ids: ids + [bytes(32)] * 4_095],
    ids=["missing", "short", "reordered", "oversized"],
)
def test_a_wrong_manifest_fails_verification_even_if_the_header_agrees(chain, forge):
    block = chain.block(5)
    manifest = forge(block.manifest)
    summary = replace(block.summary, lane=replace(block.summary.lane, window=b"".join(manifest)))
    header = replace(block.header, manifest_hash=manifest_hash(manifest))
    overwrite(chain, history.records_of(replace(block, header=header, summary=summary)))
    with pytest.raises(InvalidBlock, match="window"):
        chain.verify()


def test_an_imported_chain_has_the_same_root_and_starts_at_its_export(chain, tmp_path):
    chain.export(tmp_path / "export")
    with Chain.from_export(tmp_path / "export", tmp_path / "data") as imported:
        assert (imported.height, imported.state_root) == (10, chain.state_root)
        Puppet(imported).schedule(12)
        imported.advance(5)
        assert (imported.verify().start, imported.verify().start_height) == ("import", 10)
        with pytest.raises(InvalidInput, match="imported at 10"):
            imported.rollback(6)
        imported.rollback(5)
        assert imported.state_root == chain.state_root


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-9],
        lambda text: text[: text.rindex(b"[")],
        lambda text: text[text.index(b"\n") :],
        lambda text: b"",
    ],
    ids=["cut in a line", "a line short", "no description", "empty"],
)
def test_a_damaged_export_is_refused_and_leaves_no_folder(chain, tmp_path, damage):
    chain.export(path := tmp_path / "export")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InvalidInput):
        Chain.from_export(path, tmp_path / "data")
    assert list(tmp_path.iterdir()) == [path]


def test_an_export_with_a_bom_and_crlf_reads_the_same(chain, tmp_path):
    chain.export(path := tmp_path / "export")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert Chain.from_export(path).state_root == chain.state_root


def test_an_import_refuses_a_period_of_zero_even_under_a_matching_root(chain, tmp_path):
    chain.governance.add_schedule("s", 5, [(chain.actors()[0], cron_script())])
    schedules.replace(
        chain._ledger.state,
        chain.schedule("s"),
        replace(chain.schedule("s"), period=0, last_execute_height=99),
    )
    chain.advance()
    chain.export(tmp_path / "export")
    with pytest.raises(InvalidInput, match="period"):
        Chain.from_export(tmp_path / "export")


def rewrite_record(chain, timer, change):
    state = chain._ledger.state
    state.set(keys.TIMER + timer, encode(change(msgspec.msgpack.decode(state.get(keys.TIMER + timer)))))


def test_a_timer_record_with_fewer_fields_is_read_with_defaults_and_fires(chain):
    timer = Puppet(chain).schedule(20, retries=2, bid_fp=9)
    rewrite_record(chain, timer, lambda fields: fields[:15])
    assert (chain.timer(timer).retries, chain.timer(timer).bid_fp) == (0, 0)
    chain.advance(20)
    assert fired(chain, 20) == [timer]


def test_a_timer_record_of_a_newer_version_is_refused(chain):
    timer = Puppet(chain).schedule(20)
    rewrite_record(chain, timer, lambda fields: [fields[0] + 1, *fields[1:]])
    with pytest.raises(StorageError, match="upgrade"):
        chain.timer(timer)

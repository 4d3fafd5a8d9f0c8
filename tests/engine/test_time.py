"""A dev chain's clock: the beat, spans, dates and warps."""

from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from blocktimer import Chain, Genesis, InvalidBlock, InvalidInput
from blocktimer.ledger import history
from blocktimer.state import Table
from tests.support import TICKER, at, heights, slots_run

START = datetime(2026, 1, 1, tzinfo=UTC)
DAY_MS = 86_400_000
CLOCK = "def read():\n    return b'%d' % pvm_host.context()['timestamp_ms']"


def test_blocks_are_block_time_ms_apart_and_a_query_sees_the_last_one():
    chain = Chain(block_time_ms=5_000)
    clock = chain.deploy(CLOCK)
    chain.advance(40)
    assert (chain.now, chain.now.tzinfo) == (START + timedelta(seconds=200), UTC)
    assert int(chain.query(clock, "read")) == chain.time_ms
    assert int(chain.call(clock, "read").output) == chain.time_ms + 5_000


def test_the_default_block_time_leaves_the_root_and_the_genesis_as_they_were():
    stated = Chain(block_time_ms=int("1000"), protocol_version=1)
    assert stated.state_root == Chain(protocol_version=1).state_root
    assert b"block_time_ms" not in stated._ledger.history.genesis()


@pytest.mark.parametrize(
    ("span", "blocks"),
    [
        ({"days": 30}, 518_400),
        ({"hours": 1.5, "minutes": 1}, 1_092),
        ({"seconds": 6}, 2),
        ({"seconds": 0}, 0),
    ],
)
def test_a_span_takes_as_many_blocks_as_reach_it(span, blocks):
    (chain := Chain(block_time_ms=5_000)).advance(**span)
    assert chain.height == blocks


def test_a_date_in_any_zone_is_reached_by_the_first_block_at_or_after_it():
    chain, moment = (
        Chain(block_time_ms=7_000),
        datetime(2026, 1, 1, 2, 1, tzinfo=timezone(timedelta(hours=2))),
    )
    for _ in range(2):
        chain.advance_to(moment)
        assert (chain.height, chain.now) == (9, START + timedelta(seconds=63))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda chain: chain.advance_to(datetime(2027, 1, 1)), "no time zone.*tzinfo=datetime.UTC"),
        (lambda chain: chain.advance_to(date(2027, 1, 1)), "a day, not a moment"),
        (lambda chain: chain.advance_to(datetime(2025, 1, 1, tzinfo=UTC)), "has passed"),
        (lambda chain: chain.advance(3, days=1), "contradict"),
        (lambda chain: chain.advance(days=-1), "from 0 up"),
        (lambda chain: chain.advance(days="3"), "must be a number"),
        (lambda chain: chain.advance(days=float("nan")), "must be a number"),
        (lambda chain: chain.advance(days=10**12), "shorter"),
        (lambda chain: chain.warp(), "needs a span"),
        (lambda chain: chain.warp(hours=-6), "from 0 up"),
        (lambda chain: Chain(block_time_ms=0), "between 1 and"),
        (lambda chain: Chain(genesis=Genesis(block_time_ms=2 * DAY_MS)), "between 1 and 86,400,000"),
    ],
)
def test_a_bad_span_or_date_is_refused_and_seals_nothing(step, message):
    (chain := Chain()).account("alice")
    with pytest.raises(InvalidInput, match=message):
        step(chain)
    assert (chain.height, chain.now) == (0, START)


def test_warps_add_up_and_delay_only_the_next_block():
    chain = Chain()
    chain.warp(hours=6)
    chain.warp(minutes=1)
    assert (chain.height, chain.now) == (0, START)
    chain.advance(10)
    assert chain.now == START + timedelta(hours=6, minutes=1, seconds=10)


def test_a_warp_seals_an_open_block_at_the_time_that_its_transactions_saw():
    seen = (chain := Chain()).call(chain.deploy(CLOCK), "read").output
    chain.warp(days=1)
    assert (chain.height, chain.time_ms) == (1, int(seen))


def test_a_span_counts_a_coming_warp():
    (chain := Chain()).warp(hours=6)
    chain.advance(hours=7)
    assert (chain.height, chain.now) == (3_600, START + timedelta(hours=7))


@pytest.mark.parametrize("blocks_after_the_warp", [0, 1, 30])
def test_a_warp_survives_reopening_an_export_a_fork_and_a_revert(blocks_after_the_warp, tmp_path):
    with Chain.open(tmp_path / "data", block_time_ms=2_000) as chain:
        chain.advance(5)
        chain.warp(hours=6)
        chain.advance(blocks_after_the_warp)
    with Chain.open(tmp_path / "data") as chain:
        chain.export(tmp_path / "chain.jsonl")
        mark, copies = chain.snapshot(), [chain.fork(), Chain.from_export(tmp_path / "chain.jsonl")]
        chain.warp(days=1)
        chain.advance(3)
        chain.revert(mark)
        for one in (chain, *copies):
            one.advance_to(100)
            assert one.now == START + timedelta(hours=6, seconds=200)


def test_a_rollback_to_any_empty_block_finds_its_time():
    chain, times = Chain(), [START]
    for height in range(1, 13):
        if height in (3, 4, 9):
            chain.warp(hours=height)
        if height == 6:
            chain.account("alice")
        chain.advance()
        times.append(chain.now)
    for height in reversed(range(12)):
        chain.rollback()
        assert chain.now == times[height]
    chain.advance(12)
    assert chain.now == START + timedelta(seconds=12)


def test_a_snapshot_from_before_an_undone_warp_is_refused():
    (chain := Chain()).warp(hours=1)
    chain.advance(10)
    mark = chain.snapshot()
    chain.rollback(10)
    chain.advance(10)
    with pytest.raises(InvalidInput, match="gone back past the snapshot"):
        chain.revert(mark)


def test_the_times_of_blocks_that_are_too_old_to_undo_are_forgotten():
    ledger = Chain(keep_blocks=5)._ledger
    for _ in range(50):
        ledger.begin_block(time_ms=ledger.time_ms + 300)
        ledger.seal()
    assert len(list(ledger.state.store.scan(Table.HISTORY, history.SLIP, history.SLIP + b"\xff"))) == 5


def test_a_folder_refuses_another_block_time(tmp_path):
    Chain.open(tmp_path, block_time_ms=5_000).close()
    Chain.open(tmp_path, block_time_ms=5_000).close()
    with pytest.raises(InvalidInput, match="block_time_ms = 5000"):
        Chain.open(tmp_path, block_time_ms=2_000)


def test_a_block_with_a_clock_slot_cannot_be_skipped():
    chain = Chain()
    chain.set_timer(chain.deploy(TICKER), "tick", at_ms=START + timedelta(seconds=9.5))
    chain.advance()
    with pytest.raises(InvalidBlock, match="block 10 has work"):
        chain._ledger.begin_block(11)


def test_a_chain_whose_blocks_come_off_the_beat_replays():
    ledger = (chain := Chain())._ledger
    chain.set_timer(chain.deploy(TICKER), "tick", every_ms=2_000, times=3)
    chain.advance()
    for _ in range(30):
        ledger.begin_block(time_ms=ledger.time_ms + 300)
        ledger.seal()
    assert heights(chain, "TimerFired") == [8, 15, 21]
    assert chain.verify().blocks == 4


def test_an_export_cannot_claim_a_time_past_a_slot(tmp_path):
    chain, export = Chain(), tmp_path / "chain.jsonl"
    chain.set_timer(chain.deploy(TICKER), "tick", at_ms=START + timedelta(days=1))
    chain.warp(hours=1)
    chain.advance(5)
    chain.export(export)
    export.write_text(export.read_text().replace(str(chain.time_ms), str(chain.time_ms + DAY_MS), 1))
    with pytest.raises(InvalidInput, match="has work to do"):
        Chain.from_export(export)


def test_slots_end_with_the_year_9999_and_the_chain_goes_on():
    chain = Chain(genesis=Genesis(genesis_time_ms=at("9999-12-29 12:00")))
    ticker = chain.deploy(TICKER)
    for repeat in ({"cron": "0 9 * * *"}, {"every_ms": DAY_MS}):
        chain.set_timer(ticker, "tick", **repeat)
    chain.advance(2**62)
    assert [fire.final for fire in chain.events("TimerFired")] == [False, False, True, True]
    with pytest.raises(InvalidInput, match="use time_ms"):
        _ = chain.now


def test_a_year_of_a_daily_timer_has_one_root_skipped_stepped_replayed_and_exported(policy, tmp_path):
    def skip(chain, height):
        chain.advance_to(height)
        return chain

    def step(chain, height):
        while chain.height < height:
            chain.step()
        return chain

    def export_first(chain, height):
        chain.advance()
        chain.export(tmp_path / "chain.jsonl")
        return skip(Chain.from_export(tmp_path / "chain.jsonl"), height)

    def year(go):
        chain = Chain(policy=policy, block_time_ms=3_600_000)
        timer = chain.set_timer(chain.deploy(TICKER), "tick", cron="0 9 * * *")
        chain = go(chain, 100 * 24)
        chain.warp(days=3, minutes=20)
        chain = go(go(chain, 100 * 24 + 5), 200 * 24)
        chain.pause_timer(timer)
        chain = go(chain, 210 * 24)
        chain.resume_timer(timer)
        return go(chain, 362 * 24)

    skipped, *others = map(year, (skip, step, export_first))
    days = [(slot - at("2026-01-01 09:00")) // DAY_MS for slot in slots_run(skipped)]
    assert days == [*range(100), *range(102, 203), *range(213, 365)]
    assert skipped.now == datetime(2027, 1, 1, 0, 20, tzinfo=UTC)
    for chain in (skipped, *others):
        assert (chain.verify().state_root, chain.now) == (skipped.state_root, skipped.now)
        assert chain._ledger.head.header.digest == skipped._ledger.head.header.digest

"""Runs that go by the clock, repeat, book, sponsor and warp."""

from pathlib import Path

import pytest

from blocktimer import COIN, Chain
from blocktimer.cli.running.session import Session
from tests.cli.shell import HEARTBEAT, named, scenario, write

HOURLY = 'start = 2027-01-01\nblock_time_ms = "1h"\nuntil = "3d"'
TIMER = 'at = 1, do = "set_timer", actor = "echo", handler = "note", sender = "alice", name = "t"'
NOTE = 'do = "call", actor = "echo", handler = "note"'
WITH_WARPS = (
    f'{TIMER}, every = "6h", grace = "1h"',
    'at = "2027-01-02 02:00Z", do = "warp", span = "2h"',
    'at = 5, do = "warp", span = "10h"',
    f'at = "2 Jan 2027 12:00 UTC", {NOTE}',
)
DAILY = 'def init():\n    pvm_host.set_timer("tick", cron="0 9 * * *")\n\ndef tick():\n    pass\n'


@pytest.fixture
def run(blocktimer):
    return lambda *steps, head="": blocktimer("run", scenario(*steps, head=head), "--json", "--full").json


def heights(ran, name):
    return [event["height"] for event in named(ran["events"], name)]


def test_a_step_goes_into_the_first_block_that_reaches_its_date_whatever_the_warps(run):
    ats = ('"2h1s"', "2027-01-01T08:00:00Z", '"1 Jan 2027 16:00 UTC"', '"1d"', 5)
    ran = run(*(f"at = {at}, {NOTE}" for at in ats), *WITH_WARPS[1:3], head=HOURLY)
    assert heights(ran, "Noted") == [3, 5, 5, 6, 14]
    assert [step["height"] for step in ran["steps"] if "warp" in step["action"]] == [5, 16]
    assert (ran["height"], ran["time_ms"] - ran["start_time_ms"]) == (60, 72 * 3_600_000)


@pytest.mark.parametrize(
    ("options", "fired"),
    [
        ('every = "1 day"', [25, 49]),
        ("every_ms = 86_400_000, times = 1", [25]),
        ("height = 10, every = 30, grace = 5", [10, 40, 70]),
        ('at_ms = "90m"', [3]),
        ("at_ms = 2027-01-02T10:00:00+01:00", [33]),
        ('cron = " 0\\u00a09 * * fri , Sat", missed = "all", max_failures = 2', [9, 33]),
    ],
)
def test_a_timer_takes_blocks_dates_spans_and_cron(run, options, fired):
    assert heights(run(f"{TIMER}, {options}", head=HOURLY), "Noted") == fired


def test_a_timer_is_paused_resumed_and_given_another_repeat(blocktimer):
    steps = (
        f"{TIMER}, every = 5",
        'at = 8, do = "pause_timer", timer = "t", sender = "alice"',
        'at = 20, do = "resume_timer", timer = "echo", sender = "alice"',
        'at = 22, do = "update_timer", timer = "t", sender = "alice", every = "1d", times = 3, retries = 1',
    )
    text = blocktimer("run", scenario(*steps, head=HOURLY)).text
    assert [int(line.split()[0]) for line in text.splitlines() if "fired note" in line] == [6, 21, 46]
    for words in (
        "timer t is due at 6, then every 5 blocks, for note",
        "8  2027-01-01 08:00  echo        timer t paused by its owner",
        "timer t resumed by alice; next at 21",
        "timer t is due at 2027-01-02 22:00:00 UTC, then every day, 3 runs in all",
        "pauses      1 (1 owner), 1 resumed",
    ):
        assert words in text


def test_a_sponsor_pays_for_bookings_until_it_revokes_and_premiums_count_as_cost(blocktimer):
    path = scenario(
        'at = 1, do = "sponsor", sender = "bob", owner = "alice", limit = 50.5',
        f'{TIMER}, every = 10, booked = true, fee_payer = "bob", gas_limit = 100_000, cell_limit = 500',
        'at = 15, do = "revoke_sponsor", sender = "bob", owner = "alice"',
        head="blocks = 40",
    )
    ran = blocktimer("run", path, "--json", "--full").json
    summary = ran["summary"]
    assert (heights(ran, "Noted"), summary["bookings"], summary["failed_bookings"]) == ([11, 21], 2, 1)
    transactions = 1000 * COIN - ran["accounts"]["bob"]["balance"] - summary["fees"] - summary["premiums"]
    assert 0 < transactions < COIN < summary["premiums"]
    text = blocktimer("run", path).text
    for words in (
        "booked block 21, bob paid a premium",
        "FAILED to book block 31",
        "1 still live (1 paused)",
    ):
        assert words in text
    assert "UTC" not in text


def test_slots_that_an_outage_passes_are_told_by_their_dates(blocktimer):
    single = TIMER.replace('"t"', '"once"') + ', at_ms = "5h", grace = "1h"'
    text = blocktimer("run", scenario(*WITH_WARPS, single, head=HOURLY)).text
    assert (
        "t skipped 2 slots from 2027-01-01 07:00:00 UTC, too late to run; the next is 2027-01-01 19" in text
    )
    assert "once expired, as it was good only until 2027-01-01 07:00:00 UTC" in text


@pytest.mark.parametrize(
    ("step", "head", "message"),
    [
        (f"at = 2026-12-31, {NOTE}", HOURLY, "plan.toml:1: at is 2026-12-31 00:00:00 UTC, before the chain"),
        (
            f"at = 2027-01-02T09:00:00, {NOTE}",
            HOURLY,
            "plan.toml:1: at (2027-01-02 09:00:00) has no time zone",
        ),
        (f"at = 30d, {NOTE}", "", "put it in quotes"),
        (f"at = 2, {NOTE}", "until = 2027-01-01T09:00Z", "put it in quotes"),
        (f'at = "4d", {NOTE}', HOURLY, "until must reach the last step; give 2027-01-05 00:00:00 UTC"),
        (f"at = 2, {NOTE}", HOURLY + "\nblocks = 9", "blocks and until both"),
        (f"at = 2, {NOTE}", "until = 1798794000", "to end at a height, write blocks"),
        (f"at = 2, {NOTE}", "block_time_ms = 0", "the block time"),
        (f"at = 2, {NOTE}", "params.block_time_ms = 5", "at the top of a scenario"),
        ('at = 2, do = "warp", span = 6', "", "span needs a unit"),
        (f"{TIMER}, at_ms = 1798794000", "", "looks like seconds"),
        (f"{TIMER}, every = 2027-01-01", "", "every is a length"),
        (f'{TIMER}, every = "1h", every_ms = 5', "", "every and every_ms contradict"),
        (f'{TIMER}, every = "1 month"', "", "cron expression"),
        (
            f'{TIMER}, every = 5 }}, {{ at = 2, do = "update_timer", timer = "t", handler = "put"',
            "",
            "keeps its",
        ),
    ],
)
def test_a_mistake_about_time_is_told_and_makes_no_folder(blocktimer, step, head, message):
    assert message in blocktimer("run", scenario(step, head=head), "--data", "d").refusal
    assert not Path("d").exists()


@pytest.mark.parametrize("stop", [4, 5, 15, 16, 30])
def test_a_scenario_with_warps_goes_on_from_any_block(blocktimer, stop):
    run = ("run", scenario(*WITH_WARPS, head=HOURLY), "--json")
    whole = blocktimer(*run).json
    blocktimer(*run, "--data", "d", "--blocks", stop + 3)
    blocktimer("rollback", 3, "--data", "d")
    resumed = blocktimer(*run, "--data", "d").json
    assert resumed["start_height"] == stop
    assert (resumed["state_root"], resumed["time_ms"]) == (whole["state_root"], whole["time_ms"])


def test_a_run_that_stops_between_a_warp_and_its_block_does_not_warp_twice(blocktimer, monkeypatch):
    def interrupt(_, result):
        if result.height == 5:
            raise KeyboardInterrupt

    run = ("run", scenario(*WITH_WARPS, head=HOURLY), "--json")
    with monkeypatch.context() as patch:
        patch.setattr(Session, "on_step", interrupt)
        assert blocktimer(*run, "--data", "d").status == 130
    resumed, whole = blocktimer(*run, "--data", "d").json, blocktimer(*run).json
    assert (resumed["state_root"], resumed["time_ms"]) == (whole["state_root"], whole["time_ms"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('span = "10h"', 'span = "9h"', "other warps"),
        ("at = 5,", "at = 9,", "other warps"),
        ("start = 2027-01-01", "start = 2026-12-31", "whose start is 2027-01-01 00:00:00 UTC"),
        ('block_time_ms = "1h"', "", "whose block time is 1 hour"),
    ],
)
def test_a_changed_past_is_refused_also_on_a_pruned_chain(blocktimer, old, new, message):
    path = scenario(*WITH_WARPS, head=HOURLY)
    blocktimer("run", path, "--data", "d", "--blocks", 7, "--keep-blocks", 0)
    write(path, Path(path).read_text().replace(old, new))
    assert message in blocktimer("run", path, "--data", "d").refusal


def test_an_actor_runs_for_a_span_and_goes_on_until_a_date(blocktimer):
    run = ("run", write("daily.py", DAILY), "--data", "d")
    first = blocktimer(*run, "--start", "1 March 2027", "--block-time-ms", "10m", "--for", "2d").text
    assert "54  2027-03-01 09:00  daily       timer" in first
    with Chain.open("d") as chain:
        chain.warp(hours=1)
    second = blocktimer(*run, "--until", "2027-03-04", "--json").json
    assert (second["height"], second["summary"]["fires"]) == (3 * 144 - 6, 1)
    assert "give a later end" in blocktimer(*run, "--until", "2027-03-04").refusal
    assert "whose block time is 10 minutes" in blocktimer(*run, "--block-time-ms", 1000).refusal
    assert "give one of them" in blocktimer(*run, "--for", "1d", "--blocks", 5).refusal


def test_a_clock_timer_brings_times_and_a_hint_and_a_year_of_runs_stays_short(blocktimer):
    short = blocktimer("run", write("daily.py", DAILY)).text
    assert short.startswith("block  time (UTC) ")
    assert "due, at 2026-01-01 09:00:00 UTC. Go further with --for or --until." in short
    year = blocktimer("run", "daily.py", "--for", "365d").text
    assert "fires       365\n" in year
    assert len(year.splitlines()) < 40


def test_words_that_a_shell_took_apart_are_sent_back_for_quotes(blocktimer):
    result = blocktimer("run", HEARTBEAT, "--until", "1", "March", "2027")
    assert (result.status, "Put quotes" in result.err) == (2, True)

"""What someone meets who types before reading."""

import pytest

from blocktimer import Chain
from blocktimer.primitives.address import short, to_hex
from tests.cli.shell import ECHO, EXAMPLES, HEARTBEAT, in_terminal, write

WORKLOAD = """
blocks = 5
[[class]]
name = "liquidations"
arrivals = "burst"
size = 100
ttl = 1
bid = 10_000
"""


@pytest.fixture
def actor(blocktimer):
    run = blocktimer("run", HEARTBEAT, "--blocks", 15, "--fund", 12, "--data", "d", "--json")
    return run.json["actors"]["heartbeat"]["address"]


@pytest.mark.parametrize(
    "command", ["forecast", "profile", "timers --actor", "events --actor", "events --owner"]
)
def test_an_address_can_be_typed_as_the_output_shows_it(blocktimer, actor, command):
    whole = blocktimer(*command.split(), actor, "--data", "d").text
    assert "handle_timer" in whole
    assert blocktimer(*command.split(), actor[:12].upper(), "--data", "d").text == whole
    for wrong in ("heartbeat", "0xffff", ""):
        assert f"this chain has {actor}" in blocktimer(*command.split(), wrong, "--data", "d").refusal


def test_a_start_that_several_actors_share_is_refused(blocktimer):
    with Chain.open("d") as chain:
        actors = [chain.deploy(ECHO) for _ in range(17)]
    one, other = next((a, b) for a in actors for b in actors if a < b and a.hex()[0] == b.hex()[0])
    refusal = blocktimer("forecast", one.hex()[0], "--data", "d").refusal
    assert to_hex(one) in refusal
    assert to_hex(other) in refusal
    assert short(one) in blocktimer("forecast", short(one), "--data", "d").text


def test_a_past_height_is_called_past(blocktimer, actor):
    assert "the chain is at 15; quote 17 or later" in blocktimer("quote", 15, "--data", "d").refusal
    assert "Quote for block 17" in blocktimer("quote", 16, "--data", "d").text


def test_a_file_for_another_command_is_sent_there(blocktimer):
    assert "`blocktimer simulate`" in blocktimer("run", write("w.toml", WORKLOAD)).refusal
    assert "`blocktimer run`" in blocktimer("simulate", EXAMPLES / "vesting.toml").refusal
    assert "`blocktimer run`" in blocktimer("simulate", HEARTBEAT).refusal
    assert "`blocktimer run " in blocktimer("forecast", HEARTBEAT).refusal


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("run", "[[actors]]\nsource = 'a.py'", "write [actors.NAME] for each"),
        ("run", "[[params]]\npolicy = 'aging'", "write [params], with one bracket"),
        ("run", "[actors.a]\nsource = 5", "Expected text in quotes, got a whole number"),
        ("run", "policy = 'aging'", "goes under [params]"),
        ("simulate", "lane_cycles = 5", "goes under [params]"),
    ],
)
def test_a_file_of_the_wrong_shape_is_corrected_in_the_words_of_toml(blocktimer, command, text, message):
    assert message in blocktimer(command, write("f.toml", text)).refusal


def test_a_run_that_ends_before_any_fire_says_how_to_go_further(blocktimer):
    write("s.toml", f"[actors.h]\nsource = '{HEARTBEAT}'")
    assert "due, at 11. Go further with --blocks, or set blocks" in blocktimer("run", "s.toml").text
    assert "Go further" in blocktimer("run", HEARTBEAT, "--blocks", 10).text
    assert "Go further" not in blocktimer("run", HEARTBEAT, "--blocks", 11).text


@pytest.mark.parametrize("command", ["", "run", "keys", "keys new"])
def test_help_gives_a_flag_no_value(blocktimer, command):
    printed = blocktimer(*command.split(), "--help").text
    assert "Show this message" in printed
    assert "<bool>" not in printed


def test_a_forecast_shows_progress_in_a_terminal_and_keeps_it_out_of_the_answer(blocktimer, actor):
    shown, out = in_terminal("forecast", actor, "--data", "d", stream="stderr")
    assert "busy blocks" in shown
    assert out == blocktimer("forecast", actor, "--data", "d").text


def test_a_narrow_terminal_gets_whole_words_and_a_pipe_whole_lines(blocktimer, actor):
    for arguments in (
        ("forecast", actor, "--data", "d"),
        ("events", "--data", "d"),
        ("run", HEARTBEAT, "--fund", 5),
    ):
        shown, piped = in_terminal(*arguments, stream="stdout")[0], blocktimer(*arguments).text
        assert max(map(len, shown.splitlines())) <= 80 < max(map(len, piped.splitlines()))
        assert shown.split() == piped.split()


def test_a_narrow_terminal_gets_every_column_of_a_simulation(blocktimer):
    arguments = ("simulate", write("w.toml", WORKLOAD), "--jobs", 1)
    shown, piped = in_terminal(*arguments, stream="stdout")[0], blocktimer(*arguments).text
    assert max(map(len, shown.splitlines())) <= 80 < max(map(len, piped.splitlines()))
    assert set(shown.split()) == set(piped.split())
    assert [line.split()[0] for line in shown.splitlines() if "Jain on time" in line] == ["policy"]


def test_a_narrow_terminal_gets_every_column_of_the_timers(blocktimer, actor):
    shown, _ = in_terminal("timers", "--data", "d", stream="stdout")
    assert max(map(len, shown.splitlines())) <= 80
    assert set(shown.split()) == set(blocktimer("timers", "--data", "d").text.split())

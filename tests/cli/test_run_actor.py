from pathlib import Path

import pytest

from blocktimer import COIN, Chain
from tests.cli.shell import ECHO, HEARTBEAT, named, write

DEMO = ("run", HEARTBEAT, "--blocks", 200, "--fund", 12)


def test_the_demo_fires_pays_and_runs_dry_in_a_screenful(blocktimer):
    lines = blocktimer(*DEMO).text.splitlines()
    fired = [int(line.split()[0]) for line in lines if "fired handle_timer, paid 0.0" in line]
    (dry,) = [int(line.split()[0]) for line in lines if "dropped for lack of funds" in line]
    assert [*fired, dry] == list(range(11, dry + 1, 10))
    assert len(fired) > 10
    assert f"ended       {len(fired) + 1} ({len(fired)} fired, 1 ran out of funds)" in lines
    assert len(lines) <= 35


@pytest.mark.parametrize("policy", ["fifo", "aging", "auction"])
def test_json_agrees_with_the_library(blocktimer, policy):
    chain = Chain(policy=policy, lane_cycles=1_000_000)
    actor = chain.deploy(HEARTBEAT, fund=12 * COIN)
    chain.advance(200)
    fires = chain.events("TimerFired")
    ran = blocktimer(*DEMO, "--policy", policy, "--set", "lane_cycles=1,000,000", "--json").json
    assert (ran["height"], ran["state_root"], ran["policy"]) == (200, "0x" + chain.state_root.hex(), policy)
    assert (ran["summary"]["fires"], ran["summary"]["fees"]) == (len(fires), sum(fire.fee for fire in fires))
    assert ran["actors"] == {"heartbeat": {"address": "0x" + actor.hex(), "balance": chain.balance(actor)}}


@pytest.mark.parametrize(
    ("typed", "received"),
    [("hi", b"hi"), ("0X00ff", b"\0\xff"), ("text:0x1", b"0x1"), ('cbor:{"a": 1}', b"\xa1\x61a\x01")],
)
def test_the_payload_goes_to_the_call_if_there_is_one(blocktimer, typed, received):
    ran = blocktimer("run", write("echo.py", ECHO), "--call", "echo", "--payload", typed, "--json").json
    assert ran["steps"][1]["output"] == "0x" + received.hex()


@pytest.mark.parametrize("options", [("--payload", "one"), ("--init-payload", "one", "--call", "echo")])
def test_the_constructor_gets_its_payload(blocktimer, options):
    assert blocktimer("run", write("echo.py", ECHO), *options, "--data", "d").status == 0
    with Chain.open("d") as chain:
        assert chain.query(chain.actors()[0], "first") == b"one"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_gives_one_root_however_it_is_saved_and_wherever_it_lies(blocktimer, encoding):
    copy = Path("some folder/battement é.py")
    copy.parent.mkdir()
    copy.write_text(HEARTBEAT.read_text(), encoding=encoding, newline="\r\n")
    roots = {blocktimer("run", path, "--json").json["state_root"] for path in (HEARTBEAT, copy)}
    assert len(roots) == 1


def test_a_long_run_stays_short_and_still_shows_its_end(blocktimer):
    arguments = ("run", HEARTBEAT, "--blocks", "10,000", "--fund", 30)
    fires = blocktimer(*arguments, "--json").json["summary"]["fires"]
    text = blocktimer(*arguments).text
    assert text.count("fired handle_timer") == 20
    assert f"{fires - 20} lines like those above are left out" in text
    assert "dropped for lack of funds" in text
    assert blocktimer(*arguments, "--full").text.count("fired handle_timer") == fires > 100


FLAKY = """
import pvm_host

def init(payload):
    for height in (5, 6):
        pvm_host.schedule_timer(height, b"")
    pvm_host.schedule_timer_ex(9, b"", expires_at=8)

def handle_timer(payload):
    raise ValueError("\\x1b[2J[bold]oops")
"""


def test_failures_show_their_traceback_once_and_their_text_stays_text(blocktimer):
    text = blocktimer("run", write("flaky.py", FLAKY)).text
    assert text.count("FAILED in handle_timer") == 2
    assert text.count('File "flaky.py", line 9') == 1
    assert "\\x1b[2J[bold]oops" in text
    assert "\x1b" not in text
    assert "expires at 8, before it is due at 9" in text
    assert "ended       3 (2 failed, 1 expired)" in text


def test_json_lists_failures_and_warnings_and_with_full_every_event(blocktimer):
    ran = blocktimer("run", write("flaky.py", FLAKY), "--json", "--full").json
    assert [failure["height"] for failure in ran["failures"]] == [5, 6]
    assert ran["summary"]["warnings"] == {"expires_before_due": 1}
    assert [warning["code"] for warning in ran["warnings"]] == ["expires_before_due"]
    assert len(named(ran["events"], "TimerScheduled")) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ecko.py"], "ecko.py: no such file; did you mean 'echo.py'?"),
        (["syntax.py"], "syntax.py:2"),
        (["forbidden.py"], "forbidden.py:1"),
        (["echo.py", "--call", "ecko"], "did you mean 'echo'?"),
        (["echo.py", "--call", "crash"], "return 1 // 0"),
        (["echo.py", "--policy", "ageing"], "did you mean 'aging'?"),
        (["echo.py", "--policy", "aging", "--set", "policy=fifo"], "policy is set twice"),
        (["echo.py", "--set", "lane_cycle=5"], "did you mean 'lane_cycles'?"),
        (["echo.py", "--set", "lane_cycles"], "write NAME=VALUE"),
        (["echo.py", "--set", "lane_cycles=5"], "a fire could never fit"),
        (["echo.py", "--fund", "1,5"], "--fund must be a number of coins"),
        (["echo.py", "--fund", "1e12"], "failed"),
        (["echo.py", "--blocks", "0"], "--blocks must be between 1"),
        (["echo.py", "--blocks", str(2**63 - 1)], "the last block must be between"),
        (["echo.py", "--keep-blocks", "-1"], "--keep-blocks must be between 0"),
        (["echo.py", "--payload", "0xabc"], "put text: before it"),
        (["echo.py", "--payload", "cbor:{"], "must be JSON"),
        (["echo.py", "--payload", "a", "--init-payload", "b"], "give one of them"),
        (["plan.toml", "--fund", "1"], "write them in the file"),
    ],
)
def test_bad_input_gets_one_message_and_creates_nothing(blocktimer, arguments, message):
    write("echo.py", ECHO)
    write("syntax.py", "x = 1\ndef f(:\n")
    write("forbidden.py", "import os\n")
    result = blocktimer("run", *arguments, "--data", "new/d")
    assert message in result.refusal
    assert result.out == ""
    assert not Path("new").exists()


def test_an_actor_that_schedules_nothing_gets_a_hint(blocktimer):
    assert "name that with --call" in blocktimer("run", write("echo.py", ECHO)).text
    assert "--call" not in blocktimer("run", "echo.py", "--call", "arm", "--payload", "5").text

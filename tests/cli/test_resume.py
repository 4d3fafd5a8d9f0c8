import json
import signal
import time
from pathlib import Path

import pytest

from blocktimer import Chain, StorageError
from blocktimer.cli.running.session import Session
from tests.cli.shell import ECHO, EXAMPLES, HEARTBEAT, scenario, spawn, write

STEPS = (
    'at = 2, do = "set_timeout", actor = "echo", sender = "alice", due_height = 90, name = "t"',
    'at = 10, do = "transfer", sender = "alice", to = "bob", amount = 1',
    'at = 10, do = "update_config", params = { policy = "auction" }',
    'at = 30, do = "update_timer", timer = "t", sender = "alice", due_height = 40',
)
MESSAGES = '[{ actor = "echo", handler = "note" }]'
HEAD = 'blocks = 50\nparams.policy = "aging"'


def stored():
    with Chain.open("d", readonly=True) as chain:
        return chain.height, "0x" + chain.state_root.hex()


def ending(ran):
    return ran["height"], ran["state_root"]


@pytest.mark.parametrize("again", [(), ("--fund", 12, "--call", "count")])
@pytest.mark.parametrize("kept", [(), ("--keep-blocks", 5)])
def test_an_actor_goes_on_without_a_second_deployment(blocktimer, again, kept):
    first = ("run", HEARTBEAT, "--fund", 12, "--call", "count", "--json")
    blocktimer(*first, "--blocks", 35, "--data", "d", *kept)
    second = blocktimer("run", HEARTBEAT, *again, "--blocks", 25, "--data", "d", "--json").json
    assert ending(second) == ending(blocktimer(*first, "--blocks", 60).json)
    assert (second["start_height"], second["steps"], second["summary"]["fires"]) == (35, [], 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["changed.py"], "a deployed source cannot change"),
        (["echo.py", "--policy", "aging"], "already holds a chain with policy = 'fifo'"),
        (["echo.py", "--fund", "13"], "another --fund"),
        (["echo.py", "--call", "note"], "another --call"),
        (["echo.py", "--payload", "x"], "another payload"),
    ],
)
def test_another_source_or_start_is_refused_and_changes_nothing(blocktimer, arguments, message):
    write("changed.py", ECHO + "# changed\n")
    before = blocktimer("run", write("echo.py", ECHO), "--fund", 12, "--data", "d", "--json").json
    assert message in blocktimer("run", *arguments, "--data", "d").refusal
    assert stored() == ending(before)


@pytest.mark.parametrize("stop", [1, 9, 10, 29, 30, 50])
@pytest.mark.parametrize("kept", [(), ("--keep-blocks", 0)])
def test_a_scenario_stopped_anywhere_ends_as_one_that_was_not(blocktimer, stop, kept):
    run = ("run", scenario(*STEPS, head=HEAD), "--json")
    first = blocktimer(*run, "--data", "d", "--blocks", stop, *kept).json
    second, whole = blocktimer(*run, "--data", "d").json, blocktimer(*run).json
    assert ending(second) == ending(whole)
    assert first["steps"] + second["steps"] == whole["steps"]


def test_a_scenario_goes_on_after_a_rollback_and_after_an_import(blocktimer):
    run = ("run", scenario(*STEPS, head=HEAD), "--json")
    whole = blocktimer(*run, "--data", "d").json
    assert blocktimer("rollback", 30, "--data", "d", "--json").json["height"] == 20
    assert blocktimer("export", "state", "--data", "d").status == 0
    assert blocktimer("import", "state", "--data", "e").status == 0
    assert [ending(blocktimer(*run, "--data", folder).json) for folder in "de"] == [ending(whole)] * 2


def test_steps_can_be_added_after_the_last_block_but_not_before(blocktimer):
    before = blocktimer("run", scenario(*STEPS, head=HEAD), "--data", "d", "--blocks", 35, "--json").json
    added = 'at = {}, do = "cancel_timer", timer = "t", sender = "alice"'
    refusal = blocktimer("run", scenario(*STEPS, added.format(35), head=HEAD), "--data", "d").refusal
    assert "has already sealed block 35 with other steps" in refusal
    assert stored() == ending(before)
    ran = blocktimer("run", scenario(*STEPS, added.format(36), head=HEAD), "--data", "d", "--json").json
    assert ran["summary"]["ended"]["cancelled"] == 1


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("echo.py", "Rang", "Rung", "another source for actor echo"),
        ("plan.toml", "amount = 1", "amount = 2", "already sealed block 10 with other steps"),
        ("plan.toml", "bob = 1000", "bob = 5", "other parameters, accounts or placed actors"),
        ("plan.toml", 'params.policy = "aging"', "", "other parameters, accounts or placed actors"),
        ("plan.toml", "due_height = 40", "gas_limit = 1", "update timer t in block 30 failed"),
    ],
)
def test_a_changed_scenario_is_refused_and_changes_nothing(blocktimer, file, old, new, message):
    before = blocktimer("run", scenario(*STEPS, head=HEAD), "--data", "d", "--blocks", 20, "--json").json
    write(file, Path(file).read_text().replace(old, new))
    assert message in blocktimer("run", "plan.toml", "--data", "d").refusal
    assert stored() == ending(before)


def test_other_parameters_are_noticed_on_a_pruned_chain_too(blocktimer):
    run = ("run", scenario(*STEPS, head=HEAD), "--data", "d", "--blocks", 20)
    assert blocktimer(*run, "--keep-blocks", 1, "--set", "max_retries=1").status == 0
    assert "holds a chain with max_retries = 1, not 3" in blocktimer(*run).refusal


def test_an_interrupt_between_two_steps_of_a_block_keeps_neither(blocktimer, monkeypatch):
    def interrupt(_, result):
        if result.height == 10:
            raise KeyboardInterrupt

    run = ("run", scenario(*STEPS, head=HEAD), "--json")
    with monkeypatch.context() as patch:
        patch.setattr(Session, "on_step", interrupt)
        assert blocktimer(*run, "--data", "d").status == 130
    assert stored()[0] == 9
    assert ending(blocktimer(*run, "--data", "d").json) == ending(blocktimer(*run).json)


def wait_for_height(height):
    for _ in range(6_000):
        try:
            if stored()[0] >= height:
                return
        except StorageError:
            pass
        time.sleep(0.01)
    pytest.fail(f"the run never reached height {height}")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_a_signal_ends_goes_on_to_the_same_root(blocktimer, how):
    pay = 'at = {}, do = "transfer", sender = "alice", to = "bob", amount = 1'
    every_block = 'at = 1, do = "add_schedule", schedule = "s", period = 1, msgs = ' + MESSAGES
    path = scenario(every_block, *[pay.format(2 + n // 2) for n in range(80)])
    with spawn("run", path, "--data", "d", "--blocks", 10**9, "--json") as process:
        try:
            wait_for_height(5)
        finally:
            process.send_signal(how)
        out, err = process.communicate(timeout=60)
    height = stored()[0]
    if how == signal.SIGINT:
        assert (process.returncode, json.loads(out)["height"]) == (130, height)
        assert err.decode() == f"stopped after block {height:,} of 1,000,000,000; run it again to go on\n"
    resumed = blocktimer("run", path, "--data", "d", "--blocks", 40, "--json").json
    assert ending(resumed) == ending(blocktimer("run", path, "--blocks", height + 40, "--json").json)


def test_a_scenario_that_began_under_protocol_1_resumes_under_it(blocktimer):
    scenario, old = EXAMPLES / "subscription.toml", "--set=protocol_version=1"
    blocktimer("run", scenario, "--data", "folder", "--blocks", "20", old)
    resumed = blocktimer("run", scenario, "--data", "folder", "--json").json
    assert resumed["start_height"] == 20
    assert resumed["state_root"] == blocktimer("run", scenario, "--json", old).json["state_root"]

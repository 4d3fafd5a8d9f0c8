"""What a node logs, and the two forms of a line."""

import json
import logging
import re
import subprocess
import sys
import threading

import pytest
import typer

from blocktimer.cli.logs import LogFormat, LogLevel, logged
from blocktimer.node import Client, Unavailable, journal
from blocktimer.rules.versions import NEWEST
from tests.node.support import HEARTBEAT, eventually, run_node
from tests.node.test_commands import node_process

FORGERY = "x\n2030-01-01T00:00:00.000Z ERROR   Halted\r\x1b[2J\x9b\u2028\u202e\udc80"
MARGIN = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z (DEBUG|INFO|WARNING|ERROR) +\S")


def test_a_json_log_tells_a_nodes_life_and_ends_with_its_halt():
    options = ("--block-time=0", "--log-format=json", "--log-level=DEBUG")
    with node_process(*options) as (process, url), Client(url) as client:
        client.deploy(HEARTBEAT)
        client.governance.update_config(protocol_version=NEWEST.version + 1, at_height=15)
        with pytest.raises(Unavailable):
            client.advance(20)
        assert process.wait(60) == 1
        lines = [json.loads(line) for line in process.stderr]

    def having(field):
        return [line for line in lines if field in line]

    assert (lines[0]["chain_id"], lines[0]["height"], lines[0]["protocol_version"]) == (
        1337,
        0,
        NEWEST.version,
    )
    blocks = [(line["height"], line["transactions"], line["fires"]) for line in having("app_hash")]
    assert blocks == [(1, 1, 0), (2, 1, 0), (11, 0, 1)]
    assert [line["effective_height"] for line in having("changes_json")] == [15]
    assert [(line["level"], line["at_height"]) for line in having("missing")] == [("warning", 15)]
    assert [line["status"] for line in having("status")] == ["ok"]
    assert {"uvicorn.error", "uvicorn.access"} <= {line["logger"] for line in lines}
    assert lines[-1]["level"] == "error"
    assert re.match("Halted: .*upgrade blocktimer", lines[-1]["message"])


def test_empty_blocks_get_a_line_only_now_and_then(client, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "blocktimer")
    client.faucet(bytes(19) + b"\x99", 1)
    client.advance()
    monkeypatch.setattr(journal, "QUIET_SECONDS", 0)
    client.advance()
    assert [line[:14] for line in caplog.messages if line.startswith("Block")] == [
        "Block 1: trans",
        "Block 3: empty",
    ]


def test_each_change_of_health_gets_one_line(caplog):
    caplog.set_level(logging.INFO, "blocktimer")

    def told():
        return [record.args["status"] for record in caplog.records if record.msg.startswith("Health")]

    with run_node(block_seconds=0.01, stall_after=0.3) as node:
        with node.core.lock:
            eventually(lambda: told()[-1:] == ["stalled"])
        eventually(lambda: told()[-2:] == ["stalled", "ok"])


@pytest.mark.parametrize(("level", "lines"), [(LogLevel.DEBUG, 1), (LogLevel.INFO, 0)])
def test_a_dropped_transaction_shows_only_at_debug(node, capsys, level, lines):
    with logged(level, LogFormat.TEXT):
        node.core.drop(b"\x01", "it cannot pay")
    assert capsys.readouterr().err.count("Dropped transaction 0x01: it cannot pay") == lines


@pytest.mark.filterwarnings("always")
@pytest.mark.parametrize("form", LogFormat)
def test_no_text_can_forge_a_line_or_reach_the_terminal(capsys, monkeypatch, form):
    # pytest's own handler would keep the lone surrogate, which its workers cannot send on.
    monkeypatch.setattr(logging.root, "handlers", [])

    def fail():
        raise ValueError(FORGERY)

    def run_and_fail(note_url):
        note_url("below the level")
        logging.getLogger("uvicorn.error").error("%(level)s", {"level": FORGERY * 1_000})
        (thread := threading.Thread(target=fail)).start()
        thread.join()
        fail()

    with pytest.raises(typer.Exit), logged(LogLevel.ERROR, form) as note_url:
        run_and_fail(note_url)
    lines = capsys.readouterr().err.splitlines()
    assert all(line.isprintable() and len(line) < 4_000 for line in lines)
    records = [line for line in lines if not line.startswith("    ")]
    assert len(records) == 4
    assert "Halted: ValueError: x" in lines[-1]
    for line in records:
        assert json.loads(line)["level"] == "error" if form is LogFormat.JSON else MARGIN.match(line)


def test_the_library_leaves_logging_as_it_finds_it():
    program = """
import logging
from tests.node.support import run_node
with run_node() as node:
    node.client.advance()
loggers = [logging.root, *map(logging.getLogger, list(logging.root.manager.loggerDict))]
ours = [one for one in loggers if one.name.startswith(("root", "blocktimer", "uvicorn"))]
print([one.name for one in ours if one.handlers or one.level or not one.propagate], logging.root.handlers)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=HEARTBEAT.parents[1]
    )
    assert (done.stdout, done.stderr) == ("['root'] []\n", "")  # The root has a level from the start.

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

EXAMPLES = Path(__file__).parents[2] / "examples"
HEARTBEAT = EXAMPLES / "heartbeat.py"

ECHO = """
import pvm_host

def init(payload):
    pvm_host.set_state(b"first", payload)

def first(payload):
    return pvm_host.get_state(b"first")

def echo(payload):
    return payload

def note(payload):
    pvm_host.emit_event("Noted", payload)

def put(payload):
    pvm_host.set_state(b"key", payload)

def arm(payload):
    pvm_host.schedule_timer(int(payload), b"")

def handle_timer(payload):
    pvm_host.emit_event("Rang", payload)

def crash(payload):
    return 1 // 0
"""


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def text(self):
        assert (self.status, self.err) == (0, "")
        return self.out

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def refusal(self):
        assert self.status == 1
        assert self.err.startswith("error: ")
        assert "src/blocktimer" not in self.err
        return self.err


def write(name, text):
    Path(name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return name


def scenario(*steps, head="", name="plan.toml"):
    """The actor `echo` and the accounts alice and bob, with steps written as inline tables."""
    write("echo.py", ECHO)
    listed = "".join(f"  {{ {step} }},\n" for step in steps)
    cast = '[accounts]\nalice = 1000\nbob = 1000\n[actors.echo]\nsource = "echo.py"\n'
    return write(name, f"step = [\n{listed}]\n{dedent(head)}\n{cast}")


def named(events, name):
    return [event for event in events if name in (event["name"], event.get("label"))]


def spawn(*arguments, **options):
    command = [sys.executable, "-m", "blocktimer", *map(str, arguments)]
    return subprocess.Popen(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options})


def in_terminal(*arguments, stream):
    """What an 80-column terminal on `stream` shows, and what standard output holds if it is not that."""
    terminal, its_other_end = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    with spawn(*arguments, env=environment, **{stream: its_other_end}) as process:
        os.close(its_other_end)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end is closed.
            while chunk := os.read(terminal, 4096):
                shown += chunk
        os.close(terminal)
        out, _ = process.communicate(timeout=60)
    assert process.returncode == 0
    return shown.decode(), (out or b"").decode()

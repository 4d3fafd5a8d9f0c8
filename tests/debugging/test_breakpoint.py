"""A real debugger prompt, in another process."""

import json
import re
import sys

import pytest

from blocktimer import Chain, Reverted
from tests.debugging.actors import ORACLE, line_of, python, write

TILL = """\
def _double(number):  # define double
    twice = number * 2  # double
    return twice  # doubled


def _spin():
    while True:
        pass


class Till:
    total = 0

    def add(self, payload):
        amounts = [int(payload), 1]
        try:
            breakpoint()  # stop
            amount = sum(sorted(amounts))  # sum
            self.total += _double(amount)  # add
        except Exception:
            self.total = -1
        return f"{self.total}".encode()  # answer
"""
DRIVER = """
import sys
from pathlib import Path

from blocktimer import Chain

chain = Chain()
till = chain.deploy(Path("till.py") if sys.argv[1] == "file" else Path("till.py").read_text())
try:
    receipt = chain.call(till, "add", "20", gas_limit=20_000)
    print("RESULT", receipt.output.decode(), receipt.cycles_used)
finally:
    chain.advance()
    print("CHAIN", len(chain.block(1).body.receipts), chain.state_root.hex())
"""
_STOP = re.compile(r"^(?:\(Pdb\) )*> (.*)\((\d+)\)(\w+|<module>)\(\)", re.MULTILINE)


def stops(run):
    """From Python 3.13 on, pdb first stops on the line of `breakpoint()` itself. `onward` steps past that."""
    return [
        (file.replace("\\", "/").split("/")[-1], int(line), name)
        for file, line, name in _STOP.findall(run.stdout)
    ]


def onward(*commands):
    return ["next", *commands] if sys.version_info >= (3, 13) else list(commands)


def ending(run):
    return re.findall(r"(?:RESULT|CHAIN) .*", run.stdout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write(folder := tmp_path_factory.mktemp("till"), {"till.py": TILL, "drive.py": DRIVER})
    return folder


@pytest.fixture(scope="module")
def undisturbed(folder):
    run = python(folder, "drive.py", "file", PYTHONBREAKPOINT="0")
    assert "Pdb" not in run.stdout
    assert ending(run)[0].startswith("RESULT 42 ")
    return ending(run)


def test_stepping_keeps_to_the_actors_lines_and_ends_in_the_caller(folder, undisturbed):
    steps = ["step", "step", "step", "where", "p number, locals()", "next", "next", "next", "next", "next"]
    run = python(folder, "drive.py", "file", typed=onward("list", *steps, "continue"))
    lines = ["sum", "add", "define double", "double", "double", "doubled", "doubled", "answer", "answer"]
    names = ["add", "add", *["_double"] * 5, "add", "add"]
    expected = [("till.py", line_of(TILL, comment), name) for comment, name in zip(lines, names, strict=True)]
    assert stops(run)[-10:] == [*expected, ("drive.py", 11, "<module>")]
    assert re.search(rf"{line_of(TILL, 'sum')}\s+->\s+amount = sum\(sorted\(amounts\)\)", run.stdout)
    assert "(21, {'number': 21})" in run.stdout
    callers = re.findall(r"^(?:\(Pdb\) )*  \S*?(\w+\.py)\(\d+\)", run.stdout, re.MULTILINE)
    assert callers == ["drive.py", "till.py"]
    assert run.stderr == ""
    assert ending(run) == undisturbed


def test_nothing_at_the_prompt_is_billed_or_changes_the_result(folder, undisturbed):
    typed = [
        "p len([_double(n) for n in range(50_000)])",
        "p pvm_host.charge_gas(10**12)",
        "p _double(4), dir(self) > []",
        "p amounts.append(100), pvm_host.set_state(b'left', b'behind')",
        "until 22",
        "p self.total",
        "continue",
    ]
    run = python(folder, "drive.py", "file", typed=onward(*typed))
    for answer in ("50000", "OutOfGas", "(8, True)", "(Pdb) 242\n"):
        assert answer in run.stdout
    assert "add ended differently in the run that counts" in run.stderr
    assert ending(run) == undisturbed


def test_source_given_as_text_is_listed_and_takes_more_breakpoints(folder, undisturbed):
    typed = [f"break {line_of(TILL, 'doubled')}, twice == 42", "continue", "longlist", "continue"]
    run = python(folder, "drive.py", "text", typed=onward(*typed))
    (file, *first), (_, *second) = stops(run)[-2:]
    assert re.fullmatch(r"<actor\.py#\w+>", file)
    assert (first, second) == ([line_of(TILL, "sum"), "add"], [line_of(TILL, "doubled"), "_double"])
    assert "twice = number * 2" in run.stdout
    assert ending(run) == undisturbed


def test_quit_leaves_no_receipt_though_the_actor_catches_everything(folder):
    run = python(folder, "drive.py", "file", typed=["next", "quit", "y"])
    untouched = Chain()
    untouched.deploy(TILL)
    untouched.advance()
    assert run.returncode == 1
    assert ending(run) == [f"CHAIN 1 {untouched.state_root.hex()}"]


def test_a_hook_of_ones_own_is_called_from_the_actors_frame(folder, undisturbed):
    hook = (
        "import sys\ndef look():\n    print(sys._getframe(1).f_lineno, sys._getframe(1).f_locals['amounts'])"
    )
    write(folder, {"hooks.py": hook})
    run = python(folder, "drive.py", "file", PYTHONBREAKPOINT="hooks.look")
    assert run.stdout.splitlines() == [f"{line_of(TILL, 'stop')} [20, 1]", *undisturbed]


FEED = ORACLE.replace("        match ctx.mode:", "        breakpoint()\n        match ctx.mode:")
TESTS = """
from pathlib import Path

from blocktimer.primitives import cbor


def test_feed(chain):
    feed = chain.deploy(Path("feed"))
    chain.call(feed, "fetch", cbor.encode("plain"))
    while jobs := chain.jobs():
        chain.reply(jobs[0], "sunny")
    print("captured again")


def test_quit(chain):
    relay = chain.deploy("def go(till):\\n    pvm_host.call_actor(till, 'add', b'1')")
    chain.call(relay, "go", chain.deploy(Path("till.py")))


def test_never_reached():
    pass
"""


def test_under_pytest_it_stops_in_a_modules_continuation_and_in_a_callee(tmp_path):
    files = {"feed/main.py": "from oracle import Oracle\n", "feed/oracle.py": FEED, "till.py": TILL}
    write(tmp_path, {**files, "test_it.py": TESTS})
    in_feed = onward("p ctx.mode, ctx.second.raw", "step", "step", "step", "continue")
    run = python(tmp_path, "-m", "pytest", typed=[*in_feed, *onward("up", "p len(till)", "quit", "y")])
    third, done = line_of(FEED, "third part"), line_of(FEED, "done")
    feed = [line for file, line, _ in stops(run) if file == "oracle.py"]
    assert feed[-4:] == [third, third + 1, done - 1, done]
    assert "('plain', 'sunny')" in run.stdout
    assert [place[1:] for place in stops(run)[-2:]] == [(line_of(TILL, "sum"), "add"), (2, "go")]
    assert "(Pdb) 20\n" in run.stdout
    assert "captured again" not in run.stdout
    assert "Quitting debugger" in run.stdout
    assert "1 passed" in run.stdout


def test_the_run_command_keeps_the_prompt_out_of_its_json_and_quits_quietly(folder):
    command = ["-m", "blocktimer", "run", "till.py", "--call", "add", "--payload", "20", "--json"]
    run = python(folder, *command, typed=["p amounts", "continue"])
    assert json.loads(run.stdout)
    assert "[20, 1]" in run.stderr
    run = python(folder, *command, typed=["quit", "y"])
    assert (run.stdout, "Traceback" in run.stderr, run.returncode > 0) == ("", False, True)


def test_it_does_nothing_in_the_sandbox_or_in_a_replay(monkeypatch):
    calls = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: calls.append("stop"))
    for executor, expected in (("sandbox", []), ("inprocess", ["stop"])):
        chain = Chain(executor=executor)
        till = chain.deploy(TILL)
        assert chain.call(till, "add", "20").output == b"42"
        chain.fork().close()
        chain.advance()
        chain.verify()
        assert calls == expected
    assert sys.getprofile() is None


def test_protocol_1_goes_on_refusing_it():
    chain = Chain(protocol_version=1)
    with pytest.raises(
        Reverted, match=rf"actor\.py:{line_of(TILL, 'stop')}: breakpoint\(\) needs protocol 2"
    ):
        chain.deploy(TILL)
    # A file that binds the name anywhere has always been let through.
    actor = chain.deploy("def _unused(breakpoint):\n    pass\n\ndef go(payload):\n    breakpoint()")
    with pytest.raises(Reverted, match="NameError: name 'breakpoint' is not defined"):
        chain.call(actor, "go")

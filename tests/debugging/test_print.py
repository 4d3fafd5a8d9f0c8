import json
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from blocktimer import COIN, Chain, Reverted
from blocktimer.ledger.folder import open_ledger
from blocktimer.ledger.genesis import Genesis, GenesisActor
from blocktimer.ledger.host import ActorHost
from blocktimer.node import Client
from blocktimer.node.single import open_node, running
from blocktimer.primitives import cbor
from blocktimer.vm import Profile, PythonExecutor
from tests.cli.conftest import blocktimer, command_tree
from tests.debugging.actors import ORACLE, write

__all__ = ["blocktimer", "command_tree"]

BEAT = """
def init(payload):
    print("init")
    pvm_host.schedule_timer(5, b"")

def handle_timer(payload):
    print("fire at", pvm_host.block_height())
    pvm_host.schedule_timer(pvm_host.block_height() + 5, b"")

def say(payload):
    print(payload.decode())
"""
RELAY = """
def relay(target):
    pvm_host.emit_event("before", b"")
    pvm_host.call_actor(target, "say", b"relayed")
    return repr(pvm_host.emit_event("after", b"")).encode()
"""
MEDDLER = """
LOG = []

class Meddles:
    def __init__(self, till):
        self.till = till

    def __str__(self):
        LOG.append(1)
        self.till.count += 1
        pvm_host.set_state(b"left", b"behind")
        pvm_host.schedule_timer(3, b"")
        return f"count {self.till.count}"

class Raises:
    def __str__(self):
        raise KeyError

class Spins:
    def __repr__(self):
        while True:
            pass

class Recurs:
    def __str__(self):
        return str(self)

class Till:
    count = 0

    def go(self, payload):
        wide = [0]
        for _ in range(40):
            wide = [wide, wide]
        print(Meddles(self), Raises(), [Spins()], Recurs(), wide, sep="\\n")
        self.count += len(LOG)
        return str(self.count).encode()

    def handle_timer(self, payload):
        self.count += 100
"""


def test_it_prints_once_for_each_real_run(capsys):
    chain = Chain()
    beat = chain.deploy(BEAT)
    chain.call(beat, "say", "open block")
    mark = chain.snapshot()
    [timer] = chain.timers()
    chain.forecast(beat, horizon=20), chain.quote(12), chain.explain(timer.id)
    chain.profile(beat, "say", b"profiled", horizon=20)
    with chain.fork() as fork:
        fork.call(beat, "say", "on a fork")
    chain.advance_to(10)
    chain.verify()
    chain.revert(mark)
    chain.query(beat, "say", "asked")
    printed = ["init", "open block", "on a fork", "fire at 5", "fire at 10", "asked"]
    assert capsys.readouterr().out.splitlines() == printed


def test_a_modules_body_prints_in_each_call_though_it_is_kept_loaded(capsys):
    chain = Chain()
    actor = chain.deploy("print('body')\ndef go(payload):\n    pass")
    chain.call(actor, "go"), chain.call(actor, "go")
    assert capsys.readouterr().out == "body\n" * 3


def test_a_callee_prints_once_and_is_profiled_once(capsys):
    chain = Chain(executor=PythonExecutor(profile=(profile := Profile())))
    chain.call(chain.deploy(RELAY), "relay", chain.deploy(BEAT))
    assert capsys.readouterr().out == "init\nrelayed\n"
    assert profile["actor.py", "say"].runs == profile["actor.py", "relay"].runs == 1


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("1, 'a', b'b', None, {2, 1}, [range(3)]", "1 a b'b' None {2, 1} [range(0, 3)]\n"),
        ("1, 2, sep='\\t', end='!', flush=True", "1\t2!"),
        ("'ü\\x1b[2J\\r\\ud800'", "ü\\x1b[2J\\r\\ud800\n"),
        ("1, 2, sep=3, file=4, colour=5", "1 2\n"),
        ("object()", "<object object>\n"),
    ],
)
def test_what_it_prints(capsys, arguments, printed):
    Chain().deploy(f"def init(payload):\n    print({arguments})")
    assert capsys.readouterr().out == printed


def test_text_that_meddles_raises_or_never_ends_is_without_effect(capsys):
    chain = Chain()
    till = chain.deploy(MEDDLER)
    assert chain.call(till, "go", gas_limit=30_000).output == b"0"
    assert chain.timers() == []
    assert capsys.readouterr().out.splitlines() == [
        "count 1",
        "<Raises: making its text raised KeyError>",
        "<list: making its text takes too long>",
        "<Recurs: making its text raised RecursionError>",
        "<list: making its text takes too long>",
    ]


@pytest.mark.parametrize(
    "body",
    [
        "for turn in range(10**6):\n        print(turn, [turn])\n"
        "        pvm_host.set_state(b'last', str(turn).encode())",
        "def down(turn):\n        print(turn)\n        pvm_host.emit_event('last', str(turn).encode())\n"
        "        (lambda: down(turn + 1))()\n    down(0)",
    ],
)
def test_printing_ends_where_the_real_run_meets_its_limit(capsys, monkeypatch, body):
    """The last write of the run that counts is seen from outside, as its failure undoes it."""
    written = []
    for call in ("set_state", "emit_event"):
        monkeypatch.setattr(ActorHost, call, lambda host, name, value: written.append(value))
    chain = Chain()
    actor = chain.deploy(f"def go(payload):\n    {body}")
    with pytest.raises(Reverted, match=r"out of gas|RecursionError"):
        chain.call(actor, "go", gas_limit=40_000)
    turns = [int(line.split()[0]) for line in capsys.readouterr().out.splitlines()]
    assert len(turns) > 50
    assert written == [str(turn).encode() for turn in turns] * 2


def test_the_sandbox_and_a_live_chain_print_nothing(capfd, tmp_path):
    Chain(executor="sandbox").deploy(BEAT)
    beat = GenesisActor(address="0x" + "ab" * 20, source=BEAT, balance=1_000 * COIN)
    with closing(open_ledger(tmp_path, genesis=Genesis(actors=[beat]))) as ledger:
        ledger.advance_to(10)
    with Chain.open(tmp_path, readonly=True) as live:
        assert len(live.events("TimerFired")) == 2
        live.query(beat.address, "say", "hello")
    assert capfd.readouterr().out == ""


def test_a_dev_node_neither_prints_nor_stops(capfd, monkeypatch):
    monkeypatch.setattr(sys, "breakpointhook", lambda: print("stopped"))
    with open_node(port=0) as node, running(node) as url, closing(Client(url)) as client:
        assert client.call(client.deploy(BEAT + "    breakpoint()"), "say", "hello").ok
    assert capfd.readouterr().out == ""


def test_commands_print_once_and_keep_their_answers_clean(blocktimer):
    write(Path(), {"beat.py": BEAT})
    printed = blocktimer("run", "beat.py", "--blocks", 6, "--data", "kept").out.splitlines()
    assert (printed.count("init"), printed.count("fire at 5")) == (1, 1)
    result = blocktimer("run", "beat.py", "--blocks", 5, "--data", "kept", "--json")
    assert json.loads(result.out)
    assert result.err == "fire at 10\n"
    with Chain.open("kept", readonly=True) as chain:
        [timer] = chain.timers()
    result = blocktimer("query", timer.owner.hex(), "say", "--payload", "hello", "--data", "kept", "--json")
    assert ("output" in json.loads(result.out), result.err) == (True, "hello\n")
    assert json.loads(blocktimer("profile", "beat.py", "--horizon", 10, "--json").out)


@contextmanager
def tracing(files):
    def follow(frame, event, argument):
        files.add(frame.f_code.co_filename)
        return follow if frame.f_globals.get("__name__") == "blocktimer_actor" else None

    before = sys.gettrace()
    sys.settrace(follow)
    try:
        yield
    finally:
        sys.settrace(before)


def history(chain, folder):
    """Calls, a callee, fires, a watch, failures and a continuation."""
    beat, relay, till, oracle = (
        chain.deploy(folder / f"{name}.py") for name in ("beat", "relay", "till", "oracle")
    )
    chain.set_state_watch(till, [b"count", b"left"])
    chain.call(relay, "relay", beat)
    chain.call(till, "go")
    chain.advance(3)
    for mode in ("plain", "before", "after"):
        with suppress(Reverted):
            chain.call(oracle, "fetch", cbor.encode(mode))
            while jobs := chain.jobs():
                chain.reply(jobs[0], 1)
    chain.advance_to(12)
    return [chain.block(height) for height in range(1, 13)], chain.state_root


@pytest.mark.parametrize("version", [1, 2])
def test_no_aid_changes_a_receipt_an_event_or_a_root(tmp_path, monkeypatch, capsys, version):
    stops = []
    beat = BEAT if version == 1 else BEAT + "    breakpoint()\n"
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(meddle_in(sys._getframe(1))))
    write(tmp_path, {"beat.py": beat, "relay.py": RELAY, "till.py": MEDDLER, "oracle.py": ORACLE})
    with (plain := Chain(protocol_version=version))._ledger.showings.off():
        expected = history(plain, tmp_path)
    assert (capsys.readouterr().out, stops) == ("", [])
    assert history(Chain(protocol_version=version), tmp_path) == expected
    assert "fire at 10" in capsys.readouterr().out
    assert len(stops) == version - 1
    with tracing(files := set()):
        assert history(Chain(protocol_version=version), tmp_path) == expected
    assert {str(path) for path in tmp_path.glob("*.py")} <= files


def meddle_in(frame):
    """As someone at a prompt could."""
    frame.f_builtins["pvm_host"].set_state(b"left", b"behind")

"""Nothing but storage outlives a call, and nothing of the machine shows."""

import gc
import re

import pytest

from tests.vm import fake_host
from tests.vm.actors import COUNTERS

REMEMBERERS = [
    ("n = 0", "global n; n += 1", "n"),
    ("items = []", "items.append(1)", "items"),
    ("table = {'a': [1]}", "table['a'][0] = True", "table"),
    ("table = {'a': 1, 'b': 2}", "first = next(iter(table)); table[first] = table.pop(first)", "table"),
    ("seen = {1}", "seen.add(len(seen) + 1)", "seen"),
    ("buffer = bytearray(1)", "buffer[0] += 1", "buffer"),
    ("class _C: n = 0", "_C.n += 1", "_C.n"),
    ("class _C: n = 0", "setattr(_C, 'n', _C.n + 1)", "_C.n"),
    ("class _C:\n n = 1\n @classmethod\n def f(self): self.n = True", "_C.f()", "_C.n"),
    ("class _C: n = 0\nc = _C()", "c.n += 1", "c.n"),
    ("class _C: __slots__ = ('n',)\nc = _C(); c.n = 0", "c.n += 1", "c.n"),
    ("def _f(memo=[]): memo.append(1); return memo", "pass", "_f()"),
    ("def _f(): pass\n_f.n = 0", "_f.n += 1", "_f.n"),
    ("def _f():\n box = [0]\n return lambda: box\nbox = _f()", "box()[0] += 1", "box()"),
    ("numbers = iter(range(9))", "pass", "next(numbers)"),
    ("items = []; push = items.append", "push(1)", "items"),
    ("import functools\n@functools.cache\ndef _f(): return [0]", "_f()[0] += 1", "_f()"),
    ("", "from blocktimer.duebook import Book", "1"),
    ("from cowboy_sdk import pvm_random as r\nr.seed(5)", "pass", "r.random()"),
]


@pytest.mark.parametrize(("setup", "change", "value"), REMEMBERERS)
def test_every_call_starts_from_fresh_globals_at_the_same_price(deploy, setup, change, value):
    body = change if change.startswith("global") else f"before = repr({value}); {change}"
    actor = deploy(
        f"{setup}\ndef handle_message():\n before = 0\n {body}\n return repr((before, {value})).encode()"
    )
    assert len({(actor.output("handle_message"), actor.cycles) for _ in range(3)}) == 1


def test_a_module_body_that_reads_the_chain_runs_for_each_call(deploy):
    actor = deploy("VALUE = pvm_host.get_state(b'k')\ndef read(): return VALUE")
    actor.storage[b"k"] = b"new"
    assert actor.output("read") == b"new"


CONSTANTS = """
from __future__ import annotations
import enum, json
from dataclasses import dataclass, field
from typing import NamedTuple
from blocktimer.duebook import Book
RATES = {"a": [1, 2.5]}
class Side(enum.IntEnum):
    BUY = 1
@dataclass(frozen=True)
class Order:
    size: int = 1
    tags: list = field(default_factory=list)
class Span(NamedTuple):
    start: int
DEFAULT = Order()
def handle_timer(): return json.dumps([RATES, Order(Side.BUY).size]).encode()
"""


@pytest.mark.parametrize("source", [*COUNTERS.values(), CONSTANTS], ids=[*COUNTERS, "constants"])
def test_a_module_that_keeps_no_state_is_loaded_once_and_priced_as_if_it_were_not(source):
    warm, cold = fake_host.deploy(source), fake_host.deploy(source)
    loaded = warm.code.idle[-1]
    outcome = warm.fire()
    assert warm.code.idle[-1] is loaded
    cold.code.idle.clear()
    assert (cold.fire(), cold.cycles) == (outcome, warm.cycles)


IMPORTED = """repr([
    json.dumps(1), pvm_host.get_state(b''), pvm_host.HostError.code, cowboy_sdk.runtime.get_sender(),
    [hasattr(one, 'calls') for one in (json.dumps, json.JSONDecodeError, cowboy_sdk.timer)],
]).encode()"""


@pytest.mark.parametrize(
    "statement",
    [
        "json.dumps = None",
        "del json.dumps",
        "json.dumps.calls = 1",
        "json.JSONDecodeError.calls = 1",
        "setattr(pvm_host, 'get_state', None)",
        "pvm_host.HostError.code = 1",
        "set.add = None",
        "cowboy_sdk.runtime.get_sender = None",
        "cowboy_sdk.timer.calls = 1",
    ],
)
def test_a_change_to_an_import_is_refused_or_ends_with_the_call(deploy, executor, statement):
    actor = deploy(f"import json, cowboy_sdk\ndef run(): {statement}\ndef look(): return {IMPORTED}")
    before, failure = actor.output("look"), actor.call("run").failure
    if executor == "inprocess":
        assert "read-only" in failure.message
    else:
        assert failure is None or "immutable type 'set'" in failure.message
    assert actor.output("look") == before


@pytest.mark.parametrize(
    "expression",
    [
        "repr(x)",
        "str([x])",
        "f'{x} {run!r:40}'",
        "'%s' % x",
        "'{}'.format(x)",
        "str(KeyError(x))",
        "x.__repr__()",
    ],
)
def test_text_shows_no_address_of_the_machines(deploy, executor, expression):
    actor = deploy(f"class _C: pass\ndef run():\n x = _C()\n return ({expression}).encode()")
    text = actor.output("run").decode()
    # The guest's own addresses are short, and the same on every node.
    assert re.search({"inprocess": "_C object>", "sandbox": "_C object at 0x[0-9a-f]{6,7}>"}[executor], text)
    assert ("0x" in text, actor.output("run").decode()) == (executor == "sandbox", text)


def test_sets_iterate_in_a_fixed_order(deploy, executor):
    actor = deploy("def run(): return ''.join({*'zebra'} - {'b'} | set('ok')).encode()")
    assert actor.output("run") == {"inprocess": b"zeraok", "sandbox": b"arekzo"}[executor]


def test_an_abandoned_generator_cleans_up_within_the_call_or_never(deploy, executor):
    actor = deploy("""
        def _numbers(cycle):
            try:
                yield 1
            except BaseException:
                pvm_host.balance()
            finally:
                pvm_host.balance()
        def run():
            next(_numbers(None))
            cycle = []
            cycle.append(_numbers(cycle))
            next(cycle[0])
    """)
    actor.output("run")
    gc.collect()
    assert [call[0] for call in actor.calls] == {"inprocess": [], "sandbox": ["balance"] * 2}[executor]


def test_a_method_called_on_something_else_changes_nothing_for_later_calls(deploy, executor):
    actor = deploy(
        """
        import json

        class _Marker:
            def mark(self):
                self.marked = True

        def mark_an_import():
            seen = hasattr(json.dumps, "marked")
            _Marker.mark(json.dumps)
            return bytes([seen])

        def mark_a_class():
            seen = hasattr(_Marker, "marked")
            _Marker.mark(_Marker)
            return bytes([seen])
        """
    )
    if executor == "inprocess":
        assert "read-only" in actor.call("mark_an_import").failure.message
    else:
        assert [actor.output("mark_an_import") for _ in range(2)] == [b"\0", b"\0"]
    assert [actor.output("mark_a_class") for _ in range(2)] == [b"\0", b"\0"]

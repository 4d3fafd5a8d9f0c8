"""The SDK remembers nothing from one frame to the next, and no thread waits for another's."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from blocktimer import Chain
from blocktimer.devchain.accounts import dev_genesis
from blocktimer.vm import PythonExecutor
from tests.vm.actors import SDK_CLASS
from tests.vm.fake_host import FakeHost

IMPORTS = "import json, pvm_host\nfrom cowboy_sdk import *\nfrom cowboy_sdk import handler_mode, per_call\n"
ACTOR_CLASS = "@actor\nclass _A:\n def b(self, p): pass\n def a(self, p): pass\n def c(self, p): pass"
TAMPERINGS = [
    ("", "Retry.BACKOFF_SEQUENCE[0] = 9", "Retry().next_delay()"),
    ("", "pvm_random.shuffle(Retry.BACKOFF_SEQUENCE)", "Retry.BACKOFF_SEQUENCE"),
    ("Retry.BACKOFF_SEQUENCE.append(16)", "pass", "Retry.BACKOFF_SEQUENCE"),
    ("handler_mode._set_mode('pure')", "pass", "handler_mode._get_mode()"),
    ("", "handler_mode._local.note = 1", "hasattr(handler_mode._local, 'note')"),
    ("", "per_call.Receipt._field_defaults['a'] = 1", "per_call.Receipt._field_defaults"),
    ("", "getattr(runtime.RESERVED_KEYS, '_members', []).clear()", "runtime.RESERVED_KEYS"),
    ("", "Address.ZERO._raw = b'1' * 20", "bytes(Address.ZERO)"),
    ("", "Address.ZERO.__init__(b'1' * 20)", "bytes(Address.ZERO)"),
    ("", "object.__setattr__(Address.ZERO, '_raw', b'1' * 20)", "bytes(Address.ZERO)"),
    ("", "type.__setattr__(Retry, 'note', 1)", "hasattr(Retry, 'note')"),
    ("", "send.__setattr__('note', 1)", "hasattr(send, 'note')"),
    ("KEPT = Address(bytes(20))", "KEPT.__init__(b'1' * 20)", "bytes(KEPT)"),
    ("", "public(send)", "hasattr(send, '_call_perm')"),
    ("", "public(Address.to_hex)", "hasattr(Address.to_hex, '_call_perm')"),
    ("", "public(json.dumps)", "hasattr(json.dumps, '_call_perm')"),
    ("", "actor(SortedMap)", "hasattr(SortedMap, 'storage')"),
    ("", "Capture.update(pvm_host.HostError, {'note': 1})", "hasattr(pvm_host.HostError, 'note')"),
    ("", "Retry.reset(timer)", "hasattr(timer, '_attempt')"),
    ("", "runtime._host().current_block = lambda: 1", "runtime.get_block_height()"),
    (ACTOR_CLASS, "_A._actor_methods.clear()", "_A._actor_methods"),
    (ACTOR_CLASS, "_A._actor_definition.prepared.clear()", "len(_A._actor_definition.prepared)"),
]


@pytest.mark.parametrize(("setup", "change", "value"), TAMPERINGS)
def test_nothing_that_an_actor_does_to_the_sdk_reaches_a_later_call(deploy, setup, change, value):
    actor = deploy(
        f"{IMPORTS}{setup}\n"
        f"def init(): pass\ndef look(): return repr({value}).encode()\ndef tamper(): {change}"
        + ("\ndef a(p): return _A().a(p)" if setup is ACTOR_CLASS else "")
    )
    before = actor.output("look"), actor.cycles
    failure = actor.call("tamper").failure
    assert failure is None or "read-only" in failure.message
    assert (actor.output("look"), actor.cycles) == before


def test_the_one_set_that_the_sdk_hands_out_has_a_fixed_order(deploy, executor):
    actor = deploy(
        f"{IMPORTS}{ACTOR_CLASS}\ndef a(p): return _A().a(p)\n"
        "def look(): names = _A._actor_methods; return repr([names, *names.copy(), type(names)]).encode()"
    )
    order = {"inprocess": b"'a', 'b', 'c'", "sandbox": b"'a', 'c', 'b'"}[executor]
    assert actor.output("look") == b"[{%s}, %s, <class 'set'>]" % (order, order)


def test_a_callee_does_not_see_what_its_caller_changed_and_the_caller_keeps_it(deploy):
    actor = deploy(
        f"{IMPORTS}def inner(): return bytes(Retry.BACKOFF_SEQUENCE)\n"
        "def outer():\n Retry.BACKOFF_SEQUENCE[:] = [7]\n"
        " return pvm_host.call_actor(pvm_host.self_address(), 'inner') + inner()"
    )
    assert list(actor.output("outer")) == [1, 2, 4, 8, 7]


def test_a_constant_that_is_read_from_the_chain_is_each_chains_own(executor):
    source = "from cowboy_sdk.pvm_sys import chain_id\ndef look(): return b'%d' % chain_id"
    for chain_id in (5, 6):
        chain = Chain(genesis=replace(dev_genesis(None, {}, None), chain_id=chain_id), executor=executor)
        assert chain.query(chain.deploy(source), "look") == b"%d" % chain_id


def test_a_loaded_module_costs_what_a_new_one_does_on_chains_of_either_version():
    source = (
        "from cowboy_sdk import codec, ordered_set\n"
        "TABLE = codec.encode(bytes(5_000))\n"
        "SIZE = len(ordered_set(bytes(150_000)))\n"
        "def go(): ordered_set(bytes(90_000))"
    )
    program = PythonExecutor().prepare(source)
    moving, newest = Chain(protocol_version=1), Chain(protocol_version=2)
    actors = {chain: chain.deploy(source) for chain in (moving, newest)}

    def cycles(chain):
        assert any(program.idle.values())
        warm = chain.call(actors[chain], "go").cycles_used
        kept = dict(program.idle)
        program.idle.clear()
        assert chain.call(actors[chain], "go").cycles_used == warm
        program.idle.update(kept)
        return warm

    first, second = cycles(moving), cycles(newest)
    assert second > first + 100_000
    moving.governance.update_config(protocol_version=2)
    moving.advance(2)
    assert cycles(moving) == second


def test_a_frame_that_waits_on_one_thread_does_not_hold_up_another(deploy):
    inside, finished = threading.Event(), threading.Event()

    class SlowHost(FakeHost):
        def get_state(self, key):
            inside.set()
            return b"\x01" if finished.wait(30) else None

    reader = deploy("from cowboy_sdk import runtime\ndef read(): return runtime.get_state(b'key')")
    reader.host_type, writer = SlowHost, deploy(SDK_CLASS)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(reader.output, "read")
        inside.wait(30)
        assert writer.fire().failure is None
        finished.set()
        assert reading.result() == b"\x01"


def test_a_frame_neither_reads_nor_changes_what_the_user_has_imported(deploy, monkeypatch):
    from cowboy_sdk import runtime

    seen = []

    class Spy(FakeHost):
        def get_state(self, key):
            seen.append(sys.modules["pvm_host"])

    monkeypatch.setitem(sys.modules, "pvm_host", theirs := object())
    monkeypatch.setattr(runtime, "get_state", None)
    actor = deploy("from cowboy_sdk import runtime\ndef read(): return runtime.get_state(b'key')")
    actor.host_type = Spy
    assert (actor.output("read"), seen) == (None, [theirs])

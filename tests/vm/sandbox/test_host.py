"""The host's side: its faults are never receipts, and nothing that it keeps can show in one."""

import gc
import marshal
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product

import pytest

from blocktimer import Chain
from blocktimer.primitives.bounded import BoundedCache
from blocktimer.timers import updates
from blocktimer.timers.options import SCHEDULE_OPTIONS
from blocktimer.timers.requests import SET_TIMER_OPTIONS
from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.executor import SandboxExecutor
from blocktimer.vm.sandbox.visit import Visit
from tests.trust.processes import output_of
from tests.vm.fake_host import FakeHost, World
from tests.vm.sandbox.bad_actors import BAD_ACTORS
from tests.vm.sandbox.bad_run import KeepsNothing, megabytes, receipt_of

READER = """
def read(payload):
    try:
        return pvm_host.get_state(b"key") or b"nothing"
    except BaseException:
        return b"caught"

def relay(payload):
    try:
        return pvm_host.call_actor(pvm_host.self_address(), "read")
    except BaseException:
        return b"caught"

def grow_and_read(payload):
    hoard = bytes(6_000_000)
    return read(payload)

def read_on(payload):
    while True:
        read(payload)
"""


@pytest.fixture
def world():
    return World(SandboxExecutor())


@pytest.fixture
def guest(world):
    return world.executor.loaded


def failing_host(error):
    class Failing(FakeHost):
        def get_state(self, key):
            raise error("from the host")

    return Failing


@pytest.mark.parametrize("handler", ["read", "relay", "grow_and_read"])
@pytest.mark.parametrize("fault", [TypeError, OSError, MemoryError, RecursionError, KeyboardInterrupt])
def test_a_fault_in_a_host_call_is_raised_and_the_next_frame_is_as_before(world, handler, fault):
    actor = world.deploy(READER)
    before = actor.output(handler), actor.cycles
    actor.host_type = failing_host(fault)
    with pytest.raises(fault, match="from the host"):
        actor.call(handler)
    actor.host_type = FakeHost
    assert (actor.output(handler), actor.cycles) == before


@pytest.mark.parametrize("handler", ["read", "read_on"])
def test_a_fault_just_after_an_answer_is_raised_in_that_frame(world, monkeypatch, handler):
    actor, reply, replies = world.deploy(READER), Visit.reply, []

    def interrupted(visit, message):
        replies.append(reply(visit, message))
        raise KeyboardInterrupt

    monkeypatch.setattr(Visit, "reply", interrupted)
    with pytest.raises(KeyboardInterrupt):
        actor.call(handler)
    monkeypatch.undo()
    assert len(replies) == 1
    assert actor.call("read_on", cycles=20_000).failure.code == "ERR_OUT_OF_GAS"


def test_ctrl_c_at_any_moment_of_a_frame_is_raised(world):
    class StartsTheClock(FakeHost):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            signal.setitimer(signal.ITIMER_PROF, 0.003)

    actor, usual = world.deploy(READER), signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        for _ in range(60):
            # Python drops a Ctrl-C that lands in a destructor, so the last machine goes first.
            actor.host_type = FakeHost
            assert actor.output("read") == b"nothing"
            actor.host_type = StartsTheClock
            with pytest.raises(KeyboardInterrupt):
                actor.call("read_on", cycles=100_000_000)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)


@pytest.mark.parametrize(
    ("handler", "why"),
    [
        ("return bytes(40_000_000)[:2]", "no memory for the guest's heap"),
        ("return _again()", "cannot make a machine"),
    ],
    ids=["growth", "new machine"],
)
def test_a_host_that_has_no_memory_raises_and_can_go_on(handler, why):
    script = f"""
import resource
from blocktimer import Chain
from tests.vm.sandbox.bad_run import megabytes

chain, unlimited = Chain(executor="sandbox"), resource.getrlimit(resource.RLIMIT_DATA)
actor = chain.deploy('''
def _again(): return pvm_host.call_actor(pvm_host.self_address(), "inner")
def inner(payload): return bytes(2)
def go(payload):
    try: {handler}
    except BaseException: return b"caught"
''')
chain.advance()
resource.setrlimit(resource.RLIMIT_DATA, (megabytes("VmData") + 8 << 20, unlimited[1]))
try:
    chain.call(actor, "go")
except MemoryError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_DATA, unlimited)
print(chain.call(actor, "go").output.hex())
"""
    fault, *_, output = output_of("-c", script).splitlines()
    assert why in fault
    assert output == "0000"


def endings(names):
    world = World(SandboxExecutor())
    actors = [world.deploy(BAD_ACTORS[name]) for name in names]
    return [(actor.call("go", cycles=400_000), actor.cycles) for actor in actors]


def test_threads_at_once_each_get_what_one_alone_does():
    names = ["leaving marks", "endless reads", "deep JSON", "many frames that grow", "many empty frames"]
    with ThreadPoolExecutor(4) as threads:
        assert [*threads.map(endings, [names] * 8)] == [endings(names)] * 8


def test_a_thread_with_a_small_stack_gets_what_any_other_does():
    script = """
import threading
from concurrent.futures import ThreadPoolExecutor
from tests.vm.sandbox.test_host import endings

names = ["deep JSON", "recursion through map", "calling itself from deep down"]
usual = endings(names)
threading.stack_size(128 << 10)
print(ThreadPoolExecutor(1).submit(endings, names).result() == usual, threading.stack_size())
"""
    assert output_of("-c", script) == f"True {128 << 10}\n"


def test_snapshots_stay_within_their_budget(world, guest, monkeypatch):
    monkeypatch.setattr(guest, "snapshots", BoundedCache(1_000_000))
    for number in range(12):
        actor = world.deploy(f"TABLE = bytes([{number}]) * 200_000\ndef go(payload): return TABLE[-1:]")
        assert actor.output("go") == bytes([number])
        assert actor.code.key in guest.snapshots
        assert sum(len(snapshot.chunks) for snapshot in guest.snapshots.values()) <= 1_000_000


@pytest.mark.parametrize(
    "body",
    [
        "TABLE = bytes(2_000_000)",
        "TABLE = bytes(6_000_000)",
        "SENDER = pvm_host.context()['sender']",
        "VALUE = pvm_host.get_state(b'key')",
        "try: bytes(100_000_000)\nexcept MemoryError: pass",
    ],
)
def test_a_body_that_is_large_or_could_go_another_way_has_no_snapshot(world, guest, body):
    actor = world.deploy(f"{body}\ndef go(payload): return b'done'")
    assert actor.output("go") == b"done"
    assert actor.code.key not in guest.snapshots


def test_a_snapshot_changes_nothing_wherever_the_gas_runs_out(world, guest, monkeypatch):
    actor = world.deploy("TABLE = [n * n for n in range(300)]\ndef go(payload): return b'%d' % sum(TABLE)")
    actor.output("go")
    needed, terms = actor.cycles, guest.terms
    body_ends = (terms.frame_fuel + guest.snapshots[actor.code.key].fuel) // terms.fuel_per_cycle
    limits = [*range(0, needed, 41), *range(body_ends - 60, body_ends + 20), *range(needed - 20, needed + 2)]

    def results():
        outcomes = [(actor.call("go", cycles=limit), actor.cycles) for limit in limits]
        return [(one.output, one.failure and one.failure.code, cycles) for one, cycles in outcomes]

    with_snapshot = results()
    monkeypatch.setattr(guest, "snapshots", KeepsNothing())
    assert results() == with_snapshot
    assert [output is not None for output, _, _ in with_snapshot] == [limit >= needed for limit in limits]


SHARING = """
def _descend(levels, then):
    return [*map(_descend, [levels - 1], [then])][0] if levels else then()

def _inner(handler, payload):
    return pvm_host.call_actor(pvm_host.self_address(), handler, payload, 3_000_000)

def hold(payload):
    mine, _, rest = payload.partition(b" ")
    hoard = bytes(int(mine) * 1_000_000)
    return _inner("hold", rest) if rest else b"fits"

def descend(payload):
    mine, _, rest = payload.partition(b" ")
    return _descend(int(mine), lambda: _inner("descend", rest) if rest else b"fits")
"""


@pytest.mark.parametrize(
    ("handler", "amount", "why"), [("hold", 40, "MemoryError"), ("descend", 250, "too deeply")]
)
def test_nested_frames_share_one_allowance(world, handler, amount, why):
    actor = world.deploy(SHARING)
    assert why in actor.call(handler, b"%d %d" % (amount, amount), cycles=9_000_000).failure.message
    for fitting in (b"%d 1" % amount, b"1 %d" % amount):
        assert actor.output(handler, fitting, cycles=9_000_000) == b"fits"


def test_a_machine_that_is_dropped_frees_its_memory_without_the_collector(world):
    grower, trapper = world.deploy(READER), world.deploy(BAD_ACTORS["hoard that ignores MemoryError"])

    def drop_machines():
        grower.host_type = FakeHost
        grower.output("grow_and_read")
        assert trapper.call("go", cycles=300_000).failure
        grower.host_type = failing_host(OSError)
        with suppress(OSError):
            grower.call("relay")

    drop_machines()
    gc.disable()
    try:
        before = megabytes("VmData")
        for _ in range(10):
            drop_machines()
        assert megabytes("VmData") - before < 20
    finally:
        gc.enable()


ASKER = """
marshal, ask_host = __import__("marshal"), __import__("sys").modules["_host"].ask_host

def ask(payload):
    return bytes(marshal.loads(ask_host(payload))[:1])

def arm(payload):
    return pvm_host.schedule_timer(400, b"")

def handle_timer(payload):
    pass
"""


def odd_questions(calls, actor, timer_id):
    """Each argument and option of each call takes each odd value, among arguments that are right."""
    odd = [
        *(None, 0, -1, 2**63, 2**64, 2**128, 2**4_095, -(2**4_095), b"", bytes(20), bytes(32), bytes(1_025)),
        *(b"{" * 2_000, b'{"_handler":' + b"9" * 700 + b"}", "", "\0", "\U000e0080" * 300, "0x" + "z" * 40),
        *([], [None], [[], []], [[2**4_095, "key"]], [[actor, 2**4_095]], [b"key"] * 100),
    ]
    right = {"target": actor, "to": actor, "timer_id": timer_id, "handler": "handle_timer", "keys": [b"key"]}
    right |= {"name": "name", **dict.fromkeys(("height", "expires_at", "limit", "amount", "cycles"), 500)}
    right |= {"owner": bytes(19) + b"1", "sponsor": actor, "gas_limit": 50_000}
    right |= dict.fromkeys(("per_blocks", "count", "cell_limit"), 5)
    options = {"update_timer": updates.OPTIONS, "set_timer": SET_TIMER_OPTIONS - {"height"}}
    for (number, call), value in product(enumerate(calls), odd):
        arguments = [right.get(parameter, b"key") for parameter in call.parameters]
        for place in range(len(arguments)):
            yield number, [*arguments[:place], value, *arguments[place + 1 :]], []
        if call.takes_options:
            yield number, arguments, [[value, 1]]
            for option in sorted(options.get(call.name, SCHEDULE_OPTIONS)):
                yield number, arguments, [[option, value]]
                if call.name == "set_timer":
                    yield number, [*arguments[:-1], None], [[option, value]]


def test_the_ledger_answers_or_refuses_any_value_in_any_call(guest):
    chain, digits = Chain(executor="sandbox"), sys.get_int_max_str_digits()
    actor = chain.deploy(ASKER)
    questions = [*odd_questions(guest.terms.calls, actor, chain.call(actor, "arm").output)]
    # A node's operator may set this, and it is the lowest that Python allows.
    sys.set_int_max_str_digits(640)
    try:
        receipts = [
            receipt_of(partial(chain.call, actor, "ask", marshal.dumps(one, wire.FORMAT)))
            for one in questions
        ]
    finally:
        sys.set_int_max_str_digits(digits)
    endings = {receipt.code or receipt.output[0] for receipt in receipts}
    assert endings == {wire.ANSWER, wire.REFUSAL, "ERR_OUT_OF_GAS"}

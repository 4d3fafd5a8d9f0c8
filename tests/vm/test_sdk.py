import sys
from concurrent.futures import ThreadPoolExecutor

import cbor2
import pytest
from cowboy_sdk import runtime
from cowboy_sdk.testing import SimulatedChain

from blocktimer.primitives.errors import Incompatible
from blocktimer.vm import PythonExecutor
from blocktimer.vm.inprocess import sdk
from tests.vm.actors import SDK_CLASS
from tests.vm.fake_host import ALICE, BOB, World, deploy

SERVICE = """
import random
from cowboy_sdk import OWNER, Address, actor, call, callable_by, deferred, public, pvm_sys, runtime, send

def fee(amount):
    return amount // 10

@actor
class Service:
    @public
    def quote(self, amount):
        return {"fee": fee(amount), "chain": pvm_sys.chain_id}

    @public
    def ask(self, request):
        return call(*request)

    @public
    def draw(self, other):
        first = random.getrandbits(32)
        return [first, other and call(other, "draw"), random.getrandbits(32)]

    @callable_by(OWNER)
    @deferred
    def notify(self, target):
        send(Address(target), "hi")
        pvm_host.transfer_balance(self.address, 1)

    @public
    def arm(self, height):
        runtime.schedule_timer_ex(height, b"", access_limit=322)
"""


def ask(actor, handler, value):
    return cbor2.loads(actor.output(handler, cbor2.dumps(value)))


def test_a_class_without_wrappers_is_dispatched_and_its_helpers_are_not():
    actor = deploy(SERVICE)
    assert ask(actor, "quote", 50) == {"fee": 5, "chain": 1}
    assert actor.call("fee").failure.code == "ERR_NO_SUCH_HANDLER"


def test_a_method_without_a_wrapper_stays_unexported():
    actor = deploy(SERVICE + "def quote(payload):\n    return Service().quote(payload)")
    assert ask(actor, "quote", 50)["fee"] == 5
    assert actor.call("draw").failure.code == "ERR_NO_SUCH_HANDLER"


def test_permissions_and_addresses_cross_over():
    actor = deploy(SERVICE)
    assert actor.call("notify", cbor2.dumps(BOB), sender=BOB).failure.code == "ERR_UNAUTHORIZED"
    actor.output("notify", cbor2.dumps(BOB), sender=ALICE)
    assert actor.calls == [("send_message", BOB, b"\x62hi", {}), ("transfer_balance", actor.address, 1, {})]


def test_the_sdks_fifth_argument_is_an_access_limit():
    actor = deploy(SERVICE)
    actor.output("arm", cbor2.dumps(9))
    assert actor.calls == [("schedule_timer", 9, b"", {"access_limit": 322})]


def test_a_refusal_that_the_sdk_wraps_keeps_its_code():
    failure = deploy(SERVICE).call("ask", cbor2.dumps([BOB, "f"])).failure
    assert failure.code == "ERR_TARGET_NOT_FOUND"
    assert "return call(*request)" in failure.traceback


def test_each_frame_has_its_own_random_stream():
    actor = deploy(SERVICE)
    first, _, second = ask(actor, "draw", None)
    assert ask(actor, "draw", actor.address) == [first, [first, None, second], second]


def test_a_pure_caller_does_not_make_its_callee_pure():
    world = World()
    caller = world.deploy(SERVICE)
    callee = world.deploy("from cowboy_sdk import send\ndef go(payload):\n    send(bytes(20), 1)")
    caller.output("ask", cbor2.dumps([callee.address, "go"]))
    assert callee.calls[0][0] == "send_message"


def test_a_continuation_loads_and_is_metered():
    actor = deploy("""
        from cowboy_sdk import actor, capture, public, runner
        @actor
        class Oracle:
            @public
            @runner.continuation
            async def fetch(self, turns):
                ctx = capture()
                ctx.total = sum(range(turns))
                ctx.reply = await runner.llm("Is it raining?")
                return ctx.reply
    """)
    actor.output("fetch", cbor2.dumps(3))
    assert "send_message" in [call[0] for call in actor.calls]
    assert actor.call("fetch", cbor2.dumps(10**7)).failure.code == "ERR_OUT_OF_GAS"


def test_a_simulated_chain_in_the_same_process_keeps_its_own_host(monkeypatch):
    monkeypatch.setitem(sys.modules, "pvm_host", None)
    SimulatedChain()
    runtime.set_state(b"count", b"theirs")
    actor = deploy(SDK_CLASS)
    actor.fire()
    assert (runtime.get_state(b"count"), actor.storage[b"count"]) == (b"theirs", b"\x01")


def test_chains_on_different_threads_do_not_touch_each_other():
    def count(source):
        actor = deploy(source)
        return {actor.fire().failure for _ in range(200)}, cbor2.loads(actor.storage[b"count"])

    plain = "class A:\n count = 0\n def handle_timer(self):\n  self.count += min(1 for _ in range(50))"
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(count, [SDK_CLASS, plain] * 2)) == [({None}, 200)] * 4
    finally:
        sys.setswitchinterval(interval)


def test_a_missing_sdk_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(sdk, "version", lambda: None)
    with pytest.raises(Incompatible, match=r"missing.py: .*pip install cowboy-actor-sdk"):
        PythonExecutor().prepare("import cowboy_sdk", "missing.py")

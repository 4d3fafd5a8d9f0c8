import sys
from concurrent.futures import ThreadPoolExecutor

import cbor2
import pytest
from cowboy_sdk import runtime
from cowboy_sdk.testing import SimulatedChain

from blocktimer import Chain
from blocktimer.primitives.errors import Incompatible
from blocktimer.primitives.hashing import keccak256
from blocktimer.vm import PythonExecutor
from blocktimer.vm.inprocess import sdk
from tests.vm.actors import SDK_CLASS
from tests.vm.fake_host import ALICE, BOB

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


def test_a_class_without_wrappers_is_dispatched_and_its_helpers_are_not(deploy):
    actor = deploy(SERVICE)
    assert ask(actor, "quote", 50) == {"fee": 5, "chain": 1}
    assert actor.call("fee").failure.code == "ERR_NO_SUCH_HANDLER"


def test_a_method_without_a_wrapper_stays_unexported(deploy):
    actor = deploy(SERVICE + "def quote(payload):\n    return Service().quote(payload)")
    assert ask(actor, "quote", 50)["fee"] == 5
    assert actor.call("draw").failure.code == "ERR_NO_SUCH_HANDLER"


def test_permissions_and_addresses_cross_over(deploy):
    actor = deploy(SERVICE)
    assert actor.call("notify", cbor2.dumps(BOB), sender=BOB).failure.code == "ERR_UNAUTHORIZED"
    actor.output("notify", cbor2.dumps(BOB), sender=ALICE)
    assert actor.calls == [("send_message", BOB, b"\x62hi", {}), ("transfer_balance", actor.address, 1, {})]


def test_the_sdks_fifth_argument_is_an_access_limit(deploy):
    actor = deploy(SERVICE)
    actor.output("arm", cbor2.dumps(9))
    assert actor.calls == [("schedule_timer", 9, b"", {"access_limit": 322})]


def test_a_refusal_that_the_sdk_wraps_keeps_its_code(deploy):
    failure = deploy(SERVICE).call("ask", cbor2.dumps([BOB, "f"])).failure
    assert failure.code == "ERR_TARGET_NOT_FOUND"
    assert "return call(*request)" in failure.traceback


def test_each_frame_has_its_own_random_stream(deploy):
    actor = deploy(SERVICE)
    first, _, second = ask(actor, "draw", None)
    assert ask(actor, "draw", actor.address) == [first, [first, None, second], second]


def test_a_pure_caller_does_not_make_its_callee_pure(world):
    caller = world.deploy(SERVICE)
    callee = world.deploy("from cowboy_sdk import send\ndef go(payload):\n    send(bytes(20), 1)")
    caller.output("ask", cbor2.dumps([callee.address, "go"]))
    assert callee.calls[0][0] == "send_message"


def test_a_continuation_loads_and_is_metered(deploy):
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


FORECASTER = """
from cowboy_sdk import actor, capture, public, runner

@actor
class Forecaster:
    @public
    @runner.continuation
    async def fetch(self, city):
        ctx = capture()
        ctx.city = city
        if not city:
            raise ValueError("name a city")
        reply = await runner.llm("Is it raining?")
        self.storage["seen"] = [ctx.city, str(reply)]
"""


def test_a_continuation_resumes_with_what_it_captured(deploy):
    actor = deploy(FORECASTER)
    actor.output("fetch", cbor2.dumps("Oslo"))
    (job,) = [call[2] for call in actor.calls if call[0] == "send_message"]
    request = cbor2.loads(job)
    assert (request["payload"]["args"], request["reply_handler"]) == (["Is it raining?"], "fetch__resume")
    assert actor.fire("fetch__resume", cbor2.dumps({"cid": request["cid"], "result": "yes"})).failure is None
    assert cbor2.loads(actor.storage[b"seen"]) == ["Oslo", "yes"]


def test_what_a_continuation_raises_is_the_actors_own_words(deploy):
    assert deploy(FORECASTER).call("fetch", cbor2.dumps("")).failure.own_words == "ValueError: name a city"


def test_time_random_and_the_chains_facts_come_from_the_frame(deploy):
    actor = deploy("""
        import random, time
        from cowboy_sdk import pvm_sys
        def run():
            facts = time.time_ms(), time.block_height(), pvm_sys.chain_id, pvm_sys.get_context()["value"]
            return repr(facts).encode() + random.randbytes(32)
    """)
    assert actor.output("run") == b"(7000, 7, 1, 5)" + keccak256(b"randomN" + bytes(8))


def test_a_model_reads_its_annotations(deploy):
    actor = deploy("""
        from typing import ClassVar, Optional
        from cowboy_sdk import CowboyModel
        class _Leg(CowboyModel):
            size: int
        class _Order(CowboyModel):
            KIND: ClassVar[str] = "order"
            legs: list[_Leg]
            note: Optional[str] = None
            limit: int | None = 3
        def run():
            order = _Order([_Leg(1)])
            return repr([order.to_dict(), _Leg.from_cbor(_Leg(2).to_cbor()).size]).encode()
    """)
    assert actor.output("run") == b"[{'legs': [{'size': 1}], 'note': None, 'limit': 3}, 2]"


def test_an_amount_in_place_of_a_payload_fails_the_fire_and_the_chain_goes_on(executor):
    chain = Chain(executor=executor)
    chain.deploy(
        SDK_CLASS.replace('self.storage["count"] =', 'runtime.schedule_after(9, "pay", 5 * 10**12),')
    )
    chain.advance(5)
    assert [(fire.height, fire.ok) for fire in chain.events("TimerFired")] == [(2, False)]


def test_a_simulated_chain_in_the_same_process_keeps_its_own_host(deploy, monkeypatch):
    monkeypatch.setitem(sys.modules, "pvm_host", None)
    SimulatedChain()
    runtime.set_state(b"count", b"theirs")
    actor = deploy(SDK_CLASS)
    actor.fire()
    assert (runtime.get_state(b"count"), actor.storage[b"count"]) == (b"theirs", b"\x01")


def test_chains_on_different_threads_do_not_touch_each_other(deploy):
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

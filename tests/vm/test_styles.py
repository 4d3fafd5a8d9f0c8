import json

import pytest

from blocktimer.rules.params import Params
from tests.vm.actors import COUNTERS
from tests.vm.fake_host import ALICE, BOB, HEIGHT

every_style = pytest.mark.parametrize("source", COUNTERS.values(), ids=COUNTERS)


@every_style
def test_a_counter_counts_and_rearms_within_a_small_gas_limit(deploy, executor, source):
    actor, limit = deploy(source), {"inprocess": 4_000, "sandbox": 30_000}[executor]
    assert [actor.fire(cycles=limit).failure for _ in range(3)] == [None] * 3
    assert actor.storage[b"count"] == b"\x03"
    assert [call[1] for call in actor.calls if call[0] == "schedule_timer"] == [HEIGHT + 1]


@every_style
def test_a_stranger_cannot_run_handle_timer(deploy, source):
    actor = deploy(source)
    assert actor.call("handle_timer", sender=BOB).failure.code == "ERR_UNAUTHORIZED"
    assert actor.code.handlers == actor.code.self_only_handlers == {"handle_timer"}


def test_a_strangers_timer_is_told_to_name_a_public_handler(deploy):
    failure = deploy(COUNTERS["functions"]).call("handle_timer", sender=BOB).failure
    assert 'routed by envelope("name")' in failure.message


@every_style
def test_the_constructor_runs_only_at_deployment(deploy, source):
    actor = deploy(source)
    assert actor.fire(actor.code.constructor).failure.code == "ERR_UNAUTHORIZED"


@every_style
def test_a_misspelt_handler_gets_the_nearest_name(deploy, source):
    failure = deploy(source).call("handle_timr").failure
    assert failure.code == "ERR_NO_SUCH_HANDLER"
    assert "did you mean 'handle_timer'?" in failure.message


@pytest.mark.parametrize("name", ["_secret", "dumps", "Helper", "LIMIT", "pvm_host", "__name__"])
def test_only_public_functions_of_the_file_are_handlers(deploy, name):
    actor = deploy("""
        from json import dumps
        LIMIT = 3
        class Helper: pass
        def _secret(payload): return b"no"
    """)
    assert actor.call(name).failure.code == "ERR_NO_SUCH_HANDLER"


def test_handlers_take_a_payload_or_nothing_and_return_bytes_or_nothing(deploy):
    actor = deploy("""
        def echo(payload): return bytearray(payload)
        def ping(): return b"pong"
        def wrong(): return {"a": 1}
        alias = ping
        def _make(): return lambda payload: payload * 2
        made = _make()
    """)
    assert [actor.output(name, b"x") for name in ("echo", "ping", "alias", "made")] == [
        b"x",
        b"pong",
        b"pong",
        b"xx",
    ]
    assert "returned a dict; return bytes or None" in actor.call("wrong").failure.message


def test_the_actor_class_is_found_among_helpers(deploy):
    actor = deploy("""
        from dataclasses import dataclass
        from enum import Enum
        class TooLate(Exception):
            def describe(self): return "late"
        class Side(Enum):
            BUY = 1
            def flip(self): return self
        @dataclass
        class Order:
            size: int
            def double(self): return 2 * self.size
        class Base:
            def who(self): return self.address + self.deployer
        class Market(Base):
            def quote(self): return bytes([fee(Order(2).double())])
        def fee(size): return size + 1
    """)
    assert actor.code.handlers == {"quote", "who"}
    assert (actor.output("quote"), actor.output("who")) == (b"\x05", actor.address + ALICE)


def test_a_class_that_module_functions_use_is_a_helper(deploy):
    actor = deploy("""
        class Tally:
            def total(self): return b"7"
        def status(): return Tally().total()
    """)
    assert (actor.code.handlers, actor.output("status")) == ({"status"}, b"7")


def test_a_failing_module_body_fails_the_deployment(world):
    failure = world.deploy("LIMIT = 1 // 0").creation.failure
    assert (failure.code, "line 1, in <module>" in failure.traceback) == ("ERR_HANDLER_RAISED", True)


@pytest.mark.parametrize(
    "source",
    [
        "class Agent:\n def get_gas_bid(self, context):\n  return {'tip_per_cycle': context.height + 1}",
        "def get_gas_bid(context):\n return {'tip_per_cycle': context['height'] + 1}",
        "import json\ndef get_gas_bid(payload):\n"
        " return json.dumps({'tip_per_cycle': json.loads(payload)['height'] + 1}).encode()",
    ],
)
def test_a_bidding_agent_reads_and_answers_json(deploy, executor, source):
    limit = {"inprocess": 1_000, "sandbox": Params().bid_cycles_per_quote}[executor]
    output = deploy(source).output("get_gas_bid", b'{"height": 8}', cycles=limit, read_only=True)
    assert json.loads(output) == {"tip_per_cycle": 9}

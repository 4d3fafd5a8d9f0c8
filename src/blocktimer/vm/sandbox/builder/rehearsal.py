"""Running sample actors before the image is kept. CPython speeds up code that has already run."""

from typing import Any

from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.builder.embedding import Interpreter
from blocktimer.vm.sandbox.builder.prices import TERMS
from blocktimer.vm.sandbox.guest import cbor

_ROUNDS = 40
_ADDRESS, _WORD = bytes([1]) * 20, bytes([2]) * 32
_FUNCTIONS = """
import json
from blocktimer.duebook import Book

def handle_timer(payload):
    count = int.from_bytes(pvm_host.get_state(b"count") or b"") + 1
    pvm_host.set_state(b"count", count.to_bytes(8))
    pvm_host.delete_state(pvm_host.trigger()["timer_id"])
    pvm_host.emit_event("counted", json.dumps(json.loads(payload)).encode())
    pvm_host.transfer_balance(pvm_host.context()["sender"], 1)
    pvm_host.call_actor(pvm_host.self_address(), "count")
    pvm_host.schedule_timer(pvm_host.block_height() + 1, b"")
    tables, book = pvm_host.mapping("tables/"), Book(1, 1, 1)
    tables["copy"] = tables["table"]
    book.claim(book.schedule("owner", "text", 1, 1, 1), 2)
"""
_PLAIN_CLASS = """
class Sample:
    count = 0

    def handle_timer(self, payload):
        self.count += 1
        self.table["sizes"].append(self.count)
        pvm_host.schedule_timer_ex(pvm_host.block_height() + 1, b"", self.address, gas_limit=1)

    def get_gas_bid(self, context):
        return {"tip_per_cycle": context.height}
"""
_SDK_CLASS = """
from cowboy_sdk import actor, deferred, public, runtime, timer

@actor
class Sample:
    @timer
    def handle_timer(self, payload):
        self.storage["count"] = self.storage.get("count", 0) + 1
        runtime.schedule_after(1, "handle_timer")

    @public
    @deferred
    def copy(self, payload):
        self.storage["copy"] = self.storage["table"]
        runtime.emit_event("copied", runtime.get_sender())
        runtime.schedule_after(1, "copy", payload, gas_limit=1)
"""
_JSON = b'{"height": 1, "text": "a"}'
_TABLE = cbor.encode({"owner": _ADDRESS, "sizes": [1_000, 10**12], "title": "a", "next": None})
_CALLS = {
    _FUNCTIONS: {"handle_timer": _JSON},
    _PLAIN_CLASS: {"handle_timer": b"", "get_gas_bid": _JSON},
    _SDK_CLASS: {"handle_timer": b"", "copy": b"Aa"},
}
_FACTS: dict[str, Any] = {
    **dict.fromkeys(("actor", "sender", "deployer"), _ADDRESS),
    **dict.fromkeys(("tx_hash", "chain_instance_id", "timer_id", "deliver_id"), _WORD),
    **dict.fromkeys(("creating", "ends_job", "matched_keys_cut"), False),
    **dict.fromkeys(("slot", "previous_slot")),
    "kind": "HEIGHT",
    "matched_keys": (),
}


def rehearse(interpreter: Interpreter, entry: int) -> None:
    trigger = tuple(_FACTS.get(field, 1) for field in TERMS.trigger_fields)
    facts = (*(_FACTS.get(field, 1) for field in TERMS.context_fields), trigger)
    for _ in range(_ROUNDS):
        for sample, payloads in _CALLS.items():
            bytecode, *_ = interpreter.step(entry, (wire.PREPARE, sample))
            interpreter.step(entry, (wire.LOAD, bytecode))
            for handler, payload in payloads.items():
                interpreter.step(entry, (wire.CALL, handler, payload, facts))
            interpreter.execute("import blocktimer.vm.sandbox.guest.bridge as bridge; bridge.reset()")


def pretend(call: int, arguments: list[Any]) -> tuple[int, Any]:
    """As much of a chain as the samples need."""
    match TERMS.calls[call].name:
        case "get_state" if arguments[0].endswith(b"count"):
            return wire.ANSWER, b"\1"
        case "get_state" if arguments[0].endswith(b"table"):
            return wire.ANSWER, _TABLE
        case "schedule_timer":
            return wire.ANSWER, _WORD
        case "emit_event":
            return wire.ANSWER, 1
    return wire.ANSWER, None

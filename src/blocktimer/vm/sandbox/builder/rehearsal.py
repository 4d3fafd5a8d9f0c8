"""Running sample actors before the image is kept. CPython speeds up code that has already run."""

from typing import Any

from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.builder.embedding import Interpreter
from blocktimer.vm.sandbox.builder.prices import TERMS

_ROUNDS = 40
_ADDRESS, _WORD = bytes([1]) * 20, bytes([2]) * 32
_SAMPLES = (
    """
def handle_timer(payload):
    count = int.from_bytes(pvm_host.get_state(b"count") or b"") + 1
    pvm_host.set_state(b"count", count.to_bytes(8))
    pvm_host.emit_event("counted", f"{count}".encode())
    pvm_host.schedule_timer(pvm_host.block_height() + 1, b"")
""",
    """
class Sample:
    count = 0

    def handle_timer(self, payload):
        self.count += 1
        pvm_host.schedule_timer(pvm_host.block_height() + 1, b"", gas_limit=1)
""",
    """
from cowboy_sdk import actor, runtime, timer

@actor
class Sample:
    @timer
    def handle_timer(self, payload):
        self.storage["count"] = self.storage.get("count", 0) + 1
        runtime.schedule_after(1, "handle_timer")
""",
)
_FACTS: dict[str, Any] = {
    **dict.fromkeys(("actor", "sender", "deployer"), _ADDRESS),
    **dict.fromkeys(("tx_hash", "chain_instance_id", "timer_id", "deliver_id"), _WORD),
    **dict.fromkeys(("creating", "matched_keys_cut"), False),
    "kind": "HEIGHT",
    "matched_keys": (),
}


def rehearse(interpreter: Interpreter, entry: int) -> None:
    trigger = tuple(_FACTS.get(field, 1) for field in TERMS.trigger_fields)
    facts = (*(_FACTS.get(field, 1) for field in TERMS.context_fields), trigger)
    for _ in range(_ROUNDS):
        for sample in _SAMPLES:
            bytecode, *_ = interpreter.step(entry, (wire.PREPARE, sample))
            interpreter.step(entry, (wire.LOAD, bytecode))
            interpreter.step(entry, (wire.CALL, "handle_timer", b"", facts))
            interpreter.execute("import blocktimer.vm.sandbox.guest.bridge as bridge; bridge.reset()")


def pretend(call: int, arguments: list[Any]) -> tuple[int, Any]:
    """As much of a chain as the samples need."""
    match TERMS.calls[call].name:
        case "get_state" if arguments[0].endswith(b"count"):
            return wire.ANSWER, b"\1"
        case "schedule_timer":
            return wire.ANSWER, _WORD
        case "emit_event":
            return wire.ANSWER, 1
    return wire.ANSWER, None

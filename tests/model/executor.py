"""Runs scripts on the real ledger, through the real host."""

from types import SimpleNamespace

from blocktimer.fees.meter import OutOfGas
from blocktimer.primitives.errors import HANDLER_RAISED, Failure, Rejected
from blocktimer.primitives.execution import Outcome
from tests.model import scripts

CODE = SimpleNamespace(
    handlers=frozenset({"run", "handle_timer", "handle_message", "get_gas_bid"}),
    self_only_handlers=frozenset(),
    constructor=None,
    uses_sdk=False,
)


class ScriptExecutor:
    fingerprint = "scripts"
    sdk_version = None

    def __init__(self):
        self.triggers = {}
        """By `deliver_id`. A failed run's events are rolled back, so only this shows its slot."""

    def prepare(self, source, filename="actor.py"):
        return CODE

    def invoke(self, code, handler, payload, context, host, limits):
        if handler is None:
            return Outcome()
        if context.trigger:
            self.triggers[context.trigger.deliver_id] = context.trigger
        frame = scripts.Frame(
            context.block_height, context.timestamp_ms, context.sender, context.trigger, Rejected
        )
        try:
            return Outcome(scripts.run(handler, payload, host, frame))
        except scripts.Raised:
            return Outcome(failure=Failure(HANDLER_RAISED, "as scripted"))
        except Rejected as refusal:
            return Outcome(failure=refusal.as_failure())
        except OutOfGas:
            return Outcome(failure=limits.failure())

"""An executor that records where one actor's cycles go, and changes no result."""

from collections import Counter
from typing import Any

from blocktimer.fees.meter import Meter
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import Unsupported
from blocktimer.primitives.execution import Outcome
from blocktimer.vm import Code, Context, Executor, Host, Profile
from blocktimer.vm.executors import executor_name

MOST_OVERDRAFTS = 3
"""For each handler. No budget counts these cycles."""


class Profiler:
    """Wraps the chain's executor, which has to offer a `recording` twin."""

    def __init__(self, executor: Executor[Any], actor: Address) -> None:
        if (recording := getattr(executor, "recording", None)) is None:
            raise Unsupported(
                f"executor {executor_name(executor.fingerprint)!r} cannot say where cycles go; "
                "for a gas_limit, `explain` a timer that has fired on this chain. For the costly lines, "
                'profile the actor on the executor "inprocess", whose limits do not hold here'
            )
        self._executor, self._actor, self._depth = executor, actor, 0
        self.fingerprint, self.sdk_version = executor.fingerprint, executor.sdk_version
        self.recorded = Profile()
        self._recording: Executor[Any] = recording(self.recorded)
        self.failures: Counter[str | None] = Counter()
        self.paid_before: Counter[str | None] = Counter()
        """By handler, the most that a fire had used when the handler started."""
        self.overdraft = 0
        """How far a fire may run past its limit. It still fails, but shows what it needs."""
        self._overdrawn: Counter[str | None] = Counter()

    def clear(self) -> None:
        self.recorded.clear()
        self.failures.clear()
        self.paid_before.clear()

    def prepare(self, source: str, filename: str = "actor.py") -> Any:
        return self._executor.prepare(source, filename)

    def invoke(
        self, code: Code, handler: str | None, payload: bytes, context: Context, host: Host, limits: Meter
    ) -> Outcome:
        is_ours = context.actor == self._actor
        is_fire = is_ours and context.trigger is not None and not self._depth
        overdraft = self.overdraft if is_fire and self._overdrawn[handler] < MOST_OVERDRAFTS else 0
        if is_fire:
            self.paid_before[handler] = max(self.paid_before[handler], limits.cycles_used)
        _raise_limit(limits, overdraft)
        self._depth += 1
        try:
            run = self._recording.invoke if is_ours else self._executor.invoke
            outcome = run(code, handler, payload, context, host, limits)
        finally:
            self._depth -= 1
            _raise_limit(limits, -overdraft)
        if overdraft and limits.exhausted:
            self._overdrawn[handler] += 1
            if limits.cycles_when_cells_ran_out is not None:
                limits.cycles_when_cells_ran_out = min(limits.cycles_when_cells_ran_out, limits.cycle_limit)
            outcome = Outcome(failure=limits.failure())
        if is_ours and outcome.failure:
            self.failures[handler] += 1
        return outcome


def _raise_limit(meter: Meter, cycles: int) -> None:
    meter.cycle_limit += cycles
    meter.cycles_left += cycles

"""One run of one handler: the actor's body or its snapshot, then the call, then a clean machine again."""

import threading
from typing import Any

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.primitives.execution import Outcome
from blocktimer.vm.protocol import Context, Host
from blocktimer.vm.sandbox import failures, wire
from blocktimer.vm.sandbox.code import SandboxCode
from blocktimer.vm.sandbox.loaded import LoadedGuest
from blocktimer.vm.sandbox.machine import Trapped
from blocktimer.vm.sandbox.mailbox import Stop
from blocktimer.vm.sandbox.messages import BadMessage
from blocktimer.vm.sandbox.questions import Questions
from blocktimer.vm.sandbox.visit import Allowance, Visit

_LOADED = [wire.DONE, None]
_SHARE_FOR_WHERE = 4


class _Innermost(threading.local):
    visit: Visit | None = None


_innermost = _Innermost()


class Frame:
    """Anything that `run` raises is a fault of the machine."""

    __slots__ = ("_allowance", "_code", "_context", "_guest", "_meter", "_questions")

    def __init__(
        self, guest: LoadedGuest, code: SandboxCode, context: Context, host: Host, meter: Meter
    ) -> None:
        self._guest, self._code, self._context, self._meter = guest, code, context, meter
        self._questions = Questions(guest, context, host)
        caller, terms = _innermost.visit, guest.terms
        self._allowance = caller.left_for_callee() if caller else Allowance(terms.memory_pages, terms.depth)

    def run(self, handler: str | None, payload: bytes) -> Outcome:
        try:
            visit = Visit(self._guest, self._meter, self._allowance, self._guest.terms.surcharge_pages)
        except (OutOfGas, Trapped) as ending:
            return self._cut_short(ending, "")
        caller, fuel = _innermost.visit, visit.tank.left
        try:
            _innermost.visit = visit
            outcome = self._call(visit, handler, payload)
        except (OutOfGas, Trapped, BadMessage) as ending:
            places = visit.where(fuel // _SHARE_FOR_WHERE)
            outcome = self._cut_short(ending, failures.traceback(places, self._code.source))
        else:
            return self._paid_up(visit, outcome)
        finally:
            _innermost.visit = caller
        visit.end()
        return outcome

    def _call(self, visit: Visit, handler: str | None, payload: bytes) -> Outcome:
        if (reply := self._load(visit)) is None:
            call = (wire.CALL, handler, payload, self._guest.facts(self._context))
            reply = visit.step(call, self._allowance.depth, self._questions.answer)
        source = self._code.source
        match reply:
            case [wire.DONE, None | bytes() as output]:
                return Outcome(output)
            case [wire.NO_HANDLER, list(names)] if handler is not None:
                return Outcome(
                    None, failures.no_such_handler(handler, names, source, visit.tank, self._guest.terms)
                )
        return Outcome(None, failures.reported(reply, source, self._questions.refusals))

    def _load(self, visit: Visit) -> list[Any] | None:
        """The guest's reply if the body fails. A snapshot costs the same, so that no receipt shows one."""
        code, snapshots, fuel = self._code, self._guest.snapshots, visit.tank.left
        if (snapshot := snapshots.get(code.key)) is not None and snapshot.fuel <= fuel:
            visit.apply(snapshot)
            return None
        body = (wire.LOAD, code.compiled.bytecode)
        if (reply := visit.step(body, self._guest.terms.body_depth, self._questions.answer)) != _LOADED:
            return reply
        if snapshot := visit.snapshot():
            snapshots.keep(code.key, snapshot, len(snapshot.chunks))
        return None

    def _paid_up(self, visit: Visit, outcome: Outcome) -> Outcome:
        try:
            visit.tank.spend(visit.end())
        except OutOfGas:
            return Outcome(None, self._meter.failure(outcome.failure.traceback if outcome.failure else ""))
        return outcome

    def _cut_short(self, ending: BaseException, traceback: str) -> Outcome:
        """Such a frame uses all its gas, which pays for the trap and for clearing up."""
        why = ending.why if isinstance(ending, Trapped) else None
        if why is Stop.OUT_OF_FUEL or isinstance(ending, OutOfGas):
            self._meter.cycles_left = -1
            return Outcome(None, self._meter.failure(traceback))
        self._meter.cycles_left = 0
        return Outcome(None, failures.stopped(why, traceback))

"""Having the guest compile a source. The host's Python never parses it, so its version cannot matter."""

from contextlib import suppress

import msgspec

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.vm.actor.raised import MAX_MESSAGE
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.actor.syntax.source import BadSource
from blocktimer.vm.protocol import MAX_SOURCE_BYTES
from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.code import Compiled
from blocktimer.vm.sandbox.loaded import LoadedGuest
from blocktimer.vm.sandbox.machine import Trapped
from blocktimer.vm.sandbox.mailbox import Stop
from blocktimer.vm.sandbox.messages import BadMessage
from blocktimer.vm.sandbox.visit import Allowance, Visit

_TOO_HARD = "the source takes too much work to compile; make it smaller or simpler"
_TOO_DEEP = "the code is nested too deeply to compile; write it as several simpler statements"


def compile_source(guest: LoadedGuest, source: Bundle, payer: Meter | None) -> Compiled:
    """Raises `BadSource`, or `OutOfGas` if the payer has less than the source needs."""
    source.require_at_most(MAX_SOURCE_BYTES)
    terms, size = guest.terms, len(source.text.encode())
    most = (terms.compile_fuel + terms.compile_fuel_per_byte * size) // terms.fuel_per_cycle
    meter = Meter(most if payer is None else min(most, payer.cycles_left), 0)
    reply = _ask(guest, source, meter)
    if payer is not None:
        payer_ran_out = meter.exhausted and meter.cycle_limit < most
        payer.charge(payer.cycles_left + 1 if payer_ran_out else meter.cycles_used)
    match reply:
        case [wire.DONE, fields] if not meter.exhausted:
            with suppress(msgspec.ValidationError):
                compiled = msgspec.convert(fields, Compiled, strict=False)
                if len(compiled.bytecode) <= terms.bytecode_bytes + terms.bytecode_bytes_per_byte * size:
                    return compiled
        case [wire.BAD_SOURCE, str(message)] if not meter.exhausted:
            raise BadSource(source.filename + message[:MAX_MESSAGE])
    raise source.refuse(_TOO_DEEP if reply is Stop.TOO_DEEP else _TOO_HARD)


def _ask(guest: LoadedGuest, source: Bundle, meter: Meter) -> list[object] | Stop | None:
    """The guest's reply, or else why it trapped, if it did."""
    terms = guest.terms
    reply: list[object] | Stop | None = None
    with suppress(OutOfGas):
        # A source cannot steer the compiler about its heap, so a large one pays no surcharge.
        visit = Visit(guest, meter, Allowance(terms.memory_pages, terms.depth), surcharge_pages=0)
        try:
            reply = visit.step((wire.PREPARE, source.text), terms.depth, None)
        except (OutOfGas, Trapped, BadMessage) as ending:
            reply, meter.cycles_left = ending.why if isinstance(ending, Trapped) else None, -1
        visit.tank.spend(visit.end())
    return reply

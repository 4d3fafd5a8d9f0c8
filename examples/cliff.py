"""A grant that pays nothing until a date years ahead, and from then on pays itself out in equal parts.

blocktimer run examples/cliff.toml
"""

import json

import pvm_host

DAY_MS = 86_400_000
# The timer is paid from the balance that holds the grant, so it needs coins of its own beside that.
FEE_RESERVE = 5_000_000_000


class Cliff:
    released = 0

    def init(self, payload):
        """{"beneficiary": address, "total": units, "cliff_days": n, "period_days": n, "parts": n}"""
        terms = json.loads(payload)
        if pvm_host.balance() < terms["total"] + FEE_RESERVE:
            raise ValueError("fund the actor with the whole grant and 5 coins more")
        self.beneficiary = bytes.fromhex(terms["beneficiary"].removeprefix("0x"))
        self.total, self.parts, self.period_ms = terms["total"], terms["parts"], terms["period_days"] * DAY_MS
        self.cliff_ms = _now_ms() + terms["cliff_days"] * DAY_MS
        slots = {"at_ms": self.cliff_ms, "every_ms": self.period_ms, "times": self.parts}
        pvm_host.set_timer("release", gas_limit=100_000, cell_limit=1_000, **slots)

    def release(self):
        """It goes by the date and not by the runs, so anyone may call it, and a missed run loses nothing."""
        vested = max(0, min(self.parts, (_now_ms() - self.cliff_ms) // self.period_ms + 1))
        if amount := self.total * vested // self.parts - self.released:
            self.released += amount
            pvm_host.transfer_balance(self.beneficiary, amount)
            pvm_host.emit_event("Released", b"%d" % amount)


def _now_ms():
    return pvm_host.context()["timestamp_ms"]

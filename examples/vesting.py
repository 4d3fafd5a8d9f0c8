"""A grant that pays itself out in equal parts, after a cliff.

blocktimer run examples/vesting.toml
"""

import json

import pvm_host

# Timers are paid from the balance that holds the grant, so each needs money of its own beside it.
FEE_ALLOWANCE = 500_000_000


class Vesting:
    def init(self, payload):
        """{"beneficiary": address, "total": units, "cliff": blocks, "period": blocks, "parts": count}"""
        terms = json.loads(payload)
        if min(terms["total"], terms["cliff"], terms["period"], terms["parts"]) < 1:
            raise ValueError("total, cliff, period and parts must be 1 or more")
        if pvm_host.balance() < terms["total"] + terms["parts"] * FEE_ALLOWANCE:
            raise ValueError("fund the actor with the whole grant, and half a coin for each part")
        self.beneficiary = bytes.fromhex(terms["beneficiary"].removeprefix("0x"))
        self.total, self.period, self.parts = terms["total"], terms["period"], terms["parts"]
        self.first_height = pvm_host.block_height() + terms["cliff"]
        self.released = 0
        pvm_host.schedule_timer(self.first_height, b"")

    def handle_timer(self, payload):
        self._release()
        if self.released < self.total:
            # Counted from the start, so that a late fire does not delay the later parts.
            pvm_host.schedule_timer(self.first_height + self._parts_vested() * self.period, b"")

    def claim(self, payload):
        """A timer can expire or run out of funds, so the money never depends on one alone."""
        if pvm_host.context()["sender"] != self.beneficiary:
            raise PermissionError("only the beneficiary may claim")
        self._release()

    def sweep(self, payload):
        """Return what the timers did not use."""
        if pvm_host.context()["sender"] != self.deployer:
            raise PermissionError("only the deployer may sweep")
        if self.released < self.total:
            raise ValueError("the grant is not paid out yet")
        pvm_host.transfer_balance(self.deployer, pvm_host.balance())

    def _parts_vested(self):
        elapsed = pvm_host.block_height() - self.first_height
        return max(0, min(self.parts, elapsed // self.period + 1))

    def _release(self):
        amount = self.total * self._parts_vested() // self.parts - self.released
        if amount:
            self.released += amount
            pvm_host.transfer_balance(self.beneficiary, amount)
            pvm_host.emit_event("Released", str(amount).encode())

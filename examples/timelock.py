"""A treasury whose payments wait in a duebook, where all can see them, before anyone may carry them out.

blocktimer run examples/timelock.toml

The deployer proposes, a guardian can veto, and a payment that nobody carries out in time lapses.
"""

import json

import pvm_host

from blocktimer.duebook import Book

DELAY = 20
GRACE = 30
MAX_OPEN = 100


class Timelock:
    def init(self, guardian):
        if len(guardian) != 20:
            raise ValueError("the payload is the guardian's address, as 20 bytes")
        self.guardian = guardian

    def propose(self, payload):
        """{"to": address, "amount": units}. Returns the proposal's number."""
        if pvm_host.context()["sender"] != self.deployer:
            raise PermissionError("only the deployer may propose")
        _read_payment(payload)
        number = _book().schedule(
            self.deployer.hex(), payload.decode(), pvm_host.block_height(), DELAY, GRACE
        )
        return str(number).encode()

    def execute(self, number):
        """Open to anyone: the claim is the authority, and it succeeds at most once."""
        proposal = _book().claim(int(number), pvm_host.block_height())
        pvm_host.transfer_balance(*_read_payment(proposal.payload))
        pvm_host.emit_event("Executed", number)

    def veto(self, number):
        if pvm_host.context()["sender"] not in (self.guardian, self.deployer):
            raise PermissionError("only the guardian or the deployer may veto")
        _book().cancel(int(number), self.deployer.hex())

    def clear(self, number):
        """Open to anyone: it frees the slot of a proposal that has lapsed."""
        _book().expire(int(number), pvm_host.block_height())


def _book():
    return Book(DELAY, DELAY, MAX_OPEN, pvm_host.mapping("proposals/"))


def _read_payment(text):
    payment = json.loads(text)
    to, amount = bytes.fromhex(payment["to"].removeprefix("0x")), payment["amount"]
    if len(to) != 20 or not isinstance(amount, int) or amount < 1:
        raise ValueError("a payment has an address and a whole amount of 1 or more")
    return to, amount

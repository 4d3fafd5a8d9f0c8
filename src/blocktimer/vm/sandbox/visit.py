"""One use of a machine: messages in and out, each paid for, within an allowance of memory and stack."""

import marshal
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from blocktimer.fees.meter import Meter
from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.binary import PAGE
from blocktimer.vm.sandbox.fuel import Tank
from blocktimer.vm.sandbox.loaded import LONGEST_SNAPSHOT, LoadedGuest, Snapshot
from blocktimer.vm.sandbox.machine import Trapped
from blocktimer.vm.sandbox.mailbox import LONGEST_MESSAGE, Stop
from blocktimer.vm.sandbox.messages import BadMessage, parse

_PIECES_IN_A_PAGE = 16
_WHERE_FUEL, _WHERE_ITEMS = 1_000_000, 200
_WHERE = marshal.dumps((wire.WHERE,), wire.FORMAT)


class Allowance(NamedTuple):
    """What the callers have left to a frame."""

    pages: int
    depth: int
    callers: int = 0


class Visit:
    """Its methods raise `OutOfGas`, `Trapped` and `BadMessage` for what the guest did."""

    def __init__(self, guest: LoadedGuest, meter: Meter, allowance: Allowance, surcharge_pages: int) -> None:
        self._guest, self._terms, self._allowance = guest, guest.terms, allowance
        self.tank, self._longest_reply = Tank(meter, guest.terms), 0
        is_pooled = allowance.callers < self._terms.pooled_depth
        self._entry_fuel = self._terms.frame_fuel + (0 if is_pooled else self._terms.machine_fuel)
        self.tank.spend(self._entry_fuel)
        if allowance.pages < 0 or allowance.depth <= 0:
            raise Trapped(Stop.TOO_DEEP)
        self._machine = guest.take_machine()
        header = self._machine.header
        header.pages_left, header.asked_to_grow, header.surcharge_pages = allowance.pages, 0, surcharge_pages

    def step(
        self, message: tuple[Any, ...], depth: int, answer: Callable[["Visit"], None] | None
    ) -> list[Any]:
        """`answer` is called for each question, and uses `receive` and `reply`."""
        machine = self._machine
        self._send(message)
        machine.header.depth = self._step_depth = depth
        machine.line.answer = answer and partial(answer, self)
        try:
            machine.run(self._guest.entry)
        finally:
            machine.line.answer = None
        return self.receive()

    def receive(self, surcharge: int = 0) -> list[Any]:
        header = self._machine.header
        length = header.length
        self.tank.spend(self._lent - header.fuel + surcharge + length * self._terms.byte_fuel)
        if length > LONGEST_MESSAGE:
            raise BadMessage
        return self.tank.parse(self._machine.read(length))

    def reply(self, message: tuple[Any, ...]) -> None:
        self._send(message)
        header = self._machine.header
        self._longest_reply, header.answered = max(self._longest_reply, header.length), True

    def _send(self, message: tuple[Any, ...]) -> None:
        data = marshal.dumps(message, wire.FORMAT)
        self.tank.spend(len(data) * self._terms.byte_fuel)
        if len(data) > LONGEST_MESSAGE:
            raise BadMessage
        self._machine.write(data)
        self._machine.header.fuel = self._lent = self.tank.left

    def left_for_callee(self) -> Allowance:
        """While the guest waits for an answer."""
        header = self._machine.header
        held = self._machine.written() // _PIECES_IN_A_PAGE + self._longest_reply // PAGE
        return Allowance(
            pages=header.pages_left - held,
            depth=self._allowance.depth - (self._step_depth - header.depth),
            callers=self._allowance.callers + 1,
        )

    def snapshot(self) -> Snapshot | None:
        """None unless the steps so far would go the same way in every frame that can pay for them."""
        machine = self._machine
        if (
            self._longest_reply
            or machine.header.asked_to_grow
            or not (length := machine.save(LONGEST_SNAPSHOT))
        ):
            return None
        return Snapshot(machine.read(length), self.tank.spent - self._entry_fuel)

    def apply(self, snapshot: Snapshot) -> None:
        self.tank.spend(snapshot.fuel)
        self._machine.write(snapshot.chunks)
        self._machine.apply(len(snapshot.chunks))

    def where(self, fuel: int) -> Any:
        """What the guest says of its stack after a trap. It is unpaid, and no part of consensus."""
        machine, header = self._machine, self._machine.header
        pages_left, header.pages_left = header.pages_left, 0
        machine.write(_WHERE)
        header.fuel, header.depth = min(fuel, _WHERE_FUEL), self._terms.body_depth
        try:
            machine.resume(self._guest.entry)
            return parse(machine.read(header.length), _WHERE_ITEMS)[0][1:]
        except Exception:
            return []
        finally:
            header.pages_left = pages_left

    def end(self) -> int:
        """Free the machine, and give the fuel that this took. After a fault it is just dropped."""
        has_grown = self._machine.header.pages_left != self._allowance.pages
        return 0 if has_grown else self._guest.give_back(self._machine) * self._terms.chunk_fuel

"""A guest that is ready to run in this process, with its idle machines and its snapshots."""

import threading
from operator import attrgetter
from typing import Any, NamedTuple

from blocktimer.primitives.bounded import BoundedCache
from blocktimer.vm.protocol import Context
from blocktimer.vm.sandbox import guests, native
from blocktimer.vm.sandbox.guest_file import Guest
from blocktimer.vm.sandbox.machine import Machine

LONGEST_SNAPSHOT = 1 << 20
ALL_SNAPSHOTS = 256 << 20

_loaded: dict[str, "LoadedGuest"] = {}
_loading: dict[str, threading.Lock] = {}
"""One for each guest, so that the chain need not wait while its next guest is compiled."""


class Snapshot(NamedTuple):
    """What a body left in memory, and what it cost."""

    chunks: bytes
    fuel: int


class LoadedGuest:
    def __init__(self, guest: Guest) -> None:
        self.terms, self.entry = guest.terms, guest.entry
        self._module, self._image = native.interpreter(guest.module), native.image(guest.image)
        self._context = attrgetter(*self.terms.context_fields)
        self._trigger = attrgetter(*self.terms.trigger_fields)
        self.idle: list[Machine] = []
        """Each is exactly as the base image."""
        self.snapshots = BoundedCache[bytes, Snapshot](ALL_SNAPSHOTS)

    def take_machine(self) -> Machine:
        try:
            return self.idle.pop()
        except IndexError:
            machine = Machine(self._module, self._image)
            machine.header.page_fuel, machine.header.growth_fuel = (
                self.terms.page_fuel,
                self.terms.machine_fuel,
            )
            return machine

    def give_back(self, machine: Machine) -> int:
        """For one whose heap has not grown. Gives the number of chunks that had to be put back."""
        chunks = machine.restore()
        if len(self.idle) < self.terms.pooled_depth:
            self.idle.append(machine)
        return chunks

    def facts(self, context: Context) -> tuple[Any, ...]:
        """A context as this guest reads it."""
        return (*self._context(context), context.trigger and self._trigger(context.trigger))


def load(guest: str) -> LoadedGuest:
    with _loading.setdefault(guest, threading.Lock()):
        if guest not in _loaded:
            _loaded[guest] = LoadedGuest(guests.read(guest))
        return _loaded[guest]

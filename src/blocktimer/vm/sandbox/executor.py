"""The sandboxed executor. Making one is free: its guest is loaded, and built if need be, when first used."""

import sys
from functools import cached_property
from typing import TYPE_CHECKING, Self

import msgspec

from blocktimer.fees.meter import Meter
from blocktimer.primitives.errors import Failure, InvalidActor
from blocktimer.primitives.execution import Outcome
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.actor.syntax.source import BadSource
from blocktimer.vm.protocol import Context, Host
from blocktimer.vm.recursion import reserve_stack
from blocktimer.vm.sandbox import guests, wire
from blocktimer.vm.sandbox.code import Compiled, SandboxCode
from blocktimer.vm.sandbox.stack import on_large_stack, this_thread

if TYPE_CHECKING:
    from blocktimer.vm.sandbox.loaded import LoadedGuest


class SandboxExecutor:
    name = "sandbox"
    fingerprint = wire.FINGERPRINT

    def __init__(self, guest: str | None = None) -> None:
        guests.require_installed()
        # These need the extra's packages.
        from blocktimer.vm.sandbox import compiling, frame, loaded

        self.guest = guest or guests.CURRENT
        self._load, self._compile, self._frame = loaded.load, compiling.compile_source, frame.Frame

    @cached_property
    def loaded(self) -> "LoadedGuest":
        return self._load(self.guest)

    @property
    def sdk_version(self) -> str:
        return self.loaded.terms.sdk_version

    def with_guest(self, guest: str) -> Self:
        return self if guest == self.guest else type(self)(guest)

    def size_of(self, code: SandboxCode) -> int:
        names = sum(
            sum(map(sys.getsizeof, held)) + sys.getsizeof(held) for held in (code.handlers, code.codecs)
        )
        texts = sum(map(sys.getsizeof, {code.source.text, *(file.text for file in code.source.files)}))
        return texts + len(code.compiled.bytecode) + 2 * names

    def start(self) -> None:
        self.loaded.give_back(self.loaded.take_machine())

    def prepare(self, source: str, filename: str = "actor.py") -> SandboxCode:
        return self.prepare_paid(source, filename, None)

    def prepare_paid(self, source: str, filename: str, meter: Meter | None) -> SandboxCode:
        guest = self.loaded
        try:
            text = Bundle(source, filename)
            # Always on a stack of its own, since a running frame may be about to call this source.
            return SandboxCode(text, on_large_stack(lambda: self._compile(guest, text, meter)))
        except BadSource as problem:
            raise InvalidActor(str(problem)) from None

    def prepare_deployed(self, source: str, filename: str) -> SandboxCode:
        try:
            return self.prepare(source, filename)
        except InvalidActor as problem:
            why = str(problem).removeprefix(filename)
            nothing = Compiled(b"", frozenset(), frozenset(), None, False, False, refusal=why)
            return SandboxCode(Bundle(source, filename), nothing)

    @property
    def code_format(self) -> bytes:
        return f"{self.fingerprint} {self.guest}".encode()

    def save(self, code: SandboxCode) -> bytes:
        return msgspec.msgpack.encode(code.compiled, order="sorted")

    def restore(self, saved: bytes, source: str, filename: str) -> SandboxCode:
        return SandboxCode(Bundle(source, filename), msgspec.msgpack.decode(saved, type=Compiled))

    def invoke(
        self,
        code: SandboxCode,
        handler: str | None,
        payload: bytes,
        context: Context,
        host: Host,
        limits: Meter,
    ) -> Outcome:
        if why := code.compiled.refusal:
            return Outcome(
                None, Failure(InvalidActor.code, f"the chain's guest refuses {code.source.filename}{why}")
            )
        if not this_thread.has_room:
            self.start()
            return on_large_stack(lambda: self.invoke(code, handler, payload, context, host, limits))
        reserve_stack()
        return self._frame(self.loaded, code, context, host, limits).run(handler, payload)

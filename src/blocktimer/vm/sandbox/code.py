"""Prepared source. Only the guest ever reads the bytecode, and it only ever gets what it compiled itself."""

from hashlib import sha256

import msgspec

from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.actor.syntax.codecs import Codec


class Compiled(msgspec.Struct, frozen=True, array_like=True):
    bytecode: bytes
    handlers: frozenset[str]
    self_only_handlers: frozenset[str]
    constructor: str | None
    uses_sdk: bool
    checks_senders: bool
    private_handlers: frozenset[str] = frozenset()
    codecs: tuple[tuple[str, Codec], ...] = ()
    stores_cbor: bool = False
    refusal: str = ""
    """Why this guest cannot run a source that an earlier one accepted."""


class SandboxCode:
    def __init__(self, source: Bundle, compiled: Compiled) -> None:
        self.source, self.compiled = source, compiled
        self.key = sha256(compiled.bytecode).digest()
        self.handlers, self.self_only_handlers = compiled.handlers, compiled.self_only_handlers
        self.constructor, self.uses_sdk = compiled.constructor, compiled.uses_sdk
        self.checks_senders, self.private_handlers = compiled.checks_senders, compiled.private_handlers
        self.codecs, self.stores_cbor = dict(compiled.codecs), compiled.stores_cbor

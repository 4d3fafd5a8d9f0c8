"""Calls that look like Python: `chain.at(address).call.add(amount=2)`. `Chain` and `node.Client` share it."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Protocol, Self

from blocktimer.devchain.drafting import AddressLike, Payload, as_bytes
from blocktimer.devchain.sending import Reverted
from blocktimer.devchain.stored import HasStorage, Storage
from blocktimer.insight.interfaces import Interface
from blocktimer.ledger.blocks import Receipt
from blocktimer.ledger.codecs import returned
from blocktimer.primitives import cbor
from blocktimer.primitives.address import Address, parse_address, short, to_hex
from blocktimer.primitives.errors import NO_SUCH_HANDLER, InvalidInput, NotFound, suggest
from blocktimer.vm.protocol import Codec

_Run = Callable[..., Any]
"""Takes a handler's name, its payload, and the options of the transaction or query."""


class _Chain(HasStorage, Protocol):
    def interface(self, actor: Address) -> Interface: ...
    def query(self, actor: Address, handler: str, payload: Payload, *, sender: Any = ...) -> bytes: ...
    def call(
        self,
        actor: Address,
        handler: str,
        payload: Payload,
        *,
        sender: Any = ...,
        gas_limit: int | None = ...,
        value: int = ...,
    ) -> Receipt: ...


class HasHandles:
    def at(self: _Chain, actor: AddressLike) -> "ActorHandle":
        """An actor whose handlers are methods, and whose storage is a mapping."""
        return ActorHandle(self, parse_address(actor, "the actor"))


class NoSuchHandler(NotFound, AttributeError):
    code = NO_SUCH_HANDLER


class ActorHandle(bytes):
    """It is the actor's address too, so it goes wherever one does."""

    address: Address
    handlers: dict[str, Codec]
    storage: Storage
    last_receipt: Receipt | None = None
    """That of the latest `call` through this handle, whether it succeeded or not."""
    _chain: _Chain

    def __new__(cls, chain: _Chain, address: Address) -> Self:
        handle, interface = super().__new__(cls, address), chain.interface(address)
        handle._chain, handle.address, handle.handlers = chain, address, interface.handlers
        handle.storage = Storage(chain, address, "raw" if interface.storage == "raw" else "cbor or bytes")
        return handle

    @property
    def call(self) -> "Handlers":
        """Each sends a transaction. `call(sender=, value=, gas_limit=).add(...)` sets its options."""
        return Handlers(self, "call", self._call, ("sender", "value", "gas_limit"), {})

    @property
    def query(self) -> "Handlers":
        """Each runs read-only and free. `query(sender=).total()` sets who asks."""
        return Handlers(self, "query", self._query, ("sender",), {})

    @property
    def encode(self) -> "Handlers":
        """Each gives the payload that `call` would send, for a timer."""
        return Handlers(self, "encode", lambda _, payload: payload, (), {})

    def _call(self, handler: str, payload: bytes, **options: Any) -> Any:
        self.last_receipt = None
        try:
            self.last_receipt = receipt = self._chain.call(self.address, handler, payload, **options)
        except Reverted as failure:
            self.last_receipt = failure.receipt
            raise
        return returned(receipt.output, self.handlers.get(handler, "raw"))

    def _query(self, handler: str, payload: bytes, **options: Any) -> Any:
        output = self._chain.query(self.address, handler, payload, **options)
        return returned(output, self.handlers.get(handler, "raw"))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is the plain address, as a chain cannot go with it."""
        return bytes, (self.address,)

    def __dir__(self) -> list[str]:
        return ["address", "call", "encode", "handlers", "last_receipt", "query", "storage"]

    def __str__(self) -> str:
        return to_hex(self.address)

    def __repr__(self) -> str:
        return f"<actor {self}: {_listed(self.handlers)}>"


class Handlers:
    """An actor's handlers, as attributes. Its own names are mangled, so that none can hide a handler."""

    def __init__(
        self, actor: ActorHandle, verb: str, run: _Run, allowed: tuple[str, ...], options: dict[str, Any]
    ) -> None:
        self.__actor, self.__verb, self.__run = actor, verb, run
        self.__allowed, self.__options = allowed, options

    def __call__(self, *misplaced: object, **options: Any) -> "Handlers":
        """The same handlers, with options. They come apart from the payload, whose keys may be any."""
        if misplaced or not options.keys() <= set(self.__allowed):
            takes = ", ".join(f"{name}=" for name in self.__allowed) or "nothing"
            raise InvalidInput(
                f"{self.__verb}(...) takes {takes}; give the payload to the handler, as in "
                f"{self.__verb}.add(amount=2)"
            )
        return Handlers(self.__actor, self.__verb, self.__run, self.__allowed, self.__options | options)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith(("__", "_Handlers__")):
            raise AttributeError(name)
        if name not in (handlers := self.__actor.handlers):
            raise NoSuchHandler(f"{short(self.__actor)} has no handler {name!r}; {suggest(name, handlers)}")
        return self[name]

    def __getitem__(self, name: str) -> Callable[..., Any]:
        """Also one that the source does not show, which is taken to be raw."""
        codec = self.__actor.handlers.get(name, "raw")

        def handler(*value: object, **fields: object) -> Any:
            return self.__run(name, payload_for(name, codec, value, fields), **self.__options)

        handler.__name__ = handler.__qualname__ = str(name)
        return handler

    __iter__ = None  # Or Python would iterate through `__getitem__`, for ever.

    def __dir__(self) -> list[str]:
        return list(self.__actor.handlers)

    def __repr__(self) -> str:
        return f"<{self.__verb} {short(self.__actor)}: {_listed(self.__actor.handlers)}>"


def payload_for(handler: str, codec: Codec, given: tuple[object, ...], fields: dict[str, object]) -> bytes:
    if len(given) + bool(fields) > 1:
        raise InvalidInput(f"{handler} takes one payload; give it one value, or keywords, which make a dict")
    if (value := given[0] if given else fields or None) is None:
        return b""
    if codec == "cbor":
        return cbor.encode(value)
    # The chain itself gives JSON to raw handlers. A bare number, though, could as well be meant as binary.
    if codec == "json" or isinstance(value, dict | list | tuple):
        return _json(handler, value)
    if isinstance(value, str | bytes | bytearray | memoryview):
        return as_bytes(value) if isinstance(value, str) else bytes(value)
    raise InvalidInput(
        f"{handler} declares no codec, so it cannot take {type(value).__name__}; "
        "give it bytes or text, or keywords, which go as JSON"
    )


def _json(handler: str, value: object) -> bytes:
    try:
        text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=_address)
        return text.encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"the payload of {handler} goes as JSON, and {error}") from None


def _address(value: object) -> str:
    if isinstance(value, ActorHandle):
        return str(value)
    remedy = "give its .hex()" if isinstance(value, bytes) else "use None, numbers, text, lists and dicts"
    raise TypeError(f"that has no {type(value).__name__}; {remedy}")


def _listed(handlers: Mapping[str, Codec]) -> str:
    return ", ".join(f"{name} ({codec})" for name, codec in handlers.items()) or "no handlers"

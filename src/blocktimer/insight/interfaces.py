"""What an actor's code declares about its bytes."""

from contextlib import suppress

import msgspec

from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import Incompatible
from blocktimer.rules import refusals
from blocktimer.vm.protocol import Codec, codec_of, storage_codec_of


class Interface(msgspec.Struct, frozen=True):
    handlers: dict[str, Codec] = {}
    """Those that the source shows, by name."""
    storage: Codec = "raw"
    """How the actor's style stores a value. Any actor can also store plain bytes."""

    def codec(self, handler: str) -> Codec:
        return self.handlers.get(handler, "raw")


def interface_of(ledger: Ledger, actor: Address) -> Interface:
    if (found := ledger.actors.find(actor)) is None:
        raise refusals.no_such_actor(actor)
    code = found[0]
    return Interface({name: codec_of(code, name) for name in sorted(code.handlers)}, storage_codec_of(code))


def declared(ledger: Ledger, actor: Address, handler: str | None = None) -> Codec:
    """A handler's codec, or without one the storage's. Bytes can be shown even if the code cannot load."""
    with suppress(Incompatible):
        if found := ledger.actors.find(actor):
            return storage_codec_of(found[0]) if handler is None else codec_of(found[0], handler)
    return "raw"

"""A guest as a file: MessagePack inside Zstandard. Its name is the SHA-256 of the MessagePack."""

from hashlib import sha256

import msgspec
import zstandard

from blocktimer.primitives.errors import InvalidInput
from blocktimer.vm.sandbox.terms import Terms

_MOST_UNPACKED = 128 << 20


class Guest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    terms: Terms
    module: bytes
    image: bytes
    """The heap of the booted interpreter, from which every frame starts."""
    entry: int
    """The address in it of the Python function that takes the host's messages."""


def pack(guest: Guest) -> tuple[str, bytes]:
    """Its hash and its file. Compressors differ between versions, so the hash leaves them out."""
    contents = msgspec.msgpack.encode(guest)
    return sha256(contents).hexdigest(), zstandard.compress(contents)


def unpack(data: bytes) -> tuple[str, Guest]:
    try:
        contents = zstandard.ZstdDecompressor().stream_reader(data).read(_MOST_UNPACKED)
        return sha256(contents).hexdigest(), msgspec.msgpack.decode(contents, type=Guest)
    except (zstandard.ZstdError, msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
        raise InvalidInput(
            "this is not a whole guest that this release can read; get the file again, or upgrade blocktimer"
        ) from None

"""ABCI's frames: an unsigned varint length, then that many bytes of one message."""

from collections.abc import Iterator

from google.protobuf.message import DecodeError

from blocktimer.abci.schema import Message, Request
from blocktimer.primitives.errors import BlocktimerError

MAX_FRAME_BYTES = 128 * 1024 * 1024
"""Above CometBFT's largest block, which is 100 MiB."""

_MAX_LENGTH_BYTES = 10


class ProtocolError(BlocktimerError):
    """The other end does not speak ABCI 2.0. Its connection ends, and the application goes on."""

    code = "ERR_ABCI_PROTOCOL"


def varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def frame(message: bytes) -> bytes:
    return varint(len(message)) + message


class FrameReader:
    """Takes a stream in pieces that may end anywhere."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._buffer += data
        return iter(self._next, None)

    def _next(self) -> bytes | None:
        length = 0
        for index, byte in enumerate(self._buffer[:_MAX_LENGTH_BYTES]):
            length |= (byte & 0x7F) << 7 * index
            if length > MAX_FRAME_BYTES:
                raise ProtocolError(f"a frame is longer than the limit of {MAX_FRAME_BYTES:,} bytes")
            if byte < 0x80:
                return self._take(index + 1, length)
        if len(self._buffer) >= _MAX_LENGTH_BYTES:
            raise ProtocolError(f"a frame's length goes on for more than {_MAX_LENGTH_BYTES} bytes")
        return None

    def _take(self, start: int, length: int) -> bytes | None:
        if len(self._buffer) < (end := start + length):
            return None
        message = bytes(self._buffer[start:end])
        del self._buffer[:end]
        return message


def parse_request(message: bytes) -> tuple[str, Message]:
    """The name of the call, and its fields."""
    try:
        request = Request.FromString(message)
    except (DecodeError, UnicodeError):
        raise ProtocolError("a frame holds no ABCI request; only CometBFT may use this address") from None
    if (call := request.WhichOneof("call")) is None:
        raise ProtocolError(
            'a request is of an unknown kind; use CometBFT 0.38 to 0.40 and mempool.type "flood"'
        )
    return call, getattr(request, call)

"""Which handler a timer's payload names: a CBOR envelope, else a JSON one, else `handle_timer`."""

import json

from blocktimer.primitives.jsontext import parse_json

DEFAULT_HANDLER = "handle_timer"
MAX_HANDLER_BYTES = 256

# Only the exact bytes that the Cowboy SDK emits count as an envelope, so no CBOR parser is needed.
_CBOR_START = b"\xa2\x68_handler"
_CBOR_MIDDLE = b"\x68_payload"
_CBOR_TEXT = 0x60
_CBOR_BYTES = 0x40


def route(payload: bytes) -> tuple[str, bytes]:
    """The handler, and what it receives."""
    if not payload:
        return DEFAULT_HANDLER, payload
    routed = _from_cbor(payload) if payload.startswith(_CBOR_START) else _from_json(payload)
    return routed or (DEFAULT_HANDLER, payload)


def may_be_json(payload: bytes) -> bool:
    """Whether routing has to parse it, which is slow."""
    return payload.lstrip().startswith(b"{")


def came_as_json(payload: bytes, inner: bytes) -> bool:
    """Whether `inner`, which `route` gave for this payload, is from a JSON envelope and so is JSON."""
    return inner is not payload and may_be_json(payload)


def envelope(handler: str, payload: bytes = b"") -> bytes:
    """A timer payload that routes `payload` to `handler`."""
    name = handler.encode()
    return (
        _CBOR_START
        + _head(_CBOR_TEXT, len(name))
        + name
        + _CBOR_MIDDLE
        + _head(_CBOR_BYTES, len(payload))
        + payload
    )


def _head(major: int, length: int) -> bytes:
    if length < 24:
        return bytes([major + length])
    width_code = 0 if length < 2**8 else 1 if length < 2**16 else 2
    return bytes([major + 24 + width_code]) + length.to_bytes(1 << width_code)


def _read_string(data: bytes, at: int, major: int) -> tuple[bytes, int] | None:
    info = data[at] - major if at < len(data) else -1
    if not 0 <= info <= 26:
        return None
    start = at + 1 if info < 24 else at + 1 + (1 << info - 24)
    length = info if info < 24 else int.from_bytes(data[at + 1 : start])
    if data[at:start] != _head(major, length) or start + length > len(data):
        return None
    return data[start : start + length], start + length


def _from_cbor(payload: bytes) -> tuple[str, bytes] | None:
    name = _read_string(payload, len(_CBOR_START), _CBOR_TEXT)
    if name is None or not payload.startswith(_CBOR_MIDDLE, name[1]):
        return None
    inner = _read_string(payload, name[1] + len(_CBOR_MIDDLE), _CBOR_BYTES)
    if inner is None or inner[1] != len(payload) or not 1 <= len(name[0]) <= MAX_HANDLER_BYTES:
        return None
    try:
        return name[0].decode(), inner[0]
    except UnicodeDecodeError:
        return None


def _from_json(payload: bytes) -> tuple[str, bytes] | None:
    if not may_be_json(payload):
        return None
    try:
        outer = parse_json(payload)
        name = outer.pop("_handler", None)
        if not isinstance(name, str) or not 1 <= len(name.encode()) <= MAX_HANDLER_BYTES:
            return None
        inner = outer.get("_payload", outer)
        return name, json.dumps(inner, separators=(",", ":"), sort_keys=True, ensure_ascii=False).encode()
    except ValueError:
        return None

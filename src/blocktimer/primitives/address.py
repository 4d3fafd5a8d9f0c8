"""Addresses and ids: raw bytes inside the engine, hexadecimal for people."""

import re
from typing import TypeAlias

from blocktimer.primitives.errors import InvalidInput

Address: TypeAlias = bytes
TimerId: TypeAlias = bytes

ADDRESS_BYTES = 20
TIMER_ID_BYTES = TOKEN_ID_BYTES = _HASH_BYTES = 32

_HEX = re.compile(r"(?:0[xX])?([0-9a-fA-F]*)")


def system_address(number: int) -> Address:
    return number.to_bytes(ADDRESS_BYTES)


ZERO_ADDRESS = system_address(0)
RUNNER_ADDRESS = system_address(0x02)
DEPOSITS_ADDRESS = system_address(0xB0)
"""Holds the coins that are set aside across blocks."""
CRON_ADDRESS = system_address(0xC0)
FAUCET_ADDRESS = system_address(0xFA)
_FIRST_ORDINARY_ADDRESS = system_address(0x100)


def is_reserved(address: Address) -> bool:
    """Whether this is the zero address or lies in the system band, 0x01 to 0xff."""
    return address < _FIRST_ORDINARY_ADDRESS


def to_hex(raw: bytes) -> str:
    return "0x" + raw.hex()


def short(raw: bytes) -> str:
    """Enough of an id or address to recognise it, and to give to `explain`."""
    return to_hex(raw[-1:] if len(raw) == ADDRESS_BYTES and is_reserved(raw) else raw[:5])


def hex_digits(text: str) -> str | None:
    """The digits of hexadecimal text in any letter case, with or without 0x; None if it is not that."""
    match = _HEX.fullmatch(text.strip())
    return match[1].lower() if match else None


def parse_address(value: object, what: str = "address") -> Address:
    return _parse_fixed(value, ADDRESS_BYTES, what)


def parse_timer_id(value: object) -> TimerId:
    return _parse_fixed(value, TIMER_ID_BYTES, "timer id")


def parse_job_id(value: object) -> bytes:
    return _parse_fixed(value, _HASH_BYTES, "a job's id")


def parse_token_id(value: object) -> bytes:
    return _parse_fixed(value, TOKEN_ID_BYTES, "a token's id")


def _parse_fixed(value: object, size: int, what: str) -> bytes:
    if isinstance(value, bytes | bytearray):
        if len(value) == size:
            return bytes(value)
        found = f"{len(value)} bytes"
    elif isinstance(value, str):
        # An actor pays the same for any text, so a long one is not matched.
        digits = hex_digits(value) if len(value.strip()) <= len("0x") + 2 * size else None
        if digits is not None and len(digits) == 2 * size:
            return bytes.fromhex(digits)
        found = repr(value[:80])
    else:
        found = type(value).__name__
    raise InvalidInput(f"{what} must be {size} bytes or {2 * size} hexadecimal digits, not {found}")

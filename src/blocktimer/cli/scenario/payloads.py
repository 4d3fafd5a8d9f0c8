"""Payloads as text, hexadecimal, JSON or CBOR, in which ${name} stands for an address or a token."""

import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from blocktimer.cli.options import parse_hex
from blocktimer.cli.scenario.names import Names
from blocktimer.primitives import cbor
from blocktimer.primitives.errors import InvalidInput

_REFERENCE = re.compile(r"\$(\$?)\{([^{}$]*)\}")


class Encoded(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Exactly one of these is given."""

    text: str | None = None
    hex: str | None = None
    json: Any = None
    cbor: Any = None


Payload = str | Encoded


def payload_bytes(payload: Payload, names: Names) -> bytes:
    if isinstance(payload, str):
        return _fill(payload, names).encode()
    if sum(form is not None for form in msgspec.structs.astuple(payload)) != 1:
        raise InvalidInput("a payload has one form; give exactly one of text, hex, json and cbor")
    if payload.text is not None:
        return payload_bytes(payload.text, names)
    if payload.hex is not None:
        return parse_hex("".join(_fill(payload.hex, names, prefix="").split()), "give it as text")
    if payload.json is not None:
        return json_text(payload.json, names).encode()
    return cbor.encode(_plain(payload.cbor, names, raw_addresses=True))


def is_same(output: bytes, expected: Payload, wanted: bytes) -> bool:
    """`wanted` is the bytes of `expected`. An actor that uses cbor2 writes its floats shorter than those."""
    if isinstance(expected, Encoded) and expected.cbor is not None:
        with suppress(InvalidInput):
            return cbor.encode(cbor.decode(output, any_keys=True)) == wanted
    return output == wanted


def cbor_value(value: object, names: Names) -> object:
    return _plain(value, names, raw_addresses=True)


def json_text(value: object, names: Names) -> str:
    return json.dumps(_plain(value, names, raw_addresses=False), separators=(",", ":"), ensure_ascii=False)


def _fill(text: str, names: Names, prefix: str = "0x") -> str:
    def replacement(match: re.Match[str]) -> str:
        return match[0][1:] if match[1] else prefix + names.address_or_token(match[2]).hex()

    return _REFERENCE.sub(replacement, text)


def _plain(value: object, names: Names, *, raw_addresses: bool) -> object:
    match value:
        case str():
            whole = _REFERENCE.fullmatch(value)
            return (
                names.address_or_token(whole[2])
                if raw_addresses and whole and not whole[1]
                else _fill(value, names)
            )
        case list():
            return [_plain(item, names, raw_addresses=raw_addresses) for item in value]
        case dict():
            return {
                _plain(key, names, raw_addresses=raw_addresses): _plain(
                    item, names, raw_addresses=raw_addresses
                )
                for key, item in value.items()
            }
        case int():
            return value
        case Decimal() if math.isfinite(value):
            return float(value)
    raise InvalidInput(f"a payload cannot hold {value}; put it in quotes")

"""CBOR as the Cowboy SDK speaks it: plain values, keys in canonical order, and every float in eight bytes."""

import math
import struct
from collections.abc import Callable, Iterator, Mapping
from io import BytesIO
from typing import Any, NoReturn

import cbor2

from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.libraries import require_pinned

MAX_NESTING = 64
_LARGE_INTEGER_TAGS = (2, 3)
_SET_TAG = 258
_LISTS = (list, tuple, set, frozenset)
_SCALARS = (type(None), bool, int, float, str, bytes, bytearray)
_CONTAINERS = (dict, list, tuple)


def encode(value: object) -> bytes:
    require_pinned("cbor2")
    _check_plain(value, 0)
    try:
        return cbor2.dumps(value, canonical=True, encoders={float: _write_float})
    except (cbor2.CBORError, UnicodeEncodeError) as error:
        raise InvalidInput(f"the value cannot be written as CBOR: {error}") from None


def decode(data: bytes, *, any_keys: bool = False, stored: bool = False) -> Any:
    """One whole value, or `InvalidInput`. Keys that are numbers can be chosen to collide, so they are
    refused unless the caller asks for `any_keys`. `stored` adds what a plain class can store: sets, and
    floats that are not finite."""
    require_pinned("cbor2")
    stream = BytesIO(data)
    try:
        value = cbor2.load(
            stream,
            semantic_decoders=_OnlyTags((*_LARGE_INTEGER_TAGS, _SET_TAG) if stored else _LARGE_INTEGER_TAGS),
            max_depth=MAX_NESTING + 1,
            allow_duplicate_keys=False,
            strict_hashable_types=not any_keys,
        )
    except cbor2.CBORError as error:
        raise InvalidInput(f"not CBOR of plain values: {error}") from None
    if stream.tell() != len(data):
        raise InvalidInput("not CBOR of one value: more bytes follow it")
    if stored:
        _check_stored(value)
    else:
        _check_plain(value, 0)
    return value


def _check_plain(value: object, depth: int) -> None:
    # Containers come first, as they take the most time for a byte.
    if isinstance(value, _CONTAINERS):
        if depth >= MAX_NESTING:
            raise InvalidInput(f"the value nests deeper than {MAX_NESTING} levels; flatten it")
        for item in (*value, *value.values()) if value and isinstance(value, dict) else value:
            _check_plain(item, depth + 1)
    elif not isinstance(value, _SCALARS):
        raise InvalidInput(
            f"a {type(value).__name__} cannot be sent to an actor; "
            "use None, numbers, text, bytes, lists and dicts"
        )
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidInput(f"{value} cannot be sent to an actor; use a finite number, or None")


def _check_stored(value: object) -> None:
    pending = [value]
    for item in pending:
        if isinstance(item, _SCALARS):
            continue
        if isinstance(item, _LISTS):
            pending += item
        elif isinstance(item, (dict, Mapping)):  # The first is many times quicker to ask about.
            pending += (*item, *item.values())
        else:
            raise InvalidInput("not CBOR of plain values")


def _write_float(encoder: cbor2.CBOREncoder, number: float) -> None:
    # Adding zero turns -0.0, which the SDK refuses, into 0.0.
    encoder.write(struct.pack(">Bd", 0xFB, number + 0.0))


class _OnlyTags(Mapping[int, Callable[..., Any]]):
    """Left to itself, the library would also compile patterns, parse mail and follow shared references."""

    def __init__(self, allowed: tuple[int, ...]) -> None:
        self._allowed = allowed

    def __getitem__(self, tag: int) -> Callable[..., Any]:
        if tag in self._allowed:
            raise KeyError(tag)
        return _refuse_tag

    def __iter__(self) -> Iterator[int]:
        return iter(())

    def __len__(self) -> int:
        return 0


def _refuse_tag(*_: object) -> NoReturn:
    raise ValueError("only large integers may have a tag")

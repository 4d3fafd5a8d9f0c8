"""Metered CBOR and JSON, over plain data only."""

import json
from collections import deque
from collections.abc import Mapping
from typing import Any

import cbor2

from blocktimer.vm.actor.values import SCALARS, exact_scalar, unstorable
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.costs import BYTES_PER_CYCLE, ENCODING, NESTED_ITEM
from blocktimer.vm.inprocess.frame import charge, running
from blocktimer.vm.inprocess.runtime.calls import metered, metered_callbacks
from blocktimer.vm.inprocess.runtime.sets import FrozenSet, OrderedSet, Set
from blocktimer.vm.inprocess.runtime.sizes import (
    as_count,
    built,
    require_bits,
    reserve,
    size,
    too_deep,
    weigh,
)

_SET_TAG = 258
_ARRAY, _MAP, _TAG = 0x80, 0xA0, 0xC0


def encode_cbor(value: Any) -> bytes:
    if type(value) not in SCALARS:
        weigh(value)
        value = _encodable(value, 0)
    data = cbor2.dumps(value, canonical=True)
    charge(ENCODING + len(data) // BYTES_PER_CYCLE)
    return data


def _encodable(value: Any, depth: int) -> Any:
    if type(value) in SCALARS:
        return value
    if depth >= costs.MAX_DATA_DEPTH:
        raise too_deep()
    each = running.frame.rules.costs.stored_item
    if isinstance(value, dict):
        charge(2 * (NESTED_ITEM + each) * len(value))
        return {_encodable(key, depth + 1): _encodable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple, deque)):
        charge((1 + each) * len(value))
        return tuple([_encodable(item, depth + 1) for item in value])
    if isinstance(value, OrderedSet):
        charge(2 * (NESTED_ITEM + each) * len(value))
        members = [_encodable(item, depth + 1) for item in value]
        return cbor2.CBORTag(_SET_TAG, tuple(sorted(members, key=_canonical_order)))
    if (scalar := exact_scalar(value)) is None:
        raise unstorable(value)
    return scalar


def _canonical_order(value: Any) -> tuple[int, bytes]:
    data = cbor2.dumps(value, canonical=True)
    return len(data), data


def decode_cbor(data: bytes) -> Any:
    charge(ENCODING + len(data) // BYTES_PER_CYCLE)
    try:
        value = cbor2.loads(data)
        if type(value) in SCALARS and len(data) < costs.MAX_INT_BITS // 8:
            return value
        decoded = _Decoded(len(data))
        value = decoded.adopt(value, 0)
    except (cbor2.CBORError, ValueError, TypeError, OverflowError, RecursionError):
        # One price and one message, wherever this version of the library gave up.
        charge(len(data))
        raise ValueError("the data is not CBOR of plain values within the limits") from None
    charge((NESTED_ITEM + running.frame.rules.costs.stored_item) * (len(data) - decoded.items_left))
    return value


class _Decoded:
    """Checks what the library decoded, and puts sets in order."""

    def __init__(self, length: int) -> None:
        # Only shared references can make more items than there are bytes.
        self.items_left = length
        self._written: dict[int, tuple[bytes, Any]] = {}

    def adopt(self, value: Any, depth: int, *, key: bool = False) -> Any:
        self.items_left -= 1
        kind = type(value)
        if kind is int:
            require_bits(value.bit_length())
        if kind in SCALARS:
            return value
        if depth >= costs.MAX_DATA_DEPTH or self.items_left < 0:
            raise too_deep()
        depth += 1
        if kind is dict:
            return {
                self.adopt(name, depth, key=True): self.adopt(item, depth) for name, item in value.items()
            }
        if kind is list or kind is tuple:
            return kind([self.adopt(item, depth, key=key) for item in value])
        if kind is set or kind is frozenset:
            members = [self.adopt(item, depth, key=True) for item in sorted(value, key=self._order)]
            return FrozenSet(members) if key else Set(members)
        raise TypeError(kind.__name__)

    def _order(self, member: Any) -> tuple[int, bytes]:
        """As `_canonical_order`. The library's time doubles with each set or map that lies in another."""
        if type(member) in SCALARS:
            return _canonical_order(member)
        if id(member) not in self._written:
            self._written[id(member)] = self._write(member), member  # Holding it keeps its id its own.
        return len(data := self._written[id(member)][0]), data

    def _write(self, value: Any) -> bytes:
        match value:
            case tuple():
                head, parts = _head(_ARRAY, len(value)), list(map(self._order, value))
            case frozenset():
                head, parts = (
                    _head(_TAG, _SET_TAG) + _head(_ARRAY, len(value)),
                    sorted(map(self._order, value)),
                )
            case Mapping():
                pairs = sorted((self._order(key), self._order(item)) for key, item in value.items())
                head, parts = _head(_MAP, len(value)), [part for pair in pairs for part in pair]
            case cbor2.CBORTag():
                head, parts = _head(_TAG, value.tag), [self._order(value.value)]
            case _:
                return _canonical_order(value)[1]
        return head + b"".join(data for _, data in parts)


def _head(major: int, number: int) -> bytes:
    unsigned = cbor2.dumps(number)
    return bytes([major | unsigned[0]]) + unsigned[1:]


def encode_json(value: Any, *, indent: Any = None, default: Any = None, **options: Any) -> Any:
    weigh(value)
    charge(2 * ENCODING)
    reserve(as_count(indent))
    if default is not None:
        convert = metered(default)
        options["default"] = lambda item: _weighed(convert(item))
    encoder = json.JSONEncoder(indent=indent, **options)
    if indent is None and size(encoder.item_separator) + size(encoder.key_separator) == 0:
        return built(encoder.encode(value))
    # Indents and separators repeat, so the text can be far larger than the value.
    parts = []
    for part in json.JSONEncoder.iterencode(encoder, value):
        reserve(len(part), per_cycle=1)
        parts.append(part)
    return "".join(parts)


def _weighed(value: Any) -> Any:
    weigh(value)
    return value


def decode_json(text: Any, **options: Any) -> Any:
    charge(2 * ENCODING + 8 * size(text))
    try:
        value = json.loads(text, **metered_callbacks(options))
    except RecursionError:
        raise too_deep() from None
    _check_json(value, 0)
    return value


def _check_json(value: Any, depth: int) -> None:
    if type(value) is int:
        require_bits(value.bit_length())
    elif type(value) is list or type(value) is dict:
        if depth >= costs.MAX_DATA_DEPTH:
            raise too_deep()
        for item in value.values() if type(value) is dict else value:
            _check_json(item, depth + 1)

"""The SDK's dialect of CBOR in linear time. What is not plain and valid goes to the SDK for a verdict."""

import struct
from collections import Counter
from collections.abc import Callable
from math import isfinite
from typing import Any

_MAX_DEPTH = 256
_WORD = 2**64
_DOUBLE = struct.Struct(">d")
_UNSIGNED, _NEGATIVE, _BYTES, _TEXT, _ARRAY, _MAP, _TAG, _SIMPLE = range(0, 256, 32)
_POSITIVE_BIGNUM, _NEGATIVE_BIGNUM, _FLOAT = 0xC2, 0xC3, 0xFB
_CONSTANTS = {0xF4: False, 0xF5: True, 0xF6: None}
_SINGLE_BYTES = [bytes([value]) for value in range(256)]
_LONG_HEADS = {24: (1, 24), 25: (2, 2**8), 26: (4, 2**16), 27: (8, 2**32)}
"""For each marker: how many bytes follow, and the least number that needs them."""


def _head(major: int, number: int) -> bytes:
    if number < 24:
        return _SINGLE_BYTES[major + number]
    marker = 24 if number < 2**8 else 25 if number < 2**16 else 26 if number < 2**32 else 27
    return _SINGLE_BYTES[major + marker] + number.to_bytes(_LONG_HEADS[marker][0])


def encode(value: Any, theirs: Callable[[Any, int], bytes], depth: int = 0) -> bytes:
    kind = type(value)
    if kind is int and -_WORD <= value < _WORD:
        return _head(_UNSIGNED, value) if value >= 0 else _head(_NEGATIVE, ~value)
    if kind is str:
        data: bytes = value.encode()
        return (_SINGLE_BYTES[_TEXT + len(data)] if len(data) < 24 else _head(_TEXT, len(data))) + data
    if kind is bytes:
        return b"".join((_head(_BYTES, len(value)), value))
    if kind is bool or value is None:
        return b"\xf6" if value is None else b"\xf5" if value else b"\xf4"
    if kind is float and isfinite(value):
        return _SINGLE_BYTES[_FLOAT] + _DOUBLE.pack(value or 0.0)
    if (kind is list or kind is tuple) and depth < _MAX_DEPTH:
        parts = [_head(_ARRAY, len(value))]
        for item in value:
            parts.append(encode(item, theirs, depth + 1))
        return b"".join(parts)
    if kind is dict and depth < _MAX_DEPTH:
        entries: dict[bytes, bytes] = {}
        for key, item in value.items():
            if (data := encode(key, theirs, depth + 1)) in entries:
                return theirs(value, depth)
            entries[data] = encode(item, theirs, depth + 1)
        # The shortest key comes first, and a sort keeps the order of the one before.
        parts = [_head(_MAP, len(entries))]
        for data in sorted(sorted(entries), key=len) if len(entries) > 1 else entries:
            parts += data, entries[data]
        return b"".join(parts)
    return theirs(value, depth)


class Unusual(Exception):
    """The data is invalid, or needs more care than `Reader` takes."""


class Reader:
    __slots__ = ("_data", "_position", "_spend", "containers", "items")

    def __init__(self, data: bytes, spend: Callable[[int], None]) -> None:
        self._data, self._position, self._spend = data, 0, spend
        self.items = self.containers = 0

    def whole(self) -> Any:
        try:
            value = self._read(0)
        except (LookupError, TypeError, UnicodeDecodeError, struct.error):
            raise Unusual from None
        # A value that is cut short leaves the position past the end.
        if self._position != len(self._data):
            raise Unusual
        return value

    def _read(self, depth: int) -> Any:
        data, at = self._data, self._position + 1
        first = data[at - 1]
        self._position = at
        if first < 24:
            return first
        number = first & 31
        major = first - number
        if major >= _TAG:
            return _CONSTANTS[first] if first in _CONSTANTS else self._read_number(first, depth)
        if number >= 24:
            width, least = _LONG_HEADS[number]
            number = int.from_bytes(data[at : at + width])
            self._position = at = at + width
            if number < least:
                raise Unusual
        if major <= _NEGATIVE:
            return number if major == _UNSIGNED else ~number
        if major <= _TEXT:
            self._position = at + number
            return data[at : at + number] if major == _BYTES else data[at : at + number].decode()
        if depth >= _MAX_DEPTH:
            raise Unusual
        self.containers += 1
        if major == _MAP:
            return self._read_map(number, depth + 1) if number else {}
        items = []
        while number:
            items.append(self._read(depth + 1))
            number -= 1
        self.items += len(items)
        return items

    def _read_map(self, length: int, depth: int) -> dict[Any, Any]:
        entries: dict[Any, Any] = {}
        previous, hashes = b"", None
        for _ in range(length):
            start = self._position
            key = self._read(depth)
            encoded = self._data[start : self._position]
            if len(encoded) < len(previous) or (len(encoded) == len(previous) and encoded <= previous):
                raise Unusual
            if type(key) is int and len(encoded) > 9:
                # Large integers can be chosen to share a hash, and then each is compared with all before it.
                hashes = hashes or Counter[int]()
                self._spend(hashes[hash(key)])
                hashes[hash(key)] += 1
            if key in entries:
                raise Unusual
            entries[key], previous = self._read(depth), encoded
        self.items += 2 * length
        return entries

    def _read_number(self, first: int, depth: int) -> int | float:
        if first == _FLOAT:
            number: float = _DOUBLE.unpack_from(self._data, self._position)[0]
            self._position += _DOUBLE.size
            if isfinite(number):
                return number or 0.0
        elif first in (_POSITIVE_BIGNUM, _NEGATIVE_BIGNUM) and depth < _MAX_DEPTH:
            digits = self._read(depth + 1)
            if type(digits) is bytes and len(digits) > 8 and digits[0]:
                return int.from_bytes(digits) if first == _POSITIVE_BIGNUM else ~int.from_bytes(digits)
        raise Unusual

"""Canonical CBOR of plain values, byte for byte as cbor2 writes it. That library is native code."""

from collections import deque
from struct import error as ShortRead
from struct import pack, unpack_from
from typing import Any

from blocktimer.vm.actor.values import exact_scalar, unstorable

MAX_DEPTH = 64
_UNSIGNED, _NEGATIVE, _BYTES, _TEXT, _ARRAY, _MAP, _TAG, _SIMPLE = range(0, 256, 32)
_BIG, _BIG_NEGATIVE, _SET = 2, 3, 258
_FIRST_LONG, _OPEN_ENDED, _BREAK = 24, 31, 0xFF
_CONSTANTS = {0xF4: False, 0xF5: True, 0xF6: None}
_FLOATS = {0xF9: ">e", 0xFA: ">f", 0xFB: ">d"}
_SINGLE, _SINGLE_SIGN, _SINGLE_INFINITY = 0xFA, 1 << 31, 0x7F80_0000
_SINGLE_BYTES = [bytes([number]) for number in range(256)]


def encode(value: Any, depth: int = 0, is_key: bool = False) -> bytes:
    kind = type(value)
    if kind is int:
        return _integer(value)
    if kind is str:
        return _head(_TEXT, len(data := str.encode(value))) + data
    if kind is bytes:
        return b"".join((_head(_BYTES, len(value)), value))
    if value is None or kind is bool:
        return b"\xf6" if value is None else b"\xf5" if value else b"\xf4"
    if kind is float:
        return _float(value)
    if depth >= MAX_DEPTH:
        raise ValueError(f"data may nest at most {MAX_DEPTH} levels deep; flatten it")
    return _compound(value, depth + 1, is_key)


def _compound(value: Any, depth: int, is_key: bool) -> bytes:
    if isinstance(value, dict):
        if is_key:
            raise TypeError("a dict cannot be stored as a key or in a set; use a tuple of its items")
        pairs = {encode(key, depth, True): encode(item, depth) for key, item in value.items()}
        return _head(_MAP, len(pairs)) + b"".join([key + pairs[key] for key in _in_order(pairs)])
    if isinstance(value, (list, tuple, deque)):
        items = [encode(item, depth, is_key) for item in value]
        return _head(_ARRAY, len(items)) + b"".join(items)
    if isinstance(value, (set, frozenset)):
        members = _in_order([encode(member, depth, True) for member in value])
        return _head(_TAG, _SET) + _head(_ARRAY, len(members)) + b"".join(members)
    if (scalar := exact_scalar(value)) is None:
        raise unstorable(value)
    return encode(scalar)


def _in_order(encoded: Any) -> list[bytes]:
    """The shorter first, and then by their bytes."""
    return sorted(sorted(encoded), key=len)


def _head(major: int, number: int) -> bytes:
    if number < _FIRST_LONG:
        return _SINGLE_BYTES[major | number]
    width = 0 if number < 1 << 8 else 1 if number < 1 << 16 else 2 if number < 1 << 32 else 3
    return _SINGLE_BYTES[major | _FIRST_LONG + width] + number.to_bytes(1 << width)


def _integer(number: int) -> bytes:
    major, tag, size = (_UNSIGNED, _BIG, number) if number >= 0 else (_NEGATIVE, _BIG_NEGATIVE, ~number)
    if size < 1 << 64:
        return _head(major, size)
    return _head(_TAG, tag) + encode(size.to_bytes((size.bit_length() + 7) // 8))


def _float(number: float) -> bytes:
    """In the shortest form that loses nothing."""
    for first, form in _FLOATS.items():
        try:
            if unpack_from(form, data := pack(form, number))[0] == number:
                return _SINGLE_BYTES[first] + data
        except OverflowError:
            continue
    return b"\xf9\x7e\x00"  # Only a NaN differs from itself.


def decode(data: bytes) -> Any:
    try:
        return _item(bytes(memoryview(data)), 0, 0, False)[0]
    except (LookupError, ShortRead, TypeError, ValueError):
        raise ValueError("the data is not CBOR of plain values within the limits") from None


def _item(data: bytes, at: int, depth: int, is_key: bool) -> tuple[Any, int]:
    """The value that starts there, and where it ends. A key and all that is in it must be hashable."""
    first, at = data[at], at + 1
    major, number = first & 0xE0, first & 0x1F
    if major == _SIMPLE:
        if first in _CONSTANTS:
            return _CONSTANTS[first], at
        return _read_float(data, at, first), at + (1 << number - _FIRST_LONG)
    if number == _OPEN_ENDED and _BYTES <= major <= _MAP:
        return _open_ended(data, at, major, depth, is_key)
    if number >= _FIRST_LONG:
        width = (1, 2, 4, 8)[number - _FIRST_LONG]
        number, at = int.from_bytes(_take(data, at, width)), at + width
    if major <= _NEGATIVE:
        return ~number if major else number, at
    if major <= _TEXT:
        content = _take(data, at, number)
        return content.decode() if major == _TEXT else content, at + number
    if major == _TAG:
        return _tagged(data, at, number, depth, is_key)
    return _container(data, at, major, number, depth, is_key)


def _read_float(data: bytes, at: int, first: int) -> Any:
    # The guest's NaNs lose their payload, so its `struct` would turn a signalling one into infinity.
    if first == _SINGLE and unpack_from(">I", data, at)[0] & ~_SINGLE_SIGN > _SINGLE_INFINITY:
        return float("nan")
    return unpack_from(_FLOATS[first], data, at)[0]


def _take(data: bytes, at: int, count: int) -> bytes:
    if at + count > len(data):
        raise ValueError
    return data[at : at + count]


def _tagged(data: bytes, at: int, tag: int, depth: int, is_key: bool) -> tuple[Any, int]:
    if tag == _SET and data[at] & 0xE0 == _ARRAY:
        members, at = _item(data, at, depth, True)
        return frozenset(members) if is_key else set(members), at
    if tag in (_BIG, _BIG_NEGATIVE) and data[at] & 0xE0 == _BYTES:
        digits, at = _item(data, at, depth, False)
        return int.from_bytes(digits) if tag == _BIG else ~int.from_bytes(digits), at
    raise ValueError


def _open_ended(data: bytes, at: int, major: int, depth: int, is_key: bool) -> tuple[Any, int]:
    if major >= _ARRAY:
        return _container(data, at, major, None, depth, is_key)
    parts: list[Any] = []
    while data[at] != _BREAK:
        if not major <= data[at] < major | _OPEN_ENDED:
            raise ValueError
        part, at = _item(data, at, depth, False)
        parts.append(part)
    return "".join(parts) if major == _TEXT else b"".join(parts), at + 1


def _container(
    data: bytes, at: int, major: int, count: int | None, depth: int, is_key: bool
) -> tuple[Any, int]:
    if depth >= MAX_DEPTH or (is_key and major == _MAP):
        raise ValueError
    items: list[Any] = []
    while len(items) != count and (count is not None or data[at] != _BREAK):
        item, at = _item(data, at, depth + 1, is_key or major == _MAP)
        if major == _MAP:
            value, at = _item(data, at, depth + 1, False)
            item = (item, value)
        items.append(item)
    return dict(items) if major == _MAP else tuple(items) if is_key else items, at + (count is None)

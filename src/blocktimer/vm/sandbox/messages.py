"""Reading what the guest sends. An actor can forge all of it, so Python's own `marshal` is not safe."""

from struct import Struct
from struct import error as ShortRead
from typing import Any

MOST_INTEGER_BITS = 4_096
MAX_DEPTH = 6

_NONE, _SMALL_INTEGER, _INTEGER, _BYTES, _TEXT = b"Nilsu"
_SEQUENCES = frozenset(b"[(")
_DIGIT_BITS = 15
_TEXT_BYTES_IN_AN_ITEM = 64
"""The chain matches, quotes and stores text, which takes far longer than copying bytes."""
_number_at = Struct("<i").unpack_from


class BadMessage(Exception):
    pass


class TooManyItems(Exception):
    pass


def parse(data: bytes, most_items: int) -> tuple[list[Any], int]:
    """A list of None, integers, bytes, text and lists, and how many items it has at all depths."""
    try:
        items, end, left = _items(data, 0, 1, most_items, 0)
    except (IndexError, ShortRead, UnicodeDecodeError):
        raise BadMessage from None
    if end != len(data) or type(items[0]) is not list:
        raise BadMessage
    return items[0], most_items - left


def _items(data: bytes, at: int, count: int, left: int, depth: int) -> tuple[list[Any], int, int]:
    if depth > MAX_DEPTH or count > len(data) - at:
        raise BadMessage
    if (left := left - count) < 0:
        raise TooManyItems
    items: list[Any] = []
    for _ in range(count):
        if (kind := data[at]) == _NONE:
            items.append(None)
            at += 1
            continue
        (number,) = _number_at(data, at + 1)
        at += 5
        if kind == _SMALL_INTEGER:
            items.append(number)
        elif kind == _INTEGER:
            digits = abs(number)
            items.append(_integer(data, at, digits) * (-1 if number < 0 else 1))
            at, left = at + 2 * digits, left - digits // 2
        elif not 0 <= number <= len(data) - at:
            raise BadMessage
        elif kind == _BYTES:
            items.append(data[at : (at := at + number)])
        elif kind in _SEQUENCES:
            inner: list[Any] = []
            if number or depth == MAX_DEPTH:  # Most questions end in an empty list of options.
                inner, at, left = _items(data, at, number, left, depth + 1)
            items.append(inner)
        elif kind == _TEXT:
            items.append(data[at : (at := at + number)].decode())
            left -= number // _TEXT_BYTES_IN_AN_ITEM
        else:
            raise BadMessage
        if left < 0:
            raise TooManyItems
    return items, at, left


def _integer(data: bytes, at: int, digits: int) -> int:
    if (digits - 1) * _DIGIT_BITS >= MOST_INTEGER_BITS:
        raise BadMessage
    number = 0
    for place in reversed(range(at, at + 2 * digits, 2)):
        if (digit := data[place] | data[place + 1] << 8) >> _DIGIT_BITS:
            raise BadMessage
        number = number << _DIGIT_BITS | digit
    has_leading_zero = number.bit_length() <= (digits - 1) * _DIGIT_BITS
    if has_leading_zero or number >> MOST_INTEGER_BITS:
        raise BadMessage
    return number

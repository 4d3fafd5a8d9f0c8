"""WebAssembly's binary format: its numbers, names, vectors and sections."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import TypeVar

T = TypeVar("T")

MAGIC = b"\0asm\1\0\0\0"
PAGE = 65_536
_LONGEST_NUMBER = 10


class Section(IntEnum):
    CUSTOM = 0
    TYPE = 1
    IMPORT = 2
    FUNCTION = 3
    TABLE = 4
    MEMORY = 5
    GLOBAL = 6
    EXPORT = 7
    START = 8
    ELEMENT = 9
    CODE = 10
    DATA = 11
    DATA_COUNT = 12


class Kind(IntEnum):
    """Of an import or an export."""

    FUNCTION = 0
    TABLE = 1
    MEMORY = 2
    GLOBAL = 3


class Malformed(ValueError):
    """A module is damaged, or uses something that the linker does not know and so could not meter."""


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    @property
    def is_done(self) -> bool:
        return self.at >= len(self.data)

    def byte(self) -> int:
        if self.at >= len(self.data):
            raise Malformed("the module ends too soon")
        self.at += 1
        return self.data[self.at - 1]

    def take(self, count: int) -> bytes:
        if count > len(self.data) - self.at:
            raise Malformed("the module ends too soon")
        self.at += count
        return self.data[self.at - count : self.at]

    def expect(self, wanted: bytes, what: str) -> None:
        if self.take(len(wanted)) != wanted:
            raise Malformed(f"expected {what}")

    def unsigned(self) -> int:
        number = 0
        for place in range(_LONGEST_NUMBER):
            byte = self.byte()
            number |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                return number
        raise Malformed("a number is too long")

    def signed(self) -> int:
        start, number = self.at, self.unsigned()
        bits = 7 * (self.at - start)
        return number - (1 << bits) if number >> bits - 1 else number

    def sized(self) -> bytes:
        return self.take(self.unsigned())

    def name(self) -> str:
        try:
            return self.sized().decode()
        except UnicodeDecodeError:
            raise Malformed("a name is not UTF-8") from None

    def vector(self, read: Callable[["Reader"], T]) -> list[T]:
        """Each item takes a byte or more, so a false count soon runs out of module."""
        return [read(self) for _ in range(self.unsigned())]


def item(items: Sequence[T], index: int, what: str) -> T:
    """The one that a module names by its index."""
    if not 0 <= index < len(items):
        raise Malformed(f"there is no {what} {index}")
    return items[index]


def unsigned(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + unsigned(number >> 7)


def signed(number: int) -> bytes:
    return (
        bytes([number & 0x7F]) if -64 <= number < 64 else bytes([number & 0x7F | 0x80]) + signed(number >> 7)
    )


def sized(data: bytes) -> bytes:
    return unsigned(len(data)) + data


def name(text: str) -> bytes:
    return sized(text.encode())


def vector(items: Sequence[bytes]) -> bytes:
    return unsigned(len(items)) + b"".join(items)


def limits(least: int, most: int) -> bytes:
    return b"\1" + unsigned(least) + unsigned(most)


def export(field: str, kind: Kind, index: int) -> bytes:
    return name(field) + bytes([kind]) + unsigned(index)


def module(sections: Mapping[Section, Sequence[bytes]]) -> bytes:
    return MAGIC + b"".join(
        bytes([section]) + sized(vector(sections[section])) for section in sorted(sections)
    )

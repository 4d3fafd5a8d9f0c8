"""Reading a shared library: a module that can be placed anywhere in a memory and a table."""

from dataclasses import dataclass, field
from typing import NamedTuple

from blocktimer.vm.sandbox.binary import MAGIC, Kind, Malformed, Reader, Section, item
from blocktimer.vm.sandbox.builder import opcodes as op
from blocktimer.vm.sandbox.builder.instructions import value_type

ALIGNMENT_BITS = 6
"""Each library's data starts at a multiple of 64."""


class Signature(NamedTuple):
    parameters: bytes
    results: bytes


class Import(NamedTuple):
    module: str
    field: str


class Constant(NamedTuple):
    """A number plus some imported globals, which is known once the library is placed."""

    number: int
    globals: list[int]


@dataclass(eq=False)
class Library:
    memory_size: int = 0
    table_size: int = 0
    signatures: list[Signature] = field(default_factory=list)
    imported_functions: list[tuple[Import, int]] = field(default_factory=list)
    imported_globals: list[Import] = field(default_factory=list)
    function_types: list[int] = field(default_factory=list)
    bodies: list[bytes] = field(default_factory=list)
    globals: list[Constant] = field(default_factory=list)
    exports: list[tuple[str, int, int]] = field(default_factory=list)
    """Each as (name, kind, index)."""
    start: int | None = None
    elements: list[tuple[Constant, list[int]]] = field(default_factory=list)
    data: list[tuple[Constant, bytes]] = field(default_factory=list)

    def signature(self, index: int) -> Signature:
        return item(self.signatures, index, "type")


def read_library(data: bytes) -> Library:
    """Raises `Malformed`, and nothing else."""
    library, reader = Library(), Reader(data)
    reader.expect(MAGIC, "a WebAssembly module")
    while not reader.is_done:
        section, contents = reader.byte(), Reader(reader.sized())
        _read_section(library, section, contents)
        if section != Section.CUSTOM and not contents.is_done:
            raise Malformed(f"section {section} is longer than its contents")
    if len(library.function_types) != len(library.bodies):
        raise Malformed("the functions and their bodies differ in number")
    return library


def _read_section(library: Library, section: int, reader: Reader) -> None:
    match section:
        case Section.CUSTOM:
            if reader.sized() == b"dylink.0":
                _read_sizes(library, reader)
        case Section.TYPE:
            library.signatures = reader.vector(_signature)
        case Section.IMPORT:
            reader.vector(lambda entry: _read_import(library, entry))
        case Section.FUNCTION:
            library.function_types = reader.vector(Reader.unsigned)
        case Section.GLOBAL:
            library.globals = reader.vector(_global)
        case Section.EXPORT:
            library.exports = reader.vector(lambda entry: (entry.name(), entry.byte(), entry.unsigned()))
        case Section.START:
            library.start = reader.unsigned()
        case Section.ELEMENT:
            library.elements = reader.vector(lambda entry: (_place(entry), entry.vector(Reader.unsigned)))
        case Section.CODE:
            library.bodies = reader.vector(Reader.sized)
        case Section.DATA:
            library.data = reader.vector(lambda entry: (_place(entry), entry.sized()))
        case Section.DATA_COUNT:
            reader.unsigned()
        case _:
            raise Malformed(f"a shared library has no section {section}")


def _read_sizes(library: Library, reader: Reader) -> None:
    reader.expect(b"\1", "the library's sizes")
    sizes = Reader(reader.sized())
    library.memory_size, alignment_bits, library.table_size = (sizes.unsigned() for _ in range(3))
    if alignment_bits > ALIGNMENT_BITS:
        raise Malformed("a library needs a wider alignment than it would get")


def _signature(reader: Reader) -> Signature:
    reader.expect(b"\x60", "a function's type")
    return Signature(bytes(reader.vector(value_type)), bytes(reader.vector(value_type)))


def _read_import(library: Library, reader: Reader) -> None:
    wanted = Import(reader.name(), reader.name())
    match reader.byte():
        case Kind.FUNCTION:
            library.imported_functions.append((wanted, reader.unsigned()))
        case Kind.GLOBAL:
            reader.take(2)
            library.imported_globals.append(wanted)
        case Kind.TABLE:
            reader.byte()
            _skip_limits(reader)
        case Kind.MEMORY:
            _skip_limits(reader)
        case kind:
            raise Malformed(f"an import is of the unknown kind {kind}")


def _skip_limits(reader: Reader) -> None:
    has_most = reader.byte() & 1
    for _ in range(1 + has_most):
        reader.unsigned()


def _global(reader: Reader) -> Constant:
    # A variable would be state outside the memory, which no reset would put back.
    reader.expect(bytes([op.I32, 0]), "a constant address")
    return _constant(reader)


def _place(reader: Reader) -> Constant:
    reader.expect(b"\0", "a segment with a fixed place")
    return _constant(reader)


def _constant(reader: Reader) -> Constant:
    number, added = 0, []
    while (opcode := reader.byte()) != op.END:
        if opcode == op.I32_CONST:
            number += reader.signed()
        elif opcode == op.GLOBAL_GET:
            added.append(reader.unsigned())
        elif opcode != op.I32_ADD:
            raise Malformed("a constant is more than a sum")
    return Constant(number, added)

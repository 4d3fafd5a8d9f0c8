"""Joining libraries into one instrumented module, which imports two memories and one function."""

from collections.abc import Sequence
from typing import NamedTuple

from blocktimer.vm.sandbox import binary
from blocktimer.vm.sandbox.binary import PAGE, Kind, Malformed, Section, limits, name, sized, unsigned, vector
from blocktimer.vm.sandbox.builder import opcodes as op
from blocktimer.vm.sandbox.builder.emit import i32, i64, plain, stop
from blocktimer.vm.sandbox.builder.instructions import read_body
from blocktimer.vm.sandbox.builder.instrument import instrumented
from blocktimer.vm.sandbox.builder.layout import DIRTY_PAGES, MAILBOX_PAGES, STACK_TOP, Memory
from blocktimer.vm.sandbox.builder.library import Library, Signature
from blocktimer.vm.sandbox.builder.placement import Function, Missing, Placement
from blocktimer.vm.sandbox.builder.relocate import CROSS, Relocator
from blocktimer.vm.sandbox.mailbox import MOST_PAGES, Stop

_FUNCTION_REFERENCE = b"\x70"
_START_UP = ("__wasm_apply_data_relocs", "_initialize")


class Linked(NamedTuple):
    module: bytes
    memory: bytes
    """The heap as the libraries expect to find it."""
    start_up: list[str]
    """Exports to call, in this order, before any other."""
    slots: dict[str, int]


def link(
    glue: Library, libraries: Sequence[Library], exports: Sequence[str] = (), addresses_of: Sequence[str] = ()
) -> Linked:
    """The glue is trusted and is not instrumented. The module exports all that it does, and `exports`.

    `addresses_of` are the functions of the glue that a library may call through a pointer.
    """
    placement = Placement(glue, libraries)
    slots = {field: placement.slot(placement.of_glue[field]) for field in addresses_of}
    start_up = {f"start {step}": function for step, function in enumerate(_start_up(placement, libraries))}
    exported = placement.of_glue | {field: placement.functions[field] for field in exports}
    relocator = Relocator(placement, glue)
    numbers = {field: relocator.number(function) for field, function in (exported | start_up).items()}
    types, bodies = _reachable_functions(placement, relocator, glue)
    heap = bytes([Kind.MEMORY]) + limits(len(placement.memory) // PAGE, MOST_PAGES)
    sections = {
        Section.TYPE: [b"\x60" + sized(taken) + sized(given) for taken, given in relocator.signatures],
        Section.IMPORT: [
            name(CROSS.module) + name(CROSS.field) + bytes([Kind.FUNCTION, 0]),
            name("host") + name("heap") + heap,
            name("host") + name("base") + heap,
        ],
        Section.FUNCTION: types,
        Section.TABLE: [_FUNCTION_REFERENCE + limits(placement.table_size, placement.table_size)],
        Section.MEMORY: [limits(pages, pages) for pages in (DIRTY_PAGES, MAILBOX_PAGES)],
        Section.GLOBAL: [
            bytes([kind, True]) + first + plain(op.END)
            for kind, first in (
                (op.I32, i32(STACK_TOP)),
                (op.I64, i64(0)),
                (op.I32, i32(0)),
                (op.I32, i32(0)),
            )
        ],
        Section.EXPORT: [
            binary.export("mailbox", Kind.MEMORY, Memory.MAILBOX),
            *(binary.export(field, Kind.FUNCTION, number) for field, number in numbers.items()),
        ],
        Section.ELEMENT: [_elements(placement, relocator)],
        Section.CODE: bodies,
    }
    return Linked(binary.module(sections), bytes(placement.memory), list(start_up), slots)


def _start_up(placement: Placement, libraries: Sequence[Library]) -> list[Function]:
    """A library stands on the later ones, so they start first."""
    steps = [(library, library.start) for library in reversed(libraries)]
    for wanted in _START_UP:
        steps += [
            (library, index)
            for library in reversed(libraries)
            for field, kind, index in library.exports
            if (field, kind) == (wanted, Kind.FUNCTION)
        ]
    return [placement.function(library, index) for library, index in steps if index is not None]


def _reachable_functions(
    placement: Placement, relocator: Relocator, glue: Library
) -> tuple[list[bytes], list[bytes]]:
    """Their types and bodies. The platforms' builds of libc differ in a function that nothing reaches."""
    types, bodies = list[bytes](), list[bytes]()
    while True:
        # Rewriting a body can name more functions, and can put more in the table.
        for function in placement.table.values():
            relocator.number(function)
        if not (pending := relocator.functions[len(bodies) :]):
            return types, bodies
        for function in pending:
            signature, body = _rewritten(function, relocator, glue)
            types.append(unsigned(relocator.type_number(signature)))
            bodies.append(sized(body))


def _rewritten(function: Function, relocator: Relocator, glue: Library) -> tuple[Signature, bytes]:
    if isinstance(function, Missing):
        return function.signature, vector([]) + stop(Stop.NO_SYSTEM) + plain(op.END)
    library, signature = function.library, function.signature
    body = read_body(library.bodies[function.body])
    body.instructions[:] = [relocator.relocated(library, instruction) for instruction in body.instructions]
    if library is glue:
        groups, code = body.locals, b"".join(instruction.code for instruction in body.instructions)
    else:
        groups, code = instrumented(body, len(signature.parameters))
    return signature, vector([unsigned(count) + bytes([kind]) for count, kind in groups]) + code


def _elements(placement: Placement, relocator: Relocator) -> bytes:
    slots = range(1, placement.table_size)
    if len(placement.table) != placement.table_size - 1:
        raise Malformed("a library does not fill its part of the table")
    functions = [unsigned(relocator.number(placement.table[slot])) for slot in slots]
    return b"\0" + i32(1) + plain(op.END) + vector(functions)

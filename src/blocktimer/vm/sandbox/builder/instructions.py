"""Reading a function's body as instructions."""

from typing import NamedTuple

from blocktimer.vm.sandbox.binary import Malformed, Reader
from blocktimer.vm.sandbox.builder import opcodes as op
from blocktimer.vm.sandbox.builder.opcodes import Operands

_MOST_LOCALS = 50_000


class Instruction(NamedTuple):
    opcode: int
    code: bytes
    """All its bytes."""
    number: int = 0
    """The index that it names, or the offset that it adds to an address."""
    memory: int = 0
    """The highest-numbered memory that it touches."""


class Body(NamedTuple):
    locals: list[tuple[int, int]]
    """Groups of (how many, type)."""
    instructions: list[Instruction]


def read_body(data: bytes) -> Body:
    reader = Reader(data)
    groups = reader.vector(lambda group: (group.unsigned(), value_type(group)))
    if sum(count for count, _ in groups) > _MOST_LOCALS:
        raise Malformed("a function has too many locals")
    instructions = []
    while not reader.is_done:
        start, opcode = reader.at, reader.byte()
        if opcode == op.PREFIX:
            opcode = op.PREFIX << 8 | reader.byte()
        if (operands := op.OPERANDS.get(opcode)) is None:
            raise Malformed(f"the opcode {opcode:#x} has no price")
        number, memory = _read_operands(reader, operands)
        instructions.append(Instruction(opcode, data[start : reader.at], number, memory))
    return Body(groups, instructions)


def value_type(reader: Reader) -> int:
    if (kind := reader.byte()) not in op.VALUE_TYPES:
        raise Malformed(f"the type {kind:#x} is not a number")
    return kind


def _read_operands(reader: Reader, operands: Operands) -> tuple[int, int]:
    """The instruction's `number` and `memory`."""
    match operands:
        case Operands.NUMBER:
            return reader.unsigned(), 0
        case Operands.NONE:
            pass
        case Operands.ADDRESS:
            memory = reader.unsigned() if reader.unsigned() & op.NAMES_A_MEMORY else 0
            return reader.unsigned(), memory
        case Operands.RESULT_TYPE:
            if reader.byte() not in (op.NO_RESULT, *op.VALUE_TYPES):
                raise Malformed("a block has several results")
        case Operands.LABELS:
            reader.vector(Reader.unsigned)
            reader.unsigned()
        case Operands.TYPE_AND_TABLE:
            signature = reader.unsigned()
            if reader.unsigned():
                raise Malformed("a call goes through a second table")
            return signature, 0
        case Operands.FOUR_BYTES:
            reader.take(4)
        case Operands.EIGHT_BYTES:
            reader.take(8)
        case Operands.MEMORY:
            return 0, reader.unsigned()
        case Operands.TWO_MEMORIES:
            return 0, max(reader.unsigned(), reader.unsigned())
    return 0, 0

"""The instructions that a library may hold, and the fuel of each. Any other is refused."""

from enum import Enum, auto

UNREACHABLE, NOP, BLOCK, LOOP, IF, ELSE, END = 0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x0B
BR, BR_IF, BR_TABLE, RETURN, CALL, CALL_INDIRECT, DROP, SELECT = (
    0x0C,
    0x0D,
    0x0E,
    0x0F,
    0x10,
    0x11,
    0x1A,
    0x1B,
)
LOCAL_GET, LOCAL_SET, LOCAL_TEE, GLOBAL_GET, GLOBAL_SET = 0x20, 0x21, 0x22, 0x23, 0x24
I32_STORE8, MEMORY_SIZE, MEMORY_GROW = 0x3A, 0x3F, 0x40
I32_CONST, I64_CONST, F32_CONST, F64_CONST = 0x41, 0x42, 0x43, 0x44
I32_LT_S, I64_LT_S, I32_ADD, I32_SUB, I32_SHR_U, I64_SUB = 0x48, 0x53, 0x6A, 0x6B, 0x76, 0x7D
PREFIX = 0xFC
"""Begins an opcode of two bytes."""
MEMORY_COPY, MEMORY_FILL = 0xFC0A, 0xFC0B

I32, I64, F32, F64, NO_RESULT = 0x7F, 0x7E, 0x7D, 0x7C, 0x40
VALUE_TYPES = (I32, I64, F32, F64)
NAMES_A_MEMORY = 0x40
"""A flag in the alignment of a load or a store."""

STORED_TYPE = dict(zip(range(0x36, 0x3F), (I32, I64, F32, F64, I32, I32, I64, I64, I64), strict=True))
_LOADS = range(0x28, 0x36)
_ARITHMETIC = (*range(0x45, 0xC5), *range(0xFC00, 0xFC08))
_DIVISIONS_AND_ROOTS = (*range(0x6D, 0x71), *range(0x7F, 0x83), 0x91, 0x95, 0x9F, 0xA3)


class Operands(Enum):
    """What follows an opcode."""

    NONE = auto()
    NUMBER = auto()
    RESULT_TYPE = auto()
    LABELS = auto()
    TYPE_AND_TABLE = auto()
    ADDRESS = auto()
    FOUR_BYTES = auto()
    EIGHT_BYTES = auto()
    MEMORY = auto()
    TWO_MEMORIES = auto()


OPERANDS = {
    **dict.fromkeys((UNREACHABLE, NOP, ELSE, END, RETURN, DROP, SELECT, *_ARITHMETIC), Operands.NONE),
    **dict.fromkeys(
        (BR, BR_IF, CALL, *range(LOCAL_GET, GLOBAL_SET + 1), I32_CONST, I64_CONST), Operands.NUMBER
    ),
    **dict.fromkeys((BLOCK, LOOP, IF), Operands.RESULT_TYPE),
    **dict.fromkeys((*_LOADS, *STORED_TYPE), Operands.ADDRESS),
    **dict.fromkeys((MEMORY_SIZE, MEMORY_GROW, MEMORY_FILL), Operands.MEMORY),
    BR_TABLE: Operands.LABELS,
    CALL_INDIRECT: Operands.TYPE_AND_TABLE,
    F32_CONST: Operands.FOUR_BYTES,
    F64_CONST: Operands.EIGHT_BYTES,
    MEMORY_COPY: Operands.TWO_MEMORIES,
}

FUEL = {
    **dict.fromkeys(OPERANDS, 1),
    # These only mark places.
    **dict.fromkeys((BLOCK, END), 0),
    **dict.fromkeys(STORED_TYPE, 4),
    # Loops that store single bytes are unrolled, so they have few rounds to pay for a miss at each store.
    I32_STORE8: 56,
    **dict.fromkeys(_DIVISIONS_AND_ROOTS, 24),
    CALL: 8,
    CALL_INDIRECT: 16,
}
"""Roughly as each one's time compares with an addition's. Bulk copies pay by size as well, in `glue.wat`."""
ROUND_FUEL = 40
"""For each round of a loop. A short loop can miss the processor's caches in every one."""

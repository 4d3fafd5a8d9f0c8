"""What the linked module has, and where. `glue.wat` follows these numbers."""

from enum import IntEnum

STACK_TOP = 1 << 20
"""C's stack comes first in the heap and grows down, so one that overflows leaves the memory and traps."""
STACK_BOTTOM = 4_096
CHUNK_BITS = 9
"""The dirty map has a byte for each 512 bytes of heap."""
DIRTY_PAGES = 4
MAILBOX_PAGES = 129


class Memory(IntEnum):
    """A library's own code can address only the heap."""

    HEAP = 0
    BASE = 1
    DIRTY = 2
    MAILBOX = 3


class Global(IntEnum):
    """A library's own code can name only the stack pointer."""

    STACK_POINTER = 0
    FUEL = 1
    DEPTH = 2
    STOP = 3

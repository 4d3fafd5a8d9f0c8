"""The memory through which the host and the module's glue talk. Python in the guest cannot address it."""

import ctypes
from enum import IntEnum

MESSAGE_AT = 64
LONGEST_MESSAGE = 8 << 20
MOST_PAGES = 1_536
"""Of 64 KiB, in a heap. The dirty map covers this many."""


class Header(ctypes.LittleEndianStructure):
    _fields_ = (
        ("fuel", ctypes.c_int64),
        ("length", ctypes.c_uint32),
        # What is left of the counted stack, and how much the heap may still grow.
        ("depth", ctypes.c_int32),
        ("pages_left", ctypes.c_uint32),
        # Unless the host sets this, the guest stops and never sees an answer.
        ("answered", ctypes.c_uint32),
        ("asked_to_grow", ctypes.c_uint32),
        ("page_fuel", ctypes.c_uint32),
        ("growth_fuel", ctypes.c_uint32),
        ("surcharge_pages", ctypes.c_uint32),
        # Only the glue uses this.
        ("spare_fuel", ctypes.c_int64),
    )


class Stop(IntEnum):
    """Why the guest trapped. Up to `NO_SYSTEM` it is the actor's doing, and the same on every node."""

    CRASH = 0
    OUT_OF_FUEL = 1
    TOO_DEEP = 2
    NO_SYSTEM = 3
    NOT_ANSWERED = 4
    HOST_HAS_NO_MEMORY = 5

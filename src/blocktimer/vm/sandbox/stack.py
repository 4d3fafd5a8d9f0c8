"""Room on the native stack. The guest's counted stack has to run out first, on any thread of any machine."""

import ctypes
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

GUEST_STACK = 6 << 20
"""Over twice what the counted stack can take. `python -m benchmarks stack` checks each function for that."""
_ENOUGH, _LARGE = 7 << 20, 16 << 20
_ATTRIBUTES_BYTES = 256
_starting = threading.Lock()


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.has_room = _stack_size() >= _ENOUGH


def _stack_size() -> int:
    """0 where the system does not tell."""
    if sys.platform != "linux":
        return 0
    libc, attributes, size = (
        ctypes.CDLL(None),
        ctypes.create_string_buffer(_ATTRIBUTES_BYTES),
        ctypes.c_size_t(),
    )
    if libc.pthread_getattr_np(ctypes.c_ulong(threading.get_ident()), attributes) == 0:
        libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
        libc.pthread_attr_destroy(attributes)
    return size.value


this_thread = _ThisThread()


def on_large_stack(work: Callable[[], T]) -> T:
    """Also after Ctrl-C, this returns only once the work has ended, since that uses the caller's state."""

    def with_room() -> T:
        this_thread.has_room = True
        return work()

    with ThreadPoolExecutor(1) as thread:
        # The size is a setting of the whole process.
        with _starting:
            usual = threading.stack_size(_LARGE)
            try:
                result = thread.submit(with_room)
            finally:
                threading.stack_size(usual)
        return result.result()

"""Compiling a module for this processor. The result is native code, so only one made here is ever loaded."""

import platform
import threading
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from functools import cache as once
from hashlib import file_digest, sha256
from importlib.metadata import version

import wasmtime
from wasmtime import _bindings

from blocktimer.vm.sandbox import binary, cache
from blocktimer.vm.sandbox.binary import PAGE, Kind, Section
from blocktimer.vm.sandbox.mailbox import MOST_PAGES
from blocktimer.vm.sandbox.progress import showing
from blocktimer.vm.sandbox.stack import GUEST_STACK

_FOLDER = "native"
_AT_ADDRESS_0 = b"\0\x41\0\x0b"


@once
def engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    # Processors differ in the bits of a NaN.
    config.cranelift_nan_canonicalization = True
    # A handler that is installed later, as pytest's is, would turn a trap into a crash.
    config.signals_based_traps = False
    config.memory_guard_size = 0
    config.memory_reservation = MOST_PAGES * PAGE
    config.memory_may_move = False
    config.max_wasm_stack = GUEST_STACK
    # Unused, but it may not be the smaller.
    _bindings.wasmtime_config_async_stack_size_set(config.ptr(), 2 * GUEST_STACK)
    return wasmtime.Engine(config)


def interpreter(module: bytes) -> wasmtime.Module:
    return _compiled(module, "Compiling the sandbox for this processor")


def image(heap: bytes) -> wasmtime.Module:
    """A module that has only this memory. Its instances share each page of the file until they write it."""
    sections = {
        Section.MEMORY: [binary.limits(len(heap) // PAGE, MOST_PAGES)],
        Section.EXPORT: [binary.export("memory", Kind.MEMORY, 0)],
        Section.DATA: [_AT_ADDRESS_0 + binary.sized(heap)],
    }
    return _compiled(binary.module(sections), None)


def _compiled(module: bytes, slow_work: str | None) -> wasmtime.Module:
    key = sha256(module)
    key.update(f"{version('wasmtime')} {platform.machine()}".encode())
    prefix = key.hexdigest()[:32]
    if found := _cached(prefix):
        return found
    with cache.writing(_FOLDER):
        if found := _cached(prefix):
            return found
        with showing(slow_work) if slow_work else nullcontext():
            code = _compile(module)
        path = cache.folder(_FOLDER) / f"{prefix}-{sha256(code).hexdigest()}.cwasm"
        cache.put(path, code)
        return wasmtime.Module.deserialize_file(engine(), str(path))


def _cached(prefix: str) -> wasmtime.Module | None:
    """Passes over a file that is damaged, or that wasmtime says is for another processor or settings."""
    for path in cache.folder(_FOLDER).glob(f"{prefix}-*.cwasm"):
        with suppress(OSError, wasmtime.WasmtimeError), path.open("rb") as file:
            if path.stem.endswith(file_digest(file, "sha256").hexdigest()):
                return wasmtime.Module.deserialize_file(engine(), str(path))
    return None


def _compile(module: bytes) -> bytes:
    """On a thread that can be left behind, because Ctrl-C cannot interrupt native code."""
    code = Future[bytes]()

    def work() -> None:
        try:
            code.set_result(bytes(wasmtime.Module(engine(), module).serialize()))
        except Exception as error:
            code.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return code.result()

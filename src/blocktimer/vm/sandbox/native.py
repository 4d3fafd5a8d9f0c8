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

from blocktimer.primitives.errors import Incompatible
from blocktimer.vm.sandbox import binary, cache, progress
from blocktimer.vm.sandbox.binary import PAGE, Kind, Section
from blocktimer.vm.sandbox.mailbox import MOST_PAGES
from blocktimer.vm.sandbox.stack import GUEST_STACK

WASMTIME = "51"
"""The major release whose private names `machine` uses."""

_FOLDER = "native"
_AT_ADDRESS_0 = b"\0\x41\0\x0b"


@once
def engine() -> wasmtime.Engine:
    if (found := version("wasmtime")).partition(".")[0] != WASMTIME:
        raise Incompatible(
            f'the sandbox needs wasmtime {WASMTIME}, not {found}; run: pip install "wasmtime=={WASMTIME}.*"'
        )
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
    return _compiled(module, is_slow=True)


def image(heap: bytes) -> wasmtime.Module:
    """Its instances share each page of the cached file until they write it."""
    return _compiled(image_module(heap), is_slow=False)


def image_module(heap: bytes) -> bytes:
    """A module that has only this memory."""
    sections = {
        Section.MEMORY: [binary.limits(len(heap) // PAGE, MOST_PAGES)],
        Section.EXPORT: [binary.export("memory", Kind.MEMORY, 0)],
        Section.DATA: [_AT_ADDRESS_0 + binary.sized(heap)],
    }
    return binary.module(sections)


def _compiled(module: bytes, *, is_slow: bool) -> wasmtime.Module:
    key = sha256(module)
    key.update(f"{version('wasmtime')} {platform.machine()}".encode())
    prefix = key.hexdigest()[:32]
    if found := _cached(prefix):
        return found
    with cache.writing(_FOLDER):
        if found := _cached(prefix):
            return found
        cache.require_private(cache.folder(_FOLDER))
        with progress.showing(progress.COMPILING) if is_slow else nullcontext():
            code = _compile(module)
        path = cache.folder(_FOLDER) / f"{prefix}-{sha256(code).hexdigest()}.cwasm"
        cache.put(path, code)
        try:
            return wasmtime.Module.deserialize_file(engine(), str(path))
        except wasmtime.WasmtimeError:
            raise cache.unusable(
                f"cannot run native code from {path.parent}, which may be mounted noexec"
            ) from None


def _cached(prefix: str) -> wasmtime.Module | None:
    """Passes over a file that is damaged, or that wasmtime says is for another processor or settings."""
    for path in cache.folder(_FOLDER).glob(f"{prefix}-*.cwasm"):
        cache.require_private(path.parent)
        with suppress(OSError, wasmtime.WasmtimeError), path.open("rb") as file:
            if path.stem.endswith(file_digest(file, "sha256").hexdigest()):
                return wasmtime.Module.deserialize_file(engine(), str(path))
    return None


def _compile(module: bytes) -> bytes:
    """On a thread that can be left behind, because Ctrl-C cannot interrupt native code."""
    code, compiler = Future[bytes](), engine()

    def work() -> None:
        try:
            code.set_result(bytes(wasmtime.Module(compiler, module).serialize()))
        except wasmtime.WasmtimeError as error:
            why = str(error).partition("\n")[0]
            code.set_exception(Incompatible(f"wasmtime refuses this guest: {why}; upgrade blocktimer"))
        except Exception as error:
            code.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return code.result()

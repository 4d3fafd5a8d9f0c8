"""One instance of the guest's module. It has a store of its own, and one thread uses it at a time.

Calls in both directions use wasmtime's C interface directly, since its Python one converts every value.
"""

import ctypes
from collections.abc import Callable, Generator
from typing import Any

import wasmtime
from wasmtime import _bindings

from blocktimer.primitives.errors import BrokenInvariant
from blocktimer.vm.sandbox.mailbox import LONGEST_MESSAGE, MESSAGE_AT, Header, Stop
from blocktimer.vm.sandbox.native import engine

# The C callback has four arguments, which none of this needs.
_Callback = ctypes.CFUNCTYPE(ctypes.c_void_p)
_NO_FINALIZER = ctypes.CFUNCTYPE(None, ctypes.c_void_p)()
_MOST_ARGUMENTS = 4


class Trapped(Exception):
    """The guest stopped in a way that it would on any machine."""

    def __init__(self, why: Stop) -> None:
        self.why = why


class _Line:
    """Where the guest's questions arrive. It is apart from the machine, so that no cycle keeps one alive."""

    def __init__(self) -> None:
        self.answer: Callable[[], None] | None = None
        self.error: BaseException | None = None

    def take_error(self) -> BaseException:
        error, self.error = self.error, None
        assert error is not None
        return error

    def serve(self) -> Generator[None]:
        """A generator is inside its `try` from its first step, so not even Ctrl-C can escape into C."""
        while True:
            try:
                while True:
                    yield
                    if self.answer is not None and self.error is None:
                        self.answer()
            except GeneratorExit:
                return
            except BaseException as error:
                self.error = error


class Machine:
    def __init__(self, module: wasmtime.Module, image: wasmtime.Module) -> None:
        self.store, self.line = wasmtime.Store(engine()), _Line()
        serving = self.line.serve()
        next(serving)
        self._callback = _Callback(serving.__next__)
        try:
            self.heap, self.base = self._memory_of(image), self._memory_of(image)
            instance = wasmtime.Instance(self.store, module, [self._cross(), self.heap, self.base])
        except wasmtime.WasmtimeError as error:
            raise MemoryError(f"cannot make a machine for the guest: {error}") from None
        self._exports: Any = instance.exports(self.store)
        mailbox = self.view(self._exports["mailbox"])
        self.header, self._message = Header.from_buffer(mailbox), mailbox[MESSAGE_AT:][:LONGEST_MESSAGE]
        self.run, self.resume, self.restore, self.save, self.apply, self.written = map(
            self.function, ("run", "resume", "restore", "save", "apply", "written")
        )

    def _memory_of(self, image: wasmtime.Module) -> Any:
        return wasmtime.Instance(self.store, image, []).exports(self.store)["memory"]

    def _cross(self) -> wasmtime.Func:
        made, kind = _bindings.wasmtime_func_t(), wasmtime.FuncType([], [])
        callback = ctypes.cast(self._callback, _bindings.wasmtime_func_unchecked_callback_t)
        _bindings.wasmtime_func_new_unchecked(
            self.store._context(), kind.ptr(), callback, None, _NO_FINALIZER, ctypes.byref(made)
        )
        return wasmtime.Func._from_raw(made)

    def view(self, memory: Any) -> memoryview:
        """Valid only while this machine is."""
        return memoryview(memory.get_buffer_ptr(self.store)).cast("B")

    def write(self, message: bytes) -> None:
        self._message[: len(message)] = message
        self.header.length = len(message)

    def read(self, length: int) -> bytes:
        return self._message[:length].tobytes()

    def function(self, name: str) -> Callable[..., int]:
        """An export from integers to a 32-bit one. It raises `Trapped`, or a fault of the machine."""
        slots, trap = (
            (_bindings.wasmtime_val_raw_t * _MOST_ARGUMENTS)(),
            ctypes.POINTER(_bindings.wasm_trap_t)(),
        )
        values, store, line, why_stopped = list(slots), self.store, self.line, self._exports["why_stopped"]
        call = _bindings.wasmtime_func_call_unchecked
        fixed = (
            store._context(),
            ctypes.byref(self._exports[name]._func),
            slots,
            len(slots),
            ctypes.byref(trap),
        )

        def exported(*arguments: int) -> int:
            for place, argument in enumerate(arguments):
                values[place].i64 = argument  # Its low half is the 32-bit value.
            if error := call(*fixed):
                raise BrokenInvariant(f"wasmtime failed: {wasmtime.WasmtimeError._from_ptr(error)}")
            if trap:
                raise _cause(_take(trap), Stop(why_stopped(store)), line)
            if line.error is not None:
                # It came after an answer had been given, and the guest asked nothing more.
                raise line.take_error()
            result: int = values[0].i32
            return result

        return exported


def _take(pointer: Any) -> wasmtime.TrapCode | None:
    """Free a trap, and clear the place where wasmtime reports one."""
    with wasmtime.Trap._from_ptr(ctypes.pointer(pointer.contents)) as trap:
        ctypes.memset(ctypes.addressof(pointer), 0, ctypes.sizeof(pointer))
        code: wasmtime.TrapCode | None = trap.trap_code
        return code


def _cause(code: wasmtime.TrapCode | None, why: Stop, line: _Line) -> BaseException:
    if line.error is not None:
        return line.take_error()
    if why is Stop.HOST_HAS_NO_MEMORY:
        return MemoryError("this machine has no memory for the guest's heap")
    if code is wasmtime.TrapCode.STACK_OVERFLOW:
        return BrokenInvariant("the guest's native stack ran out before its counted one")
    return Trapped(why)

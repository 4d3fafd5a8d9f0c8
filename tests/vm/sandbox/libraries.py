"""Small libraries, written as text, linked with the real glue and run on wasmtime."""

import wasmtime

from blocktimer.vm.sandbox import native
from blocktimer.vm.sandbox.binary import Kind, name, sized, unsigned
from blocktimer.vm.sandbox.builder.assemble import library_from_text
from blocktimer.vm.sandbox.builder.library import read_library
from blocktimer.vm.sandbox.builder.link import link
from blocktimer.vm.sandbox.machine import Machine

PLENTY = 10**9
GLUE = library_from_text("glue.wat")
_IMPORTS = """
    (import "env" "memory" (memory 1))
    (import "env" "table" (table 0 funcref))
    (import "env" "__memory_base" (global $memory_base i32))
    (import "env" "__table_base" (global $table_base i32))
"""
# What the glue needs to report its fuel: each `bytes` object is empty, and lies at address 8.
_PYTHON = """
    (func (export "PyBytes_AsString") (param i32) (result i32) (i32.const 8))
    (func (export "PyBytes_Size") (param i32) (result i32) (i32.const 0))
    (func (export "PyBytes_FromStringAndSize") (param i32 i32) (result i32) (i32.const 8))
"""


def compiled(text, memory_size=0, table_size=0, alignment_bits=0):
    """A shared library's file."""
    sizes = b"".join(map(unsigned, (memory_size, alignment_bits, table_size, 0)))
    module = bytes(wasmtime.wat2wasm(f"(module {_IMPORTS} {text})"))
    return module[:8] + b"\0" + sized(name("dylink.0") + b"\1" + sized(sizes)) + module[8:]


def linked(*files):
    libraries = [read_library(file) for file in (*files, compiled(_PYTHON))]
    exports = [field for one in libraries for field, kind, _ in one.exports if kind == Kind.FUNCTION]
    return link(GLUE, libraries, exports)


class Running:
    """Each library is its file, or just its text."""

    def __init__(self, *libraries):
        self.linked = linked(*(compiled(one) if type(one) is str else one for one in libraries))
        modules = (self.linked.module, native.image_module(self.linked.memory))
        self.machine = Machine(*(wasmtime.Module(native.engine(), module) for module in modules))
        self.machine.line.answer = self._note_fuel
        self.header = self.machine.header

    @property
    def heap(self):
        return self.machine.view(self.machine.heap)

    @property
    def is_as_base(self):
        return self.heap.tobytes() == self.linked.memory

    def call(self, function, *arguments, fuel=PLENTY, depth=PLENTY):
        self._refuel(fuel, depth)
        return self.machine.function(function)(*arguments)

    def fuel_of(self, function, *arguments):
        """Asking what is left takes fuel too, so that is measured first."""
        self._refuel()
        untouched = self._fuel_left()
        self.call(function, *arguments)
        return untouched - self._fuel_left()

    def _refuel(self, fuel=PLENTY, depth=PLENTY):
        self.header.fuel, self.header.depth = fuel, depth
        self.machine.function("refuel")()

    def _fuel_left(self):
        self.machine.function("ask_host")(0, 0)
        return self._noted

    def _note_fuel(self):
        self._noted, self.header.answered = self.header.fuel, True

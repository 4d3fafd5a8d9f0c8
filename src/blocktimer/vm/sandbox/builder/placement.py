"""Giving each library its part of the memory and the table, and finding what its names stand for."""

from collections.abc import Sequence
from typing import NamedTuple

from blocktimer.vm.sandbox.binary import PAGE, Kind, Malformed
from blocktimer.vm.sandbox.builder.layout import STACK_BOTTOM, STACK_TOP
from blocktimer.vm.sandbox.builder.library import Constant, Import, Library, Signature

_ALIGNMENT = 64


class Defined(NamedTuple):
    library: Library
    body: int


class Missing(NamedTuple):
    """An import that no library defines. It would be the operating system's, and calling it traps."""

    signature: Signature


Function = Defined | Missing


class Placement:
    """Of two libraries that define a name, the earlier one wins."""

    def __init__(self, libraries: Sequence[Library]) -> None:
        self.functions: dict[str, Defined] = {}
        self.table: dict[int, Function] = {}
        """Slot 0 stays empty, as C's null pointer."""
        self._addresses = {"__stack_low": STACK_BOTTOM, "__stack_high": STACK_TOP}
        self._bases: dict[Library, dict[str, int]] = {}
        self._slots: dict[Function, int] = {}
        memory_end, self.table_size = STACK_TOP, 1
        for library in libraries:
            self._place(library, memory_end, self.table_size)
            memory_end += _round_up(library.memory_size, _ALIGNMENT)
            self.table_size += library.table_size
        memory_end = _round_up(memory_end, PAGE)
        self._addresses |= {"__heap_base": memory_end, "__heap_end": memory_end}
        self.memory = bytearray(memory_end)
        for library in libraries:
            self._fill(library)

    def _place(self, library: Library, memory_base: int, table_base: int) -> None:
        self._bases[library] = {"__memory_base": memory_base, "__table_base": table_base}
        for field, kind, index in library.exports:
            if kind == Kind.FUNCTION and (body := index - len(library.imported_functions)) >= 0:
                self.functions.setdefault(field, Defined(library, body))
            elif kind == Kind.GLOBAL:
                # An exported address counts from the library's own base.
                offset = library.globals[index - len(library.imported_globals)].number
                self._addresses.setdefault(field, memory_base + offset)

    def _fill(self, library: Library) -> None:
        for place, functions in library.elements:
            for slot, index in enumerate(functions, self._value(library, place)):
                self.table[slot] = self.function(library, index)
        for place, data in library.data:
            start = self._value(library, place)
            self.memory[start : start + len(data)] = data

    def function(self, library: Library, index: int) -> Function:
        if index >= len(library.imported_functions):
            return Defined(library, index - len(library.imported_functions))
        (module, field), signature = library.imported_functions[index]
        # Different parts of WASI have functions of the same name.
        symbol = field if module == "env" else f"{module}#{field}"
        return self.functions.get(symbol) or Missing(library.signatures[signature])

    def constant(self, library: Library, index: int) -> int:
        """The value of one of the library's globals."""
        if index >= len(library.imported_globals):
            return self._value(library, library.globals[index - len(library.imported_globals)])
        match library.imported_globals[index]:
            case Import("GOT.func", field):
                return self.slot(field) if field in self.functions else 0
            case Import("GOT.mem", field) if field in self._addresses:
                return self._addresses[field]
            case Import("env", field) if field in self._bases[library]:
                return self._bases[library][field]
            case unknown:
                raise Malformed(f"no library defines {unknown.field}")

    def slot(self, field: str) -> int:
        """A function's address, which is its place in the table."""
        if (function := self.functions[field]) not in self._slots:
            self._slots[function], self.table[self.table_size] = self.table_size, function
            self.table_size += 1
        return self._slots[function]

    def _value(self, library: Library, constant: Constant) -> int:
        return constant.number + sum(self.constant(library, index) for index in constant.globals)


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit

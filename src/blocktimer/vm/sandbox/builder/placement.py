"""Giving each library its part of the memory and the table, and finding what its names stand for."""

from collections.abc import Sequence
from typing import NamedTuple

from blocktimer.vm.sandbox.binary import PAGE, Kind, Malformed, item
from blocktimer.vm.sandbox.builder.layout import STACK_BOTTOM, STACK_TOP
from blocktimer.vm.sandbox.builder.library import ALIGNMENT_BITS, Constant, Import, Library, Signature
from blocktimer.vm.sandbox.mailbox import MOST_PAGES


class Defined(NamedTuple):
    library: Library
    body: int
    signature: Signature


class Missing(NamedTuple):
    """An import that no library defines. It would be the operating system's, and calling it traps."""

    signature: Signature


Function = Defined | Missing


class Placement:
    """Of two libraries that define a name, the earlier one wins."""

    def __init__(self, glue: Library, libraries: Sequence[Library]) -> None:
        self.of_glue = _exported_functions(glue)
        """No library can name these, since they reach the fuel and the mailbox."""
        self.functions: dict[str, Defined] = {}
        self.table: dict[int, Function] = {}
        """Slot 0 stays empty, as C's null pointer."""
        self._addresses = {"__stack_low": STACK_BOTTOM, "__stack_high": STACK_TOP}
        self._bases: dict[Library, dict[str, int]] = {glue: {}}
        self._slots: dict[Function, int] = {}
        memory_end, self.table_size = STACK_TOP, 1
        for library in libraries:
            self._place(library, memory_end, self.table_size)
            memory_end += _round_up(library.memory_size, 1 << ALIGNMENT_BITS)
            self.table_size += library.table_size
        if (memory_end := _round_up(memory_end, PAGE)) > MOST_PAGES * PAGE:
            raise Malformed("the libraries do not fit in the heap")
        self._addresses |= {"__heap_base": memory_end, "__heap_end": memory_end}
        self.memory = bytearray(memory_end)
        for library in libraries:
            self._fill(library)

    def _place(self, library: Library, memory_base: int, table_base: int) -> None:
        self._bases[library] = {"__memory_base": memory_base, "__table_base": table_base}
        self.functions = _exported_functions(library) | self.functions
        for field, kind, index in library.exports:
            if kind == Kind.GLOBAL:
                # An exported address counts from the library's own base.
                self._addresses.setdefault(field, memory_base + _own_global(library, index).number)

    def _fill(self, library: Library) -> None:
        for place, functions in library.elements:
            first = self._inside(library, place, len(functions), "__table_base", library.table_size)
            for slot, index in enumerate(functions, first):
                self.table[slot] = self.function(library, index)
        for place, data in library.data:
            start = self._inside(library, place, len(data), "__memory_base", library.memory_size)
            self.memory[start : start + len(data)] = data

    def _inside(self, library: Library, place: Constant, length: int, base: str, size: int) -> int:
        """Where a segment starts."""
        start = self._value(library, place)
        if not 0 <= start - self._bases[library][base] <= size - length:
            raise Malformed("a segment lies outside its library's own part")
        return start

    def function(self, library: Library, index: int) -> Function:
        if index >= len(library.imported_functions):
            return _own_function(library, index)
        (module, field), type_index = library.imported_functions[index]
        # Different parts of WASI have functions of the same name.
        symbol, signature = field if module == "env" else f"{module}#{field}", library.signature(type_index)
        if (found := self.functions.get(symbol) or Missing(signature)).signature != signature:
            raise Malformed(f"{field} is imported with another type than its own")
        return found

    def constant(self, library: Library, index: int) -> int:
        """The value of one of the library's globals."""
        if index >= len(library.imported_globals):
            return self._value(library, _own_global(library, index))
        return self._imported(library, index)

    def _imported(self, library: Library, index: int) -> int:
        match item(library.imported_globals, index, "imported global"):
            case Import("GOT.func", field):
                return self.slot(self.functions[field]) if field in self.functions else 0
            case Import("GOT.mem", field) if field in self._addresses:
                return self._addresses[field]
            case Import("env", field) if field in self._bases[library]:
                return self._bases[library][field]
            case unknown:
                raise Malformed(f"no library defines {unknown.field}")

    def slot(self, function: Function) -> int:
        """A function's address, which is its place in the table."""
        if function not in self._slots:
            self._slots[function], self.table[self.table_size] = self.table_size, function
            self.table_size += 1
        return self._slots[function]

    def _value(self, library: Library, constant: Constant) -> int:
        return constant.number + sum(self._imported(library, index) for index in constant.globals)


def _exported_functions(library: Library) -> dict[str, Defined]:
    return {
        field: _own_function(library, index)
        for field, kind, index in library.exports
        if kind == Kind.FUNCTION and index >= len(library.imported_functions)
    }


def _own_function(library: Library, index: int) -> Defined:
    body = index - len(library.imported_functions)
    return Defined(library, body, library.signature(item(library.function_types, body, "function")))


def _own_global(library: Library, index: int) -> Constant:
    return item(library.globals, index - len(library.imported_globals), "global")


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit

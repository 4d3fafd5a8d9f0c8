"""Rewriting a function's references, from its own library's numbers to the linked module's."""

from blocktimer.vm.sandbox.binary import Malformed
from blocktimer.vm.sandbox.builder import opcodes as op
from blocktimer.vm.sandbox.builder.emit import i32, indexed
from blocktimer.vm.sandbox.builder.instructions import Instruction
from blocktimer.vm.sandbox.builder.layout import Global, Memory
from blocktimer.vm.sandbox.builder.library import Import, Library, Signature
from blocktimer.vm.sandbox.builder.placement import Function, Placement

CROSS = Import("host", "cross")
"""The module's one imported function, so its number is 0. Only the glue can call it."""

_LIBRARY_GLOBALS = {Import("env", "__stack_pointer"): Global.STACK_POINTER}
_GLUE_GLOBALS = {Import("machine", variable.name.lower()): variable for variable in Global}
_DONE_BY_GLUE = {op.MEMORY_COPY: "copy", op.MEMORY_FILL: "fill", op.MEMORY_GROW: "grow"}
"""Their price depends on their size."""


class Relocator:
    """Numbers each function and type when it is first named, so what nothing names is left out."""

    def __init__(self, placement: Placement, glue: Library) -> None:
        self._placement, self._glue = placement, glue
        self.functions: list[Function] = []
        self.signatures = {Signature(b"", b""): 0}
        self._numbers: dict[Function, int] = {}

    def number(self, function: Function) -> int:
        if function not in self._numbers:
            self.functions.append(function)
            self._numbers[function] = len(self.functions)
        return self._numbers[function]

    def type_number(self, signature: Signature) -> int:
        return self.signatures.setdefault(signature, len(self.signatures))

    def relocated(self, library: Library, instruction: Instruction) -> Instruction:
        opcode, _, index, memory = instruction
        if memory != Memory.HEAP and library is not self._glue:
            raise Malformed("a library reaches past the heap")
        if opcode == op.CALL:
            return Instruction(opcode, indexed(opcode, self._callee(library, index)))
        if opcode == op.CALL_INDIRECT:
            return Instruction(opcode, indexed(opcode, self.type_number(library.signature(index))) + b"\0")
        if opcode in (op.GLOBAL_GET, op.GLOBAL_SET):
            return Instruction(opcode, self._global(library, opcode, index))
        if opcode in _DONE_BY_GLUE and library is not self._glue:
            helper = self._placement.of_glue[f"glue#{_DONE_BY_GLUE[opcode]}"]
            return Instruction(opcode, indexed(op.CALL, self.number(helper)))
        return instruction

    def _callee(self, library: Library, index: int) -> int:
        imports = library.imported_functions
        if library is self._glue and index < len(imports) and imports[index][0] == CROSS:
            return 0
        return self.number(self._placement.function(library, index))

    def _global(self, library: Library, opcode: int, index: int) -> bytes:
        variables = _GLUE_GLOBALS if library is self._glue else _LIBRARY_GLOBALS
        if index < len(library.imported_globals) and library.imported_globals[index] in variables:
            return indexed(opcode, variables[library.imported_globals[index]])
        if opcode == op.GLOBAL_SET:
            raise Malformed("a library changes a constant")
        return i32(self._placement.constant(library, index))

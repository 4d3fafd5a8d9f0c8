"""Starting CPython through its C interface, on a machine with no operating system."""

import marshal
import struct
from collections.abc import Callable
from typing import Any

from blocktimer.primitives.errors import BrokenInvariant
from blocktimer.vm.sandbox import native, wire
from blocktimer.vm.sandbox.binary import PAGE
from blocktimer.vm.sandbox.builder.link import Linked
from blocktimer.vm.sandbox.machine import Machine
from blocktimer.vm.sandbox.mailbox import MOST_PAGES
from blocktimer.vm.sandbox.messages import parse

C_FUNCTIONS = (
    "malloc",
    "free",
    "PyCMethod_New",
    "PyImport_AddModule",
    "PyInitConfig_Create",
    "PyInitConfig_SetInt",
    "PyInitConfig_SetStr",
    "Py_InitializeFromInitConfig",
    "PyObject_GetAttrString",
    "PyObject_SetAttrString",
    "PyRun_SimpleString",
)
BUILT_INS = ("ask_host", "make_immortal")
"""Functions of the glue that Python gets, in the module `_host`."""

_NUMBERS = {
    "use_hash_seed": 1,
    "hash_seed": 0,
    "utf8_mode": 1,
    "site_import": 0,
    "write_bytecode": 0,
    "pathconfig_warnings": 0,
    "module_search_paths_set": 1,
}
_PATHS = ("home", "executable", "base_executable", "prefix", "exec_prefix", "program_name")
_TAKES_ONE_ARGUMENT = 8
_PLENTY_OF_FUEL, _PLENTY_OF_DEPTH = 1 << 60, 2 << 20
_REPORTING = """
try:
    exec({!r}, {{}})
except BaseException as error:
    import _host, marshal
    places, entry = [], error.__traceback__
    while entry:
        places.append((entry.tb_frame.f_code.co_filename, entry.tb_lineno))
        entry = entry.tb_next
    _host.ask_host(marshal.dumps((None, repr(error), repr(places)), 2))
"""


class Interpreter:
    def __init__(self, linked: Linked, answer: Callable[[list[Any]], Any]) -> None:
        """`answer` takes each question of the guest's."""
        self._answer = answer
        self.machine = Machine(native.interpreter(linked.module), native.image(linked.memory))
        self.machine.line.answer = self._serve
        self.machine.header.pages_left = MOST_PAGES - len(linked.memory) // PAGE
        for step in linked.start_up:
            self.call(step)
        self._initialise(core_only=True)
        host = self.call("PyImport_AddModule", "_host")
        for name in BUILT_INS:
            definition = struct.pack("<4I", self._text(name), linked.slots[name], _TAKES_ONE_ARGUMENT, 0)
            function = self.call("PyCMethod_New", self._put(definition), 0, 0, 0)
            self.call("PyObject_SetAttrString", host, name, function)

    @property
    def heap(self) -> memoryview:
        return self.machine.view(self.machine.heap)

    def finish_starting(self) -> None:
        """This imports modules, so it needs an importer."""
        self._initialise(core_only=False)

    def call(self, function: str, *arguments: int | str) -> int:
        values = [self._text(one) if isinstance(one, str) else one for one in arguments]
        self._refuel()
        self.machine.function("refuel")()
        return self.machine.function(function)(*values)

    def execute(self, python: str) -> None:
        self._require("PyRun_SimpleString", _REPORTING.format(python))

    def step(self, entry: int, message: tuple[Any, ...]) -> Any:
        """The result of one of `wire`'s steps."""
        self._refuel()
        self.machine.write(marshal.dumps(message, wire.FORMAT))
        self.machine.run(entry)
        match self._received():
            case [wire.DONE, result]:
                return result
            case reply:
                raise BrokenInvariant(f"the guest failed in a rehearsal: {reply}")

    def _initialise(self, *, core_only: bool) -> None:
        config = self.call("PyInitConfig_Create")
        for name, number in {**_NUMBERS, "_init_main": int(not core_only)}.items():
            self._require("PyInitConfig_SetInt", config, name, number)
        for name in _PATHS:
            self._require("PyInitConfig_SetStr", config, name, "/python")
        self._require("Py_InitializeFromInitConfig", config)

    def _require(self, function: str, *arguments: int | str) -> None:
        if self.call(function, *arguments):
            raise BrokenInvariant(f"the guest did not boot: {function} failed")

    def _text(self, text: str) -> int:
        return self._put(text.encode() + b"\0")

    def _put(self, data: bytes) -> int:
        start = self.call("malloc", len(data))
        self.heap[start : start + len(data)] = data
        return start

    def _refuel(self) -> None:
        self.machine.header.fuel, self.machine.header.depth = _PLENTY_OF_FUEL, _PLENTY_OF_DEPTH

    def _received(self) -> list[Any]:
        length = self.machine.header.length
        return parse(self.machine.read(length), length)[0]

    def _serve(self) -> None:
        match self._received():
            case [None, error, places]:
                raise BrokenInvariant(f"the guest did not boot: {error} at {places}")
            case question:
                self.machine.write(marshal.dumps(self._answer(question), wire.FORMAT))
                self.machine.header.answered = True

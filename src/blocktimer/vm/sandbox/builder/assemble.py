"""The whole build: link the module, boot it, and keep its memory."""

from functools import partial
from importlib.resources import files
from typing import Any

import wasmtime

from blocktimer.vm.sandbox import native, progress
from blocktimer.vm.sandbox.builder.embedding import BUILT_INS, C_FUNCTIONS, Interpreter
from blocktimer.vm.sandbox.builder.library import Library, read_library
from blocktimer.vm.sandbox.builder.link import Linked, link
from blocktimer.vm.sandbox.builder.parts import Parts, read_parts
from blocktimer.vm.sandbox.builder.prices import TERMS
from blocktimer.vm.sandbox.builder.rehearsal import pretend, rehearse
from blocktimer.vm.sandbox.builder.sources import Sources
from blocktimer.vm.sandbox.guest_file import Guest
from blocktimer.vm.sandbox.stack import on_large_stack, this_thread
from blocktimer.vm.sandbox.wire import FINGERPRINT

_GUEST = "blocktimer.vm.sandbox.guest"
_ROOM = 4 << 20
"""What a frame can allocate before its heap has to grow."""
_HOLE_SIZES = (*(1 << bits for bits in range(20, 8, -1)), *range(256, 0, -16), 1)


def build_guest() -> Guest:
    with progress.showing(progress.LINKING):
        parts = read_parts()
        sources, linked = Sources(parts.standard_library), link_interpreter(parts)
        native.interpreter(linked.module)
        with progress.showing(progress.BOOTING):
            booting = partial(boot, linked, sources)
            # Ctrl-C would have to wait for another thread.
            return booting() if this_thread.has_room else on_large_stack(booting)


def link_interpreter(parts: Parts) -> Linked:
    libraries = [library_from_text("system.wat"), *map(read_library, parts.libraries)]
    return link(library_from_text("glue.wat"), libraries, exports=C_FUNCTIONS, addresses_of=BUILT_INS)


def library_from_text(name: str) -> Library:
    return read_library(bytes(wasmtime.wat2wasm(files(__package__).joinpath(name).read_text("utf-8"))))


def boot(linked: Linked, sources: Sources) -> Guest:
    def answer(question: list[Any]) -> Any:
        return sources.find(question[0]) if type(question[0]) is str else pretend(*question[:2])

    python = Interpreter(linked, answer)
    importer = sources.find(f"{_GUEST}.importer")
    assert importer is not None
    python.execute(importer[0].decode())
    python.finish_starting()
    facts = {
        "fingerprint": FINGERPRINT,
        "calls": tuple(call.name for call in TERMS.calls),
        "context_fields": TERMS.context_fields,
        "trigger_fields": TERMS.trigger_fields,
        "sdk_modules": sources.sdk_modules,
    }
    python.execute(f"import _host; vars(_host).update({facts!r}); import {_GUEST}.sealing")
    entry = python.call(
        "PyObject_GetAttrString", python.call("PyImport_AddModule", f"{_GUEST}.entry"), "entry"
    )
    rehearse(python, entry)
    python.execute(f"from {_GUEST}.sealing import seal; seal()")
    _leave_one_free_stretch(python)
    return Guest(TERMS, linked.module, python.heap.tobytes(), entry)


def _leave_one_free_stretch(python: Interpreter) -> None:
    """Fill the holes between the image's objects, so that a frame's own lie together, in few chunks."""
    room, malloc = python.call("malloc", _ROOM), python.machine.function("malloc")
    python.machine.header.pages_left = 0
    for size in _HOLE_SIZES:
        while malloc(size):
            pass
    python.call("free", room)

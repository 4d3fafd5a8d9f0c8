"""Prepared source."""

import ast
import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from importlib.resources import files
from types import CodeType
from typing import Any, NamedTuple

from blocktimer.primitives.errors import Incompatible
from blocktimer.rules.costs import Costs
from blocktimer.vm.actor.imports import LATER_MODULES
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.actor.syntax.layout import Layout, find_layout, imports_sdk
from blocktimer.vm.actor.syntax.linking import Links, Trees, parse
from blocktimer.vm.actor.syntax.names import walk
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess import sdk
from blocktimer.vm.inprocess.checks import check, first_breakpoint
from blocktimer.vm.inprocess.compiler.bytecode import compile_metered, compile_together
from blocktimer.vm.protocol import MAX_SOURCE_BYTES


@contextmanager
def _without_collections() -> Iterator[None]:
    """A syntax tree has no cycles, and searching a large one for them again and again doubles the time."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Compiled(NamedTuple):
    """All that takes time to learn from a source."""

    uses_sdk: bool
    layout: Layout
    rebinds_names: bool
    imported_calls: frozenset[str]
    """The names that it imports from `pvm_host`, which not every protocol version has."""
    later_modules: dict[str, int]
    """The same for modules, each with the first line that imports it."""
    may_speak: bool
    """Whether it names `print` or `breakpoint`."""
    breakpoint_line: int | None
    """The first in its first file. A version that has no `breakpoint` has no folders either."""
    bytecode: tuple[CodeType, ...]
    """For each of its files."""


@_without_collections()
def _compile(source: Bundle) -> Compiled:
    source.require_at_most(MAX_SOURCE_BYTES)
    links = Links(source, trees := parse(source))
    uses_sdk = imports_sdk(links.whole)
    if uses_sdk and sdk.version() is None:
        # Not the actor's fault: a receipt must not depend on what this machine has installed.
        why = "the Cowboy actor SDK is not installed; run: pip install cowboy-actor-sdk==0.1.6"
        raise Incompatible(f"{source.filename}: {why}")
    for file, tree in trees.items():
        check(tree, file, source, uses_sdk=uses_sdk)
    layout, nodes = find_layout(links), walk(links.whole)
    rebinds_names = any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes)
    imports = (node for node in nodes if isinstance(node, ast.ImportFrom) and node.module == "pvm_host")
    imported_calls = frozenset(alias.name for node in imports for alias in node.names)
    may_speak = any(type(node) is ast.Name and node.id in ("print", "breakpoint") for node in nodes)
    named = (imported_calls, _later_modules(trees), may_speak, first_breakpoint(links.main))
    return Compiled(uses_sdk, layout, rebinds_names, *named, compile_together(trees))


def _later_modules(trees: Trees) -> dict[str, int]:
    imports: list[tuple[int, str]] = []
    for file, tree in trees.items():
        for node in walk(tree):
            if type(node) is ast.Import:
                imports += [(file.lines_before + node.lineno, alias.name) for alias in node.names]
            elif type(node) is ast.ImportFrom and node.module and not node.level:
                imports.append((file.lines_before + node.lineno, node.module))
    return {name: line for line, name in sorted(imports, reverse=True) if name in LATER_MODULES}


class Program:
    """A checked and compiled actor. Any number of actors, chains and threads can share one."""

    def __init__(self, text: str, filename: str, compiled: Compiled | None = None) -> None:
        self.source = Bundle(text, filename)
        self.compiled = compiled or _compile(self.source)
        self.uses_sdk, self.layout, rebinds_names, self.imported_calls = self.compiled[:4]
        self.later_modules, self.may_speak, self.breakpoint_line, self.bytecode = self.compiled[4:]
        self.is_folder = self.source.is_folder
        self.constructor = self.layout.constructor
        self.handlers = self.layout.handlers
        self.self_only_handlers = self.layout.self_only & self.handlers
        self.private_handlers = frozenset(self.layout.private)
        self.checks_senders = self.layout.checks_senders
        self.codecs, self.stores_cbor = self.layout.codecs, self.layout.stores_cbor
        self.may_be_reused = not rebinds_names
        self.idle = defaultdict[tuple[sdk.SdkCopy | None, int, Costs], list[Any]](list)
        """Loaded modules that are exactly as their body left them, by SDK, protocol version and prices."""

    @cached_property
    def profiled_bytecode(self) -> tuple[CodeType, ...]:
        return compile_together(parse(self.source), profiled=True)


@cache
def duebook_bytecode() -> CodeType:
    source = Source(files("blocktimer").joinpath("duebook.py").read_text("utf-8"), "duebook.py")
    return compile_metered(source.parse(), source)

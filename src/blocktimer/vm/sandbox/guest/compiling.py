"""Checking and compiling a source. Nothing rests on the checks: they are early advice."""

import ast
import marshal
import sys
from collections.abc import Sequence
from functools import partial
from types import CodeType
from typing import Any

from blocktimer.primitives.suggesting import suggest
from blocktimer.vm.actor.imports import (
    DUEBOOK,
    MODULES,
    NOTHING_AWAITS,
    SDK,
    SDK_ALIASES,
    why_not,
)
from blocktimer.vm.actor.syntax.bundle import Bundle, module_name
from blocktimer.vm.actor.syntax.layout import find_layout, imports_sdk
from blocktimer.vm.actor.syntax.linking import Links, parse
from blocktimer.vm.actor.syntax.names import walk
from blocktimer.vm.actor.syntax.own_imports import import_problem
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.sandbox.guest.modules import ALIASES


def compile_source(text: str) -> tuple[Any, ...]:
    """The fields of the host's `Compiled`. Raises `BadSource`."""
    bundle = Bundle(text, "")
    links = Links(bundle, trees := parse(bundle))
    uses_sdk = imports_sdk(links.whole)
    for file, tree in trees.items():
        _check(tree, file, bundle, uses_sdk)
    layout = find_layout(links)
    # The SDK reads the text of a continuation.
    files = {
        module_name(file.path): (
            _compile(tree, file),
            file.package,
            file.lines_before,
            uses_sdk and file.text,
        )
        for file, tree in trees.items()
    }
    bytecode = marshal.dumps((files, tuple(bundle.modules), (layout.style.name, *layout[1:])))
    handlers = layout.handlers
    flags = (int(uses_sdk), int(layout.checks_senders))
    return (
        bytecode,
        sorted(handlers),
        sorted(layout.self_only & handlers),
        layout.constructor,
        *flags,
        sorted(layout.private),
        sorted(map(list, layout.codecs.items())),
        int(layout.stores_cbor),
    )


def _compile(tree: ast.Module, source: Source) -> CodeType:
    with source.syntax_errors():
        return compile(tree, source.label, "exec", dont_inherit=True)


def _check(tree: ast.Module, source: Source, bundle: Bundle, uses_sdk: bool) -> None:
    problems: list[tuple[int, str | None]] = []
    outside = partial(_problem, uses_sdk=uses_sdk)
    for node in walk(tree):
        if type(node) is ast.Import or type(node) is ast.ImportFrom:
            problems.append((node.lineno, import_problem(node, source, bundle, outside)))
        elif type(node) is ast.AsyncFunctionDef and not uses_sdk:
            problems.append((node.lineno, NOTHING_AWAITS))
    if found := [(line, why) for line, why in problems if why]:
        raise source.refuse(*min(found))


def _problem(name: str, members: Sequence[str], uses_sdk: bool) -> str | None:
    is_sdks = name in SDK_ALIASES or (
        name.partition(".")[0] == SDK and name in sys.modules and "._" not in name
    )
    if name == "blocktimer" and "pvm_host" in members:
        return why_not("blocktimer.pvm_host", suggest)
    if name == "blocktimer" and members:
        available = ["duebook"]
    elif name in MODULES or name == DUEBOOK or (uses_sdk and is_sdks):
        module = ALIASES.get(name) or sys.modules[name]
        available = [*vars(module), *getattr(module, "__all__", ())]
    else:
        return why_not(name, suggest)
    for member in members:
        if member != "*" and member not in available:
            public = {one for one in available if not one.startswith("_")}
            return f"an actor cannot import {member} from {name}; {suggest(member, public)}"
    return None

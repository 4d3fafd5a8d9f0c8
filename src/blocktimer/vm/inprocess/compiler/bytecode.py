"""Compiling a checked tree into metered bytecode."""

import ast
import marshal
from operator import is_
from types import CodeType
from typing import Any

from blocktimer.vm.actor.syntax.linking import Trees, as_one
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess.compiler import annotations
from blocktimer.vm.inprocess.compiler.hashes import finish_hashes, mark_hashes
from blocktimer.vm.inprocess.compiler.nodes import inherit_positions
from blocktimer.vm.inprocess.compiler.statements import Rewriter


def compile_metered(tree: ast.Module, source: Source, *, profiled: bool = False) -> CodeType:
    """Uses up the tree."""
    return compile_together({source: tree}, profiled=profiled)[0]


def compile_together(trees: Trees, *, profiled: bool = False) -> tuple[CodeType, ...]:
    rewrite(trees, profiled=profiled)
    return tuple(_compile(tree, file) for file, tree in trees.items())


def rewrite(trees: Trees, *, profiled: bool = False, traced: bool = False) -> None:
    """What one file binds decides which guards the others need, so they share a rewriter."""
    hashes = mark_hashes(whole := as_one(trees))
    postponed = {
        file: annotations.set_aside(tree) for file, tree in trees.items() if annotations.are_postponed(tree)
    }
    rewriter = Rewriter(whole, profiled=profiled, traced=traced)
    for file, tree in trees.items():
        rewriter.lines_before = file.lines_before
        rewriter.visit(tree)
    finish_hashes(hashes)
    for file, tree in trees.items():
        for node, field, annotation in postponed.get(file, ()):
            setattr(node, field, annotation)
        if file not in postponed:
            annotations.make_eager(tree)


def _compile(tree: ast.Module, source: Source) -> CodeType:
    inherit_positions(tree)
    with source.syntax_errors():
        # `optimize=0` keeps an actor's asserts under `python -O`.
        return compile(tree, source.label, "exec", dont_inherit=True, optimize=0)


_MAY_HOLD_BYTES = frozenset({bytes, tuple, CodeType})


def unmarshal(data: bytes) -> Any:
    """`marshal.loads`, with the constants that compiling gives.

    Python shares one object for each single byte. On 3.11 `marshal` makes another, which `is` would tell.
    """
    return _with_shared_bytes(marshal.loads(data), {})


def _with_shared_bytes(value: Any, done: dict[int, Any]) -> Any:
    if type(value) is bytes and len(value) == 1:
        return (value + b" ")[:1]
    if (kind := type(value)) is not tuple and kind is not CodeType:
        return value
    if id(value) not in done:
        parts = value if kind is tuple else value.co_consts
        shared = tuple(
            [_with_shared_bytes(part, done) if type(part) in _MAY_HOLD_BYTES else part for part in parts]
        )
        if all(map(is_, parts, shared)):
            done[id(value)] = value
        else:
            done[id(value)] = shared if kind is tuple else value.replace(co_consts=shared)
    return done[id(value)]

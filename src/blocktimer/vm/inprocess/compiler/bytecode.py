"""Compiling a checked tree into metered bytecode."""

import ast
from types import CodeType

from blocktimer.vm.actor.syntax.names import walk
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess.compiler.hashes import permitted_hashes
from blocktimer.vm.inprocess.compiler.nodes import inherit_positions
from blocktimer.vm.inprocess.compiler.statements import Rewriter


def compile_metered(tree: ast.Module, source: Source, *, profiled: bool = False) -> CodeType:
    """Uses up the tree."""
    for name in permitted_hashes(tree):
        name.id = "$hash"
    annotations = _set_aside_postponed_annotations(tree)
    tree = Rewriter(tree, profiled=profiled).visit(tree)
    for node, field, annotation in annotations:
        setattr(node, field, annotation)
    inherit_positions(tree)
    with source.syntax_errors():
        # `optimize=0` keeps an actor's asserts under `python -O`.
        return compile(tree, source.label, "exec", dont_inherit=True, optimize=0)


def _set_aside_postponed_annotations(tree: ast.Module) -> list[tuple[ast.AST, str, ast.expr]]:
    """They are never evaluated, and dataclasses read their text, so they must not be rewritten."""
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    if not any(alias.name == "annotations" for node in imports for alias in node.names):
        return []
    found = [
        (node, field, annotation)
        for node in walk(tree)
        for field in ("annotation", "returns")
        if (annotation := getattr(node, field, None)) is not None
    ]
    for node, field, annotation in found:
        setattr(node, field, ast.copy_location(ast.Constant(None), annotation))
    return found

"""Metered code as a debugger or a coverage tool should see it: with its file's name and only its lines.

It counts the same cycles as the usual code, but no result on a chain comes from it.
"""

import ast
from collections.abc import Mapping
from functools import lru_cache
from itertools import dropwhile, takewhile
from types import CodeType
from typing import Any

from blocktimer.vm.actor.own_words import TRACED, is_traced
from blocktimer.vm.actor.syntax.linking import Trees
from blocktimer.vm.actor.syntax.names import FUNCTIONS, children
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess.compiler.annotations import is_preamble
from blocktimer.vm.inprocess.compiler.bytecode import rewrite
from blocktimer.vm.inprocess.compiler.nodes import inherit_positions, is_unseen

_NO_LINE = -1


def compile_traced(trees: Trees, names: Mapping[Source, str]) -> tuple[CodeType, ...]:
    rewrite(trees, traced=True)
    for tree in trees.values():
        _hide_the_meter(tree)
    return tuple(_compile(tree, names[file]) for file, tree in trees.items())


@lru_cache(maxsize=256)
def compile_traced_half(
    text: str, name: str, first_line: int, lines: tuple[tuple[int, int], ...]
) -> CodeType:
    """One that the SDK has made of a continuation, moved to the lines that it came from."""
    source = Source(text, name)
    rewrite({source: (tree := source.parse())}, traced=True)
    _hide_the_meter(tree)
    written = dict(lines) | {_NO_LINE: _NO_LINE}
    # The rewriter uses some nodes twice.
    for node in set(_below(tree)):
        _move(node, written.get(node.lineno, first_line))
    return _compile(tree, name)


def counts_as_a_call(code: CodeType) -> bool:
    """Whether a frame of this code uses up one level of depth, and leaves the counting to others."""
    return "$depth" in code.co_varnames and is_traced(code)


def _below(tree: ast.Module) -> list[Any]:
    """Not `walk`, which remembers the tree as it was before rewriting."""
    nodes = children(tree)
    for node in nodes:
        nodes += children(node)
    return nodes


def _hide_the_meter(tree: ast.Module) -> None:
    nodes = _below(tree)
    for node in filter(is_unseen, nodes):
        _move(node, _NO_LINE)
    # Python would give what opens these another line, such as that of the `def`, and stop there once more.
    for node in nodes:
        _join_first_line(node.body if isinstance(node, FUNCTIONS) else getattr(node, "finalbody", []))
    inherit_positions(tree)


def _join_first_line(block: list[ast.stmt]) -> None:
    block = list(dropwhile(is_preamble, block))
    if first := next(filter(_runs_on_its_line, block), None):
        start = min(
            part.lineno for part in (first, *getattr(first, "decorator_list", ())) if hasattr(part, "lineno")
        )
        for node in takewhile(is_unseen, block):
            _move(node, start)


def _runs_on_its_line(node: ast.stmt) -> bool:
    only_declares = isinstance(node, ast.AnnAssign) and node.value is None
    return not (is_unseen(node) or only_declares or isinstance(node, ast.Global | ast.Nonlocal))


def _move(node: Any, line: int) -> None:
    node.lineno = node.end_lineno = line
    node.col_offset = node.end_col_offset = -1


def _compile(tree: ast.Module, name: str) -> CodeType:
    with Source("", name).syntax_errors():
        return _marked(compile(tree, name, "exec", dont_inherit=True, optimize=0))


def _marked(code: CodeType) -> CodeType:
    inner = (_marked(value) if type(value) is CodeType else value for value in code.co_consts)
    return code.replace(co_consts=(*inner, TRACED))

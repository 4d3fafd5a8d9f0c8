"""Annotations, evaluated when Python 3.11 evaluates them or else not at all."""

import ast
import sys

from blocktimer.vm.actor.syntax.names import FUNCTIONS, children, walk
from blocktimer.vm.inprocess.compiler.nodes import assign, guard, name

_DEFERRED = sys.version_info >= (3, 14)


def are_postponed(tree: ast.Module) -> bool:
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    return any(alias.name == "annotations" for node in imports for alias in node.names)


def set_aside(tree: ast.Module) -> list[tuple[ast.AST, str, ast.expr]]:
    """Postponed ones are never evaluated, and dataclasses read their text, so they must not be rewritten."""
    found = [
        (node, field, annotation)
        for node in walk(tree)
        for field in ("annotation", "returns")
        if (annotation := getattr(node, field, None)) is not None
    ]
    for node, field, annotation in found:
        setattr(node, field, ast.copy_location(ast.Constant(None), annotation))
    return found


def make_eager(tree: ast.Module) -> None:
    """Python 3.14 waits until someone asks, which would move their cycles and their errors."""
    if _DEFERRED:
        _in_scope(tree)


def _in_scope(scope: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    pending: list[ast.AST] = [scope]
    is_annotated = False
    for node in pending:
        for field in ("body", "orelse", "finalbody"):
            if type(block := getattr(node, field, None)) is list:
                is_annotated |= any(type(statement) is ast.AnnAssign for statement in block)
                setattr(node, field, [part for statement in block for part in _eager(statement, scope)])
        for child in children(node):
            if isinstance(child, FUNCTIONS):
                _annotate_function(child)
            if isinstance(child, (*FUNCTIONS, ast.ClassDef)):
                _in_scope(child)
            elif not isinstance(child, ast.expr):
                pending.append(child)
    if is_annotated and not isinstance(scope, FUNCTIONS):
        start = next(index for index, statement in enumerate(scope.body) if not is_preamble(statement))
        scope.body.insert(
            start, ast.copy_location(assign("__annotations__", ast.Dict([], [])), scope.body[start])
        )


def is_preamble(statement: ast.stmt) -> bool:
    """A docstring or a `__future__` import, which have to stay first."""
    match statement:
        case ast.Expr(value=ast.Constant(value=str())) | ast.ImportFrom(module="__future__"):
            return True
    return False


def _eager(node: ast.stmt, scope: ast.AST) -> list[ast.stmt]:
    if type(node) is not ast.AnnAssign:
        return [node]
    if isinstance(scope, FUNCTIONS):
        # It is never evaluated, but Python 3.14 refuses the `:=` that rewriting may have put in it.
        node.annotation = ast.Constant(None)
        return [node]
    parts: list[ast.stmt] = [] if node.value is None else [ast.Assign([node.target], node.value)]
    if node.simple and isinstance(node.target, ast.Name):
        key = ast.Constant(_mangled(node.target.id, scope))
        parts.append(ast.Assign([ast.Subscript(name("__annotations__"), key, ast.Store())], node.annotation))
    else:
        parts.append(ast.Expr(node.annotation))
    return [ast.copy_location(part, node) for part in parts]


def _mangled(identifier: str, scope: ast.AST) -> str:
    owner = scope.name.lstrip("_") if isinstance(scope, ast.ClassDef) else ""
    is_private = identifier.startswith("__") and not identifier.endswith("__")
    return f"_{owner}{identifier}" if owner and is_private else identifier


def _annotate_function(function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    given = function.args
    names: list[ast.expr | None] = []
    values: list[ast.expr] = []
    for argument in (*given.args, *given.posonlyargs, given.vararg, *given.kwonlyargs, given.kwarg):
        if argument is not None and (annotation := argument.annotation) is not None:
            if isinstance(annotation, ast.Starred):
                annotation = ast.Subscript(ast.Tuple([annotation], ast.Load()), ast.Constant(0), ast.Load())
            names.append(ast.Constant(argument.arg))
            values.append(annotation)
            argument.annotation = None
    if function.returns is not None:
        names.append(ast.Constant("return"))
        values.append(function.returns)
        function.returns = None
    if names:
        function.decorator_list.append(guard("annotated", ast.Dict(names, values)))

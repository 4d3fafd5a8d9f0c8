"""Pieces of syntax that the rewriter inserts. Their names start with `$`, which no source can spell."""

import ast
from typing import Any, TypeVar

from blocktimer.vm.actor.syntax.names import children
from blocktimer.vm.inprocess import costs

LOAD = ast.Load()
NodeT = TypeVar("NodeT", bound=ast.AST)


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, LOAD)


def guard(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(name(f"${function}"), list(arguments), [])


def field(owner: str, attribute: str, context: ast.expr_context | None = None) -> ast.Attribute:
    return ast.Attribute(name(f"${owner}"), attribute, context or LOAD)


def assign(identifier: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(identifier, ast.Store())], value)


def adjust(owner: str, attribute: str, operator: ast.operator, amount: int) -> ast.stmt:
    return ast.AugAssign(field(owner, attribute, ast.Store()), operator, ast.Constant(amount))


def is_negative(owner: str, attribute: str) -> ast.expr:
    return ast.Compare(field(owner, attribute), [ast.Lt()], [ast.Constant(0)])


def are_ints(*values: ast.expr) -> ast.expr:
    """`type(a) is type(b) is int`, which evaluates both before it decides."""
    first, *rest = [guard("type", value) for value in values]
    return ast.Compare(first, [ast.Is() for _ in values], [*rest, name("$int")])


def is_small(number: ast.expr) -> ast.expr:
    bits = ast.Call(ast.Attribute(number, "bit_length", LOAD), [], [])
    return ast.Compare(bits, [ast.LtE()], [ast.Constant(costs.SMALL_INT_BITS)])


def both(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.BoolOp(ast.And(), [left, right])


def literal(node: ast.expr) -> Any:
    """The value of a constant or a negated number; `...` for anything else."""
    match node:
        case ast.Constant(value=value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
    return ...


def is_small_literal(node: ast.expr) -> bool:
    value = literal(node)
    return type(value) is int and value.bit_length() <= costs.SMALL_INT_BITS


def unseen(node: NodeT) -> NodeT:
    """Mark a statement that only the meter needs, so that a debugger does not stop for it."""
    vars(node)["is_unseen"] = True
    return node


def is_unseen(node: ast.AST) -> bool:
    return "is_unseen" in vars(node)


def locate(node: ast.AST, origin: ast.AST) -> None:
    """Give inserted syntax the position of what it stands for."""
    if not hasattr(node, "lineno"):
        ast.copy_location(node, origin)


def inherit_positions(tree: ast.Module) -> None:
    """As `ast.fix_missing_locations`, but quicker."""
    pending: list[Any] = list(tree.body)
    for parent in pending:
        position = parent.lineno, parent.col_offset, parent.end_lineno, parent.end_col_offset
        for child in children(parent):
            if not hasattr(child, "lineno"):
                child.lineno, child.col_offset, child.end_lineno, child.end_col_offset = position
            if type(child) is not ast.Name and type(child) is not ast.Constant:
                pending.append(child)

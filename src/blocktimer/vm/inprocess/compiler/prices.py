"""The cycles of a piece of syntax. They come from the tree, not the bytecode, so every Python agrees."""

import ast
from collections.abc import Iterator

from blocktimer.vm.actor.syntax.names import children
from blocktimer.vm.inprocess import costs

_PRICES: dict[type[ast.AST], int] = {
    ast.Call: costs.CALL,
    ast.FormattedValue: costs.FORMATTED_VALUE,
    ast.FunctionDef: costs.FUNCTION,
    ast.AsyncFunctionDef: costs.FUNCTION,
    ast.Lambda: costs.FUNCTION,
    ast.GeneratorExp: costs.GENERATOR,
    ast.ListComp: costs.FUNCTION,
    ast.SetComp: costs.FUNCTION,
    ast.DictComp: costs.FUNCTION,
    ast.ClassDef: costs.CLASS,
    ast.alias: costs.IMPORT,
    ast.withitem: 2 * costs.CALL,
    ast.Raise: costs.CALL,
}
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def price(*nodes: ast.AST | None) -> int:
    """The cycles for evaluating these once, without the blocks and functions inside them."""
    cycles, pending = 0, [node for node in nodes if node is not None]
    for node in pending:
        if type(node) is ast.Name or type(node) is ast.Constant:
            cycles += costs.NODE
        else:
            cycles += _own_price(node)
            pending += _evaluated_with(node)
    return cycles


def _own_price(node: ast.AST) -> int:
    decorators = costs.CALL * len(getattr(node, "decorator_list", ()))
    if isinstance(node, ast.JoinedStr):
        # Python versions split the literal parts of an f-string differently.
        text = sum(len(str(part.value)) for part in node.values if isinstance(part, ast.Constant))
        return costs.NODE + text // costs.BYTES_PER_CYCLE
    default = costs.NODE if isinstance(node, ast.expr | ast.stmt | ast.pattern) else 0
    return _PRICES.get(type(node), default) + decorators


def _evaluated_with(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Lambda):
        yield node.args
    elif isinstance(node, COMPREHENSIONS):
        yield node.generators[0].iter
    elif isinstance(node, ast.JoinedStr):
        yield from (part for part in node.values if not isinstance(part, ast.Constant))
    else:
        yield from (child for child in children(node) if not isinstance(child, ast.stmt | ast.ExceptHandler))

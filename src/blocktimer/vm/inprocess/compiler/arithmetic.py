"""Rewriting operators. Small integers stay inline; anything else goes to a guard that charges by size."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.compiler import nodes
from blocktimer.vm.inprocess.compiler.nodes import are_ints, guard, is_small, is_small_literal, literal, name

GUARDED_OPERATORS: dict[type[ast.operator], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
}


class ArithmeticRewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._temporaries = 0
        self._owner = "$"
        self._formulas = True
        self._integer_if_true: set[ast.expr] = set()
        self.inline = False
        """Whether `:=` may be used here: in a function, and outside a comprehension's iterables."""

    def visit(self, node: ast.AST) -> Any:
        if type(node) is ast.Name or type(node) is ast.Constant:
            return node
        owner = self._owner
        if isinstance(node, ast.stmt):
            # Statements share temporaries, so that a long function does not have thousands of locals.
            self._temporaries = 0
        elif isinstance(node, ast.GeneratorExp):
            # This one runs later, in the middle of another statement.
            self._owner = f"${node.lineno}:{node.col_offset}:"
        rewritten = super().visit(node)
        self._owner = owner
        if isinstance(node, ast.expr) and rewritten is not node:
            nodes.locate(rewritten, node)
        return rewritten

    @contextmanager
    def inlining(self, allowed: bool) -> Iterator[None]:
        before, self.inline = self.inline, allowed
        yield
        self.inline = before

    def temporary(self) -> str:
        self._temporaries += 1
        return f"{self._owner}{self._temporaries}"

    def remember(self, value: ast.expr, *, stable: bool = True) -> tuple[ast.expr, ast.expr]:
        """An expression that evaluates the value, and one that gives it again."""
        if literal(value) is not ... or (stable and isinstance(value, ast.Name)):
            return value, value
        temporary = self.temporary()
        return ast.NamedExpr(ast.Name(temporary, ast.Store()), value), name(temporary)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if self._formulas and (bits := _bits_at_most(node)) and bits <= costs.MAX_INT_BITS // 2:
            return self._formula(node)
        self.generic_visit(node)
        if type(node.op) not in GUARDED_OPERATORS:
            return node
        return self.operate(node.left, node.op, node.right)

    def _formula(self, node: ast.BinOp) -> ast.expr:
        """One test of its variables shows that no step of a short formula can be large."""
        variables = dict.fromkeys(part.id for part in _leaves(node) if isinstance(part, ast.Name))
        if not variables:
            return node
        fast = _copy_formula(node)
        self._formulas = False
        with self.inlining(False):
            slow = self.visit(node)
        self._formulas = True
        tests = [are_ints(name(variable)) for variable in variables] + _has_room(fast, variables)
        return self._choose(tests, fast, slow)

    def _choose(self, tests: list[ast.expr], integer: ast.expr, otherwise: ast.expr) -> ast.expr:
        choice = ast.IfExp(tests[0] if len(tests) == 1 else ast.BoolOp(ast.And(), tests), integer, otherwise)
        self._integer_if_true.add(choice)
        return choice

    def operate(self, left: ast.expr, operator: ast.operator, right: ast.expr, prefix: str = "") -> ast.expr:
        slow = prefix + GUARDED_OPERATORS[type(operator)]
        amount = literal(right)
        if isinstance(operator, ast.BitAnd) and is_small_literal(right) and not prefix:
            return ast.BinOp(left, operator, right)
        bounded = not isinstance(operator, ast.Pow | ast.LShift) or (
            type(amount) is int and 0 <= amount <= (256 if isinstance(operator, ast.LShift) else 3)
        )
        if not (self.inline and bounded):
            return guard(slow, left, right)
        # Evaluating the right side could rebind a name on the left.
        first, left = self.remember(left, stable=isinstance(right, ast.Name | ast.Constant))
        second, right = self.remember(right)
        unknown = [side for side in (first, second) if not is_small_literal(side)]
        result: ast.expr = ast.BinOp(left, operator, right)
        if isinstance(operator, ast.FloorDiv | ast.Mod):
            # Dividing by a small literal takes linear time at worst.
            small = None if is_small_literal(right) else is_small(left)
        else:
            computed, result = self.remember(result)
            small = is_small(computed)
        tests = [test for test in (are_ints(*unknown) if unknown else None, small) if test]
        if not tests:
            return result
        return self._choose(tests, result, guard(slow, left, right))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        sides = [node.left, *node.comparators]
        original = sides.copy()
        for index, operator in enumerate(node.ops):
            left, right = original[index : index + 2]
            if isinstance(operator, ast.In | ast.NotIn):
                sides[index + 1] = right if _is_short_literal(right) else guard("searched", right)
            elif not (isinstance(operator, ast.Is | ast.IsNot) or any(map(_is_short_literal, (left, right)))):
                sides[index] = self._compared(sides[index])
        node.left, *node.comparators = sides
        return node

    def _compared(self, value: ast.expr) -> ast.expr:
        if isinstance(value, ast.IfExp) and value in self._integer_if_true:
            value.orelse = guard("compared", value.orelse)
            return value
        if not self.inline:
            return guard("compared", value)
        first, again = self.remember(value)
        return ast.IfExp(are_ints(first), again, guard("compared", again))


def _has_room(node: ast.expr, variables: Iterable[str]) -> list[ast.expr]:
    """Tests of size. The commonest formulas, such as `n + 1` and `n % 7`, need less than a count of bits."""
    match node:
        case ast.BinOp(ast.Name(), ast.Mod() | ast.FloorDiv() | ast.RShift(), ast.Constant()):
            return []
        case ast.BinOp(ast.Name() as variable, ast.Add(), ast.Constant()):
            return [ast.Compare(variable, [ast.Lt()], [ast.Constant(2**costs.SMALL_INT_BITS)])]
        case ast.BinOp(ast.Name() as variable, ast.Sub(), ast.Constant()):
            return [ast.Compare(variable, [ast.GtE()], [ast.Constant(0)])]
    return [is_small(name(variable)) for variable in variables]


def _leaves(node: ast.expr) -> list[ast.expr]:
    return _leaves(node.left) + _leaves(node.right) if isinstance(node, ast.BinOp) else [node]


def _copy_formula(node: ast.expr) -> ast.expr:
    if not isinstance(node, ast.BinOp):
        return node
    return ast.BinOp(_copy_formula(node.left), node.op, _copy_formula(node.right))


def _bits_at_most(node: ast.expr) -> int | None:
    """A bound for every step of a formula of literals and variables, if those are small integers."""
    if isinstance(node, ast.Name):
        return costs.SMALL_INT_BITS
    if is_small_literal(node):
        return int(literal(node).bit_length()) + 1
    if not isinstance(node, ast.BinOp) or not (left := _bits_at_most(node.left)):
        return None
    if isinstance(node.op, ast.Pow | ast.LShift):
        if type(amount := literal(node.right)) is not int or amount < 1:
            return None
        return left * amount if isinstance(node.op, ast.Pow) else left + amount
    if isinstance(node.op, ast.Div | ast.MatMult) or not (right := _bits_at_most(node.right)):
        return None
    return left + right if isinstance(node.op, ast.Mult) else max(left, right) + 1


def _is_short_literal(node: ast.expr) -> bool:
    """A literal whose own price covers any comparison with it."""
    if isinstance(node, ast.Tuple | ast.List):
        return all(map(_is_short_literal, node.elts))
    value = literal(node)
    return len(value) <= costs.SHORT_TEXT if isinstance(value, str | bytes) else value is not ...

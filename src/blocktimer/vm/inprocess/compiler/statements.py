"""Rewriting statements: a charge for each basic block, a bound on call depth, and no way to catch the end.

Only loops, calls and handlers can repeat, so only they test the meter; a branch merely subtracts.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from blocktimer.vm.actor.syntax.names import contains, last_name, same_scope, yields
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.compiler import nodes
from blocktimer.vm.inprocess.compiler.annotations import is_preamble
from blocktimer.vm.inprocess.compiler.arithmetic import GUARDED_OPERATORS
from blocktimer.vm.inprocess.compiler.expressions import ExpressionRewriter
from blocktimer.vm.inprocess.compiler.hashes import shows_its_result
from blocktimer.vm.inprocess.compiler.nodes import adjust, assign, guard, is_negative, name, unseen
from blocktimer.vm.inprocess.compiler.prices import price
from blocktimer.vm.inprocess.interrupting import pause_point

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_SPECIAL_METHODS = frozenset(
    {name for name in (*dir(int), *dir(defaultdict)) if name.startswith("__") and name != "__class__"}
    | {"__call__", "__getattr__", "__matmul__"}
)
_STRAIGHT = (ast.Assign, ast.AugAssign, ast.Expr)


class Rewriter(ExpressionRewriter):
    def __init__(self, tree: ast.Module, *, profiled: bool, traced: bool) -> None:
        super().__init__(tree)
        self._profiled, self._traced = profiled, traced
        self.lines_before = 0
        """Those of the file that is being rewritten, as a profile numbers the lines of the whole actor."""

    def visit_Module(self, node: ast.Module) -> ast.Module:
        head = _preamble(node.body)
        node.body = head + self._block(node.body[len(head) :], checked=True)
        return node

    def _block(
        self, body: list[ast.stmt], *, checked: bool = False, entry: tuple[int, int] | None = None
    ) -> list[ast.stmt]:
        """Rewrite a suite. `entry` is the line and the cycles of the clause that leads into it."""
        pause_point()
        rewritten: list[ast.stmt] = []
        for run in _straight_runs(body):
            bill = [*([entry] if entry else []), *((statement.lineno, price(statement)) for statement in run)]
            rewritten += _located(self._charge(bill, checked), run[0])
            entry, checked = None, False
            for statement in run:
                result = self.visit(statement)
                parts = result if isinstance(result, list) else [result]
                mark = self._mark(ast.Constant(self.lines_before + statement.lineno))
                rewritten += _located([*mark, *parts], statement)
                if self._traced and isinstance(statement, (*_STRAIGHT, ast.AnnAssign)):
                    rewritten.append(_last_branch())
        return rewritten

    def _charge(self, bill: list[tuple[int, int]], checked: bool) -> list[ast.stmt]:
        if self._profiled:
            numbers = (number for line, cycles in bill for number in (self.lines_before + line, cycles))
            items = ast.Tuple([ast.Constant(number) for number in numbers], ast.Load())
            pay: ast.stmt = ast.Expr(ast.Call(nodes.field("recorder", "charge"), [items], []))
        else:
            pay = adjust("meter", "cycles_left", ast.Sub(), sum(cycles for _, cycles in bill))
        check = ast.If(is_negative("meter", "cycles_left"), [ast.Raise(name("$OutOfGas"))], [])
        return [unseen(pay), unseen(check)] if checked else [unseen(pay)]

    def _mark(self, line: ast.expr) -> list[ast.stmt]:
        return [ast.Expr(ast.Call(nodes.field("recorder", "move_to"), [line], []))] if self._profiled else []

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
        head = _preamble(node.body)
        body, node.body = node.body[len(head) :] or _located([ast.Pass()], node), []
        # Properties and operators recurse without a call in sight.
        may_recurse = contains(body, ast.Call) or node.decorator_list or node.name.startswith("__")
        counted = may_recurse and not yields(body)
        is_recursive_generator = may_recurse and not counted and _calls(body, node.name)
        is_seen = node.name == "__hash__" and shows_its_result(node)
        self.generic_visit(node)
        if is_seen:
            node.decorator_list.append(name("$numbered"))
        _guard_decorators(node)
        with self.inlining(True):
            body = self._block(body, checked=True)
        if counted:
            body = [*_depth_check(), *body] if self._traced else _one_level_deeper(body)
        elif is_recursive_generator:
            body.insert(0, unseen(ast.Expr(guard("check_stack"))))
        if self._profiled and not yields(body):
            remember = assign("$caller", nodes.field("recorder", "line"))
            body = [remember, ast.Try(body, [], [], self._mark(name("$caller")))]
        node.body = head + _located(body, node)
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        head = _preamble(node.body)
        body, node.body = node.body[len(head) :], []
        self.generic_visit(node)
        _guard_decorators(node)
        with self.inlining(False):
            node.body = head + self._block(body)
        return node

    def visit_If(self, node: ast.If) -> ast.stmt:
        node.test = self.visit(node.test)
        node.body, node.orelse = self._block(node.body), self._block(node.orelse)
        return node

    def visit_While(self, node: ast.While) -> ast.stmt:
        turn = (node.lineno, costs.ITERATION + price(node.test))
        node.test = self.visit(node.test)
        node.body, node.orelse = self._block(node.body, checked=True, entry=turn), self._block(node.orelse)
        return node

    def visit_For(self, node: ast.For | ast.AsyncFor) -> ast.stmt:
        turn = (node.lineno, costs.ITERATION + price(node.target))
        node.target, node.iter = self.visit(node.target), self.loop_iterable(node.iter)
        node.body, node.orelse = self._block(node.body, checked=True, entry=turn), self._block(node.orelse)
        return node

    visit_AsyncFor = visit_For

    def visit_Match(self, node: ast.Match) -> ast.stmt:
        copies = contains([case.pattern for case in node.cases], (ast.MatchStar, ast.MatchMapping))
        self.generic_visit(node)
        if copies:
            node.subject = guard("spread", node.subject)
        for case in node.cases:
            case.body = self._block(case.body)
        return node

    def visit_With(self, node: ast.With | ast.AsyncWith) -> ast.stmt:
        node.items = [self.visit(item) for item in node.items]
        for item in node.items[:-1] if isinstance(node, ast.With) else ():
            item.context_expr = guard("managed", item.context_expr)
        node.body = _watch_for_faults(self._block(node.body), node)
        return node

    visit_AsyncWith = visit_With

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.stmt:
        pauses = yields([node])
        node.body, node.orelse = self._block(node.body), self._block(node.orelse)
        for handler in node.handlers:
            entry = (handler.lineno, costs.EXCEPT + price(*(other.type for other in node.handlers)))
            handler.type = handler.type and self.visit(handler.type)
            handler.body = self._block(handler.body, checked=True, entry=entry)
        if node.handlers:
            node.body = _watch_for_faults(node.body, node)
            if pauses:
                node.handlers.insert(
                    0, unseen(ast.ExceptHandler(name("$GeneratorExit"), None, [ast.Raise()]))
                )
                nodes.locate(node.handlers[0], node)
        if not node.finalbody:
            return node
        cleanup, node.finalbody = self._block(node.finalbody, checked=True), []
        if pauses:
            cleanup.insert(0, unseen(ast.Expr(guard("skip_if_abandoned"))))
        return ast.Try([node] if node.handlers else node.body, [_fault_handler()], [], cleanup)

    visit_TryStar = visit_Try

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        copies = contains(node.targets, (ast.Starred, ast.Slice))
        self.generic_visit(node)
        if copies:
            node.value = guard("gathered", node.value)
        elif not self.inline and _is_special_method(node.targets[0]) and isinstance(node.value, ast.Name):
            node.value = guard("callback", node.value)
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        self.generic_visit(node)
        node.exc = node.exc and guard("raisable", node.exc)
        node.cause = node.cause and guard("cause", node.cause)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        if type(node.op) not in GUARDED_OPERATORS:
            return [node]
        # The parts of the target are evaluated once, as Python does.
        target, setup = node.target, []
        for part in ("value", "slice"):
            if not isinstance(value := getattr(target, part, None), ast.Name | ast.Constant | None):
                setup.append(assign(temporary := self.temporary(), value))
                setattr(target, part, name(temporary))
        current = type(target)(**{**dict(ast.iter_fields(target)), "ctx": ast.Load()})
        update = ast.Assign([target], self.operate(current, node.op, node.value, prefix="i"))
        forget = [ast.Delete([ast.Name(ast.unparse(step.targets[0]), ast.Del())]) for step in setup]
        return [*setup, update, *([] if self.inline else forget)]


def _calls(body: list[ast.stmt], function: str) -> bool:
    return any(type(node) is ast.Call and last_name(node.func) == function for node in same_scope(body))


def _is_special_method(target: ast.expr) -> bool:
    return isinstance(target, ast.Name) and target.id in _SPECIAL_METHODS


def _guard_decorators(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
    node.decorator_list = [
        ast.copy_location(guard("callback", decorator), decorator) for decorator in node.decorator_list
    ]


def _preamble(body: list[ast.stmt]) -> list[ast.stmt]:
    head = list(takewhile(is_preamble, body))
    match head:
        case [ast.Expr(ast.Constant(str(text)) as docstring), *_] if sys.version_info >= (3, 13):
            # These versions cannot compile a lone surrogate in a docstring.
            docstring.value = text.encode(errors="backslashreplace").decode()
    return head


def _straight_runs(body: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Split after each statement that may jump away, so that what is skipped is not paid for."""
    runs: list[list[ast.stmt]] = [[]]
    for statement in body:
        runs[-1].append(statement)
        if not isinstance(statement, _STRAIGHT) and contains([statement], _JUMPS):
            runs.append([])
    return [run for run in runs if run]


def _one_level_deeper(body: list[ast.stmt]) -> list[ast.stmt]:
    def set_depth(value: ast.expr) -> ast.stmt:
        return ast.Assign([nodes.field("frame", "depth_left", ast.Store())], value)

    return [
        assign("$depth", nodes.field("frame", "depth_left")),
        ast.If(
            ast.Compare(name("$depth"), [ast.LtE()], [ast.Constant(0)]),
            [ast.Expr(guard("too_many_calls"))],
            [],
        ),
        set_depth(ast.BinOp(name("$depth"), ast.Sub(), ast.Constant(1))),
        ast.Try(body, [], [], [set_depth(name("$depth"))]),
    ]


def _last_branch() -> ast.stmt:
    """Guards add branches, and on Python 3.14 coverage.py takes a line to end with its last one."""
    never = ast.Compare(name("$meter"), [ast.Is()], [ast.Constant(None)])
    return unseen(ast.If(never, [ast.Raise(name("$OutOfGas"))], []))


def _depth_check() -> list[ast.stmt]:
    """A `finally` would blur the line on which a function ends, so a showing counts depth on the stack."""
    too_deep = ast.Compare(name("$depth"), [ast.Lt()], [ast.Constant(0)])
    return [
        unseen(assign("$depth", nodes.field("frame", "depth_left"))),
        unseen(ast.If(too_deep, [ast.Expr(guard("too_many_calls"))], [])),
    ]


def _fault_handler() -> ast.ExceptHandler:
    return unseen(ast.ExceptHandler(guard("vet"), None, [ast.Expr(guard("abort"))]))


def _watch_for_faults(body: list[ast.stmt], origin: ast.stmt) -> list[ast.stmt]:
    return _located([unseen(ast.Try(body, [_fault_handler()], [], []))], origin)


def _located(statements: Sequence[ast.stmt], origin: ast.stmt) -> list[ast.stmt]:
    for statement in statements:
        nodes.locate(statement, origin)
    return list(statements)

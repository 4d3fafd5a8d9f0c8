"""Rewriting calls, attributes, displays, f-strings, lambdas and comprehensions."""

import ast
import typing
from typing import Any

from blocktimer.vm.actor.syntax.names import Bindings, last_name, walk
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.compiler import nodes
from blocktimer.vm.inprocess.compiler.arithmetic import ArithmeticRewriter
from blocktimer.vm.inprocess.compiler.hashes import nests_tuples
from blocktimer.vm.inprocess.compiler.nodes import guard
from blocktimer.vm.inprocess.compiler.prices import price
from blocktimer.vm.inprocess.runtime.access import ATTRIBUTE_GUARDS
from blocktimer.vm.inprocess.runtime.builtins import SELF_METERING
from blocktimer.vm.inprocess.runtime.calls import COSTLY_METHODS, COSTLY_TYPES

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# Calls, by the last name of the callee. These print or copy an argument at no price.
_READ_FREELY = frozenset(
    {"Enum", "Flag", "IntEnum", "IntFlag", "StrEnum"}
    | {"NamedTuple", "NewType", "ParamSpec", "TypeVar", "TypedDict"}
    | {"BaseExceptionGroup", "ExceptionGroup", "derive"}
)
# Attributes of the standard library that may hold `str` or `bytes`.
_HOLD_TYPES = frozenset({"Text", "default", "default_factory", "fget", "func", "type", "value"})
_NAME_ATTRIBUTES = frozenset({"NamedTuple", "SimpleNamespace", "namedtuple", "setattr"})
_TAKE_KEYS = frozenset(
    {"add", "discard", "get", "pop", "remove", "setdefault"}
    | {"Counter", "dict", "fromkeys", "frozenset", "set", "update"}
)


class ExpressionRewriter(ArithmeticRewriter):
    def __init__(self, tree: ast.Module) -> None:
        super().__init__()
        self._bindings = Bindings(tree)
        self._guards_keys = nests_tuples(tree)
        self._may_hold_types = _HOLD_TYPES | (_quoted_names(tree) - self._bindings.functions - COSTLY_METHODS)
        self._typing_names = _imported_from_typing(tree)

    def visit(self, node: ast.AST) -> Any:
        if type(node) is ast.Name and node.id == "__hash__" and type(node.ctx) is ast.Load:
            return ast.copy_location(guard("numbered", node), node)
        return super().visit(node)

    def _key(self, key: ast.expr) -> ast.expr:
        is_safe = not self._guards_keys or isinstance(key, ast.Constant | ast.Slice | ast.Starred)
        return key if is_safe or _has_slices(key) else guard("hashable", key)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        super().visit_Compare(node)
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            node.left = self._key(node.left)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Attribute(attr="to_bytes") as method, [ast.Constant(int(length)), *_]) if (
                length <= 32
            ):
                self.generic_visit(node)
                node.func = method
                return node
        direct, callee = self._needs_no_guard(node), last_name(node.func)
        self.generic_visit(node)
        if (
            callee in _TAKE_KEYS
            and self._guards_keys
            and node.args
            and not isinstance(node.args[0], ast.Starred)
        ):
            node.args[0] = guard("all_hashable", node.args[0])
        if callee in _READ_FREELY and callee not in self._bindings.functions:
            _inspect_arguments(node)
        if not direct:
            node.func = guard("metered", node.func)
            if any(type(part) is ast.Starred for part in node.args) or any(
                not part.arg for part in node.keywords
            ):
                node.func = guard("starred", node.func)
        elif callee in self._may_hold_types and isinstance(node.func, ast.Attribute):
            node.func = guard("callback", node.func)
        return node

    def _needs_no_guard(self, call: ast.Call) -> bool:
        match call.func:
            case ast.Attribute(attr=attribute):
                # One that the file binds may hold a native type, as `make = bytes` in a class does.
                bound = attribute in self._bindings.others or attribute in self._bindings.attributes
                return not bound and attribute not in COSTLY_TYPES
            case ast.Name(id="type") if "type" not in self._bindings:
                return len(call.args) == 1 and not isinstance(call.args[0], ast.Starred)
            case ast.Name(id=name) if name not in self._bindings.others:
                return name in SELF_METERING or name in self._bindings.functions or name.startswith("$")
        return False

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            on_self = isinstance(node.value, ast.Name) and node.value.id == "self"
            is_receiver = on_self and self._bindings.self_is_an_instance
            node.value = guard("writable_receiver" if is_receiver else "writable", node.value)
            return node
        if node.attr == "__dict__":
            return guard("vars", node.value)
        value = guard("method", node) if node.attr in COSTLY_METHODS else node
        return guard(f".{node.attr}", value) if node.attr in ATTRIBUTE_GUARDS else value

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        form = node.value.value if isinstance(node.value, ast.Attribute) else node.value
        is_generic = isinstance(form, ast.Name) and form.id in self._typing_names
        self.generic_visit(node)
        sliced, node.slice = isinstance(node.slice, ast.Slice), self._key(node.slice)
        if isinstance(node.ctx, ast.Load):
            if is_generic and not (sliced or _has_slices(node.slice)):
                return guard("subscript", node.value, node.slice)
            return guard("built", node) if sliced else node
        if sliced or isinstance(node.ctx, ast.Del):
            node.value = guard("shifted", node.value)
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = guard("gathered", node.value)
        return node

    def visit_keyword(self, node: ast.keyword) -> ast.keyword:
        self.generic_visit(node)
        if node.arg is None:
            node.value = guard("spread", node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        self.generic_visit(node)
        pairs = zip(node.keys, node.values, strict=True)
        node.values = [guard("spread", value) if key is None else value for key, value in pairs]
        node.keys = [key and self._key(key) for key in node.keys]
        return node

    def visit_Set(self, node: ast.Set) -> ast.expr:
        self.generic_visit(node)
        return guard("set", ast.List(list(map(self._key, node.elts)), ast.Load()))

    def visit_YieldFrom(self, node: ast.YieldFrom) -> ast.expr:
        node.value = guard("spread", self.visit(node.value))
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        self.generic_visit(node)
        if self.inline and node.conversion < 0 and node.format_spec is None:
            first, again = self.remember(node.value)
            small = nodes.both(nodes.are_ints(first), nodes.is_small(again))
            return ast.FormattedValue(ast.IfExp(small, again, guard("format", again)), -1)
        conversion = ast.Constant(None if node.conversion < 0 else chr(node.conversion))
        return ast.FormattedValue(
            guard("format", node.value, conversion, node.format_spec or ast.Constant("")), -1
        )

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        cycles = costs.CALL + price(node.body)
        self.generic_visit(node)
        return guard("lambda", node, ast.Constant(cycles))

    def visit_ListComp(self, node: Comprehension) -> ast.expr:
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        following = [[later.iter] for later in node.generators[1:]] + [results]
        clauses: list[ast.comprehension] = []
        for clause, after in zip(node.generators, following, strict=True):
            cycles = costs.ITERATION + price(clause.target, *clause.ifs, *after)
            with self.inlining(False):
                target, iterable = self.visit(clause.target), self.loop_iterable(clause.iter)
            if isinstance(node, ast.GeneratorExp) and not clauses and isinstance(clause.iter, ast.Name):
                iterable = guard("link", iterable)
            conditions = [self.visit(condition) for condition in clause.ifs]
            clauses += [ast.comprehension(target, iterable, [], clause.is_async), _charge(cycles, conditions)]
        node.generators = clauses
        if isinstance(node, ast.DictComp):
            node.key, node.value = self._key(self.visit(node.key)), self.visit(node.value)
            return node
        node.elt = self.visit(node.elt)
        return (
            guard("set", ast.ListComp(self._key(node.elt), clauses))
            if isinstance(node, ast.SetComp)
            else node
        )

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def loop_iterable(self, iterable: ast.expr) -> ast.expr:
        """A loop charges for each turn, so it may run over a native `range`."""
        match iterable:
            case ast.Call(func=ast.Name(id="range") as function) if "range" not in self._bindings:
                function.id = "$range"
        rewritten: ast.expr = self.visit(iterable)
        return rewritten

    def visit_match_case(self, node: ast.match_case) -> ast.match_case:
        # Patterns only look like expressions.
        node.guard = node.guard and self.visit(node.guard)
        return node


def _inspect_arguments(call: ast.Call) -> None:
    """Some callees look at their caller's frame, so they cannot be wrapped."""
    call.args = [part if type(part) is ast.Starred else guard("inspected", part) for part in call.args]
    for part in (*call.args, *call.keywords):
        if isinstance(part, ast.Starred | ast.keyword):
            part.value = guard("all_inspected" if type(part) is ast.Starred else "inspected", part.value)


def _has_slices(key: ast.expr) -> bool:
    return isinstance(key, ast.Tuple) and any(isinstance(part, ast.Slice) for part in key.elts)


def _quoted_names(tree: ast.Module) -> set[str]:
    """The attributes that `setattr` or a named tuple may get from text."""
    calls = (
        node for node in walk(tree) if type(node) is ast.Call and last_name(node.func) in _NAME_ATTRIBUTES
    )
    texts = (node.value for call in calls for node in walk(call) if type(node) is ast.Constant)
    return {word for text in texts if type(text) is str for word in text.replace(",", " ").split()}


def _imported_from_typing(tree: ast.Module) -> set[str]:
    names = set()
    for node in walk(tree):
        if type(node) is ast.Import:
            names |= {alias.asname or alias.name for alias in node.names if alias.name == "typing"}
        elif type(node) is ast.ImportFrom and node.module == "typing":
            names |= {alias.asname or alias.name for alias in node.names}
    return names | set(typing.__all__) if "*" in names else names


def _charge(cycles: int, conditions: list[ast.expr]) -> ast.comprehension:
    """`for meter.cycles_left in [meter.cycles_left - cycles]`, which compiles to a plain assignment."""
    left = ast.BinOp(nodes.field("meter", "cycles_left"), ast.Sub(), ast.Constant(cycles))
    solvent = ast.UnaryOp(ast.Not(), nodes.is_negative("meter", "cycles_left"))
    check = ast.BoolOp(ast.Or(), [solvent, guard("charge", ast.Constant(0))])
    target = nodes.field("meter", "cycles_left", ast.Store())
    return ast.comprehension(target, ast.List([left], ast.Load()), [check, *conditions], 0)

"""Putting guards into the SDK's source. It covers the constructs that the pinned release uses."""

import ast
from types import CodeType
from typing import Any

from blocktimer.vm.actor.syntax.names import FUNCTIONS, children, contains, yields
from blocktimer.vm.inprocess.compiler import nodes
from blocktimer.vm.inprocess.compiler.nodes import adjust, assign, field, is_negative, name

_STEPS_FOR_A_CALL = 2
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_OPERATORS = {
    ast.Mult: "multiply",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.LShift: "shift_left",
}


def _each(**names_by_guard: str) -> dict[str, str]:
    return {callee: guard for guard, names in names_by_guard.items() for callee in names.split()}


_ARGUMENT_OF_FUNCTION = _each(
    length="bytearray bytes",
    scanned="float int",
    listed="dict frozenset list set tuple",
    compared="sorted",
    owner="delattr setattr",
)
_ARGUMENT_OF_METHOD = _each(
    length="to_bytes",
    scanned="encode from_bytes fromhex sha256",
    listed="extend issuperset update",
    owner="__setattr__",
)
_RECEIVER_OF_METHOD = _each(scanned="decode encode hex lower rstrip split strip upper")
_KEY_OF_METHOD = _each(compared="bisect_left insort")


def compile_guarded(text: bytes, path: str) -> CodeType:
    tree = _Rewriter().visit(ast.parse(text, path))
    nodes.inherit_positions(tree)
    return compile(tree, path, "exec", dont_inherit=True, optimize=0)


def _guard(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(field("guard", method), list(arguments), [])


def _through(method: str | None, value: ast.expr) -> ast.expr:
    return value if method is None or isinstance(value, ast.Constant | ast.Starred) else _guard(method, value)


def _spend(steps: int) -> list[ast.stmt]:
    settle = ast.If(is_negative("guard", "steps_left"), [ast.Expr(_guard("settle"))], [])
    return [adjust("guard", "steps_left", ast.Sub(), steps), settle]


def _one_level_deeper(body: list[ast.stmt], frames: int) -> list[ast.stmt]:
    def set_depth(value: ast.expr) -> ast.stmt:
        return ast.Assign([field("guard", "depth_left", ast.Store())], value)

    none_left = ast.Compare(name("$depth"), [ast.LtE()], [ast.Constant(0)])
    return [
        assign("$depth", field("guard", "depth_left")),
        ast.If(none_left, [ast.Expr(_guard("too_deep"))], []),
        set_depth(ast.BinOp(name("$depth"), ast.Sub(), ast.Constant(frames))),
        ast.Try(body, [], [], [set_depth(name("$depth"))]),
    ]


def _is_small(node: ast.expr) -> bool:
    """Whether the source shows that a value is the SDK's own, and not an actor's."""
    match node:
        case ast.Constant() | ast.Call(func=ast.Name(id="len" | "type" | "id")):
            return True
        case ast.Name(id=identifier):
            return identifier.isupper()
        case ast.Tuple(elts=items):
            return all(map(_is_small, items))
    return False


def _may_recurse(function: Any) -> bool:
    """Whether it names itself, or calls what an actor gave it, as the wrapper of a decorator does."""
    for node in ast.walk(function):
        if type(node) is ast.Call:
            callee = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            if callee in (function.name, "func", "handler", "method", "original_init"):
                return True
    return function.name in ("__eq__", "__next__", "_model_eq")


class _Rewriter:
    def visit(self, node: Any) -> Any:
        """Children first."""
        kind = type(node)
        if kind in FUNCTIONS:
            node.frames = 0 if yields(node.body) or not _may_recurse(node) else _frames(node)
        inner = {id(child) for child in children(node) if type(child) not in (ast.Name, ast.Constant)}
        for part in node._fields if inner else ():
            value = getattr(node, part, None)
            if part in ("annotation", "returns"):
                continue
            if type(value) is list:
                value[:] = [self.visit(item) if id(item) in inner else item for item in value]
            elif id(value) in inner:
                setattr(node, part, self.visit(value))
        rule = getattr(self, f"visit_{kind.__name__}", None)
        if rule is None or (result := rule(node)) is None:
            return node
        return ast.copy_location(result, node)

    def visit_FunctionDef(self, node: Any) -> None:
        if node.name == "__hash__":
            # How often it runs can follow the hash seed.
            return
        start = 0 if ast.get_docstring(node, clean=False) is None else 1
        body = node.body[start:] or [ast.Pass()]
        if node.frames:
            body = _one_level_deeper(body, node.frames)
        node.body[start:] = _spend(_STEPS_FOR_A_CALL) + body

    def visit_For(self, node: ast.For | ast.While) -> None:
        node.body[:0] = _spend(1)

    visit_While = visit_For

    def visit_comprehension(self, node: ast.comprehension) -> None:
        node.ifs.insert(0, ast.UnaryOp(ast.Not(), _guard("spend", ast.Constant(1))))

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        node.body.insert(0, ast.Expr(_guard("caught")))

    def visit_Call(self, node: ast.Call) -> ast.expr | None:
        first = None
        if isinstance(node.func, ast.Name):
            if node.func.id in ("str", "repr") and len(node.args) == 1:
                return _guard("shown", node.func, node.args[0])
            first = _ARGUMENT_OF_FUNCTION.get(node.func.id)
        elif isinstance(node.func, ast.Attribute):
            method = node.func.attr
            if isinstance(node.func.value, ast.Name) and node.func.value.id.endswith("codec"):
                return None
            node.func.value = _through(_RECEIVER_OF_METHOD.get(method), node.func.value)
            first = _ARGUMENT_OF_METHOD.get(method)
            if node.args:
                node.args[-1] = _through(_KEY_OF_METHOD.get(method), node.args[-1])
        if node.args:
            node.args[0] = _through(first, node.args[0])
        return None

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        conversion = ast.Constant("" if node.conversion < 0 else chr(node.conversion))
        return ast.FormattedValue(
            _guard("field", node.value, conversion, node.format_spec or ast.Constant("")), -1
        )

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr | None:
        kind = type(node.op)
        if kind is ast.Add:
            counts = any(type(nodes.literal(side)) is int for side in (node.left, node.right))
            return None if counts else _guard("built", node)
        if kind not in _OPERATORS or (kind is not ast.Mult and _is_small(node.right)):
            return None
        return _guard(_OPERATORS[kind], node.left, node.right)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt | None:
        if not isinstance(node.op, ast.Add) or not isinstance(node.target, ast.Name) or _is_small(node.value):
            return None
        return ast.If(ast.Constant(True), [node, ast.Expr(_guard("grown", name(node.target.id)))], [])

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr | None:
        copies = isinstance(node.slice, ast.Slice) and isinstance(node.ctx, ast.Load)
        return _guard("built", node) if copies else None

    def visit_Compare(self, node: ast.Compare) -> ast.expr | None:
        relation, right = node.ops[0], node.comparators[0]
        # Each chain of comparisons in the SDK is between numbers.
        if len(node.ops) > 1 or isinstance(relation, ast.Is | ast.IsNot):
            return None
        if isinstance(relation, ast.In | ast.NotIn):
            if isinstance(node.left, ast.Constant) or (isinstance(right, ast.Tuple) and _is_small(right)):
                return None
            found = _guard("contains", node.left, right)
            return found if isinstance(relation, ast.In) else ast.UnaryOp(ast.Not(), found)
        if _is_small(node.left) or _is_small(right):
            return None
        return _guard("compare", node.left, ast.Constant(type(relation).__name__), right)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if not isinstance(node.ctx, ast.Load):
            node.value = _guard("owner", node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        match node:
            case ast.Assign(targets=[ast.Attribute()], value=ast.Call(func=ast.Name(id="set") as kept)):
                kept.id = "$SortedSet"


def _frames(function: Any) -> int:
    """The most stack that one level of it takes. A special method is called through native code."""
    return 3 if function.name.startswith("__") else 2 if contains(function.body, _COMPREHENSIONS) else 1

"""What a module binds, and walks that stay within one function."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*FUNCTIONS, ast.Lambda)
_BRANCHES = frozenset(
    {ast.Pass, ast.Break, ast.Continue}
    | {kind for kind in vars(ast).values() if isinstance(kind, type) and vars(kind).get("_fields")}
)
_IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")

_walks: WeakKeyDictionary[ast.AST, list[ast.AST]] = WeakKeyDictionary()


def children(node: ast.AST) -> list[Any]:
    """As `ast.iter_child_nodes`, without contexts and operators. Deployment spends its time here."""
    if (kind := type(node)) is ast.Name or kind is ast.Constant:
        return []
    found = []
    for field in node._fields:
        value = getattr(node, field, None)
        if type(value) is list:
            found += [item for item in value if type(item) in _BRANCHES]
        elif type(value) in _BRANCHES:
            found.append(value)
    return found


def walk(tree: ast.AST) -> list[ast.AST]:
    """A module keeps its walk, so it must not change until the last check has read it."""
    if (found := _walks.get(tree)) is None:
        found = children(tree)
        for node in found:
            found += children(node)
        if isinstance(tree, ast.Module):
            _walks[tree] = found
    return [tree, *found]


class Bindings:
    """The names bound anywhere in a module, in whatever scope."""

    def __init__(self, tree: ast.Module) -> None:
        self.functions: set[str] = set()
        self.others: set[str] = set()
        self.attributes: set[str] = set()
        """Those that are assigned to, or passed by keyword and so may become one."""
        receivers: set[ast.arg] = set()
        self.self_is_an_instance = True
        """Whether the name `self` is only ever the receiver of an ordinary method."""
        for node in walk(tree):
            if isinstance(node, ast.ClassDef):
                receivers.update(_receivers(node))
            if isinstance(node, FUNCTIONS):
                self.functions.add(node.name)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self.attributes.add(node.attr)
            elif isinstance(node, ast.keyword) and node.arg:
                self.attributes.add(node.arg)
            elif name := _bound_name(node):
                self.others.add(name)
                self.self_is_an_instance &= name != "self" or node in receivers

    def __contains__(self, name: str) -> bool:
        return name in self.functions or name in self.others


def _receivers(owner: ast.ClassDef) -> Iterator[ast.arg]:
    for method in owner.body:
        if not isinstance(method, FUNCTIONS) or method.name in _IMPLICIT_CLASS_METHODS:
            continue
        if not {"classmethod", "staticmethod"} & set(map(last_name, method.decorator_list)):
            yield from (method.args.posonlyargs + method.args.args)[:1]


def _bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return node.id
        case ast.arg():
            return node.arg
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
        case ast.MatchMapping():
            return node.rest
    return None


def contains(nodes: Iterable[ast.AST], kinds: type | tuple[type, ...]) -> bool:
    """Whether any of these nodes has one of the kinds in it, leaving out nested functions."""
    return any(isinstance(node, kinds) for node in same_scope(nodes))


def yields(nodes: Iterable[ast.AST]) -> bool:
    return contains(nodes, (ast.Yield, ast.YieldFrom, ast.Await))


def same_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _SCOPES):
            pending.extend(children(node))


def last_name(node: ast.expr) -> str:
    """`c` for `c`, `a.b.c`, `c(...)` and `c[...]`."""
    match node:
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
        case ast.Attribute(attr=name) | ast.Name(id=name):
            return name
    return ""

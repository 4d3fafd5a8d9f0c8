"""The one place where an actor may call `hash`, and the files whose keys need a guard."""

import ast
from collections.abc import Iterator

from blocktimer.vm.actor.syntax.names import last_name, walk
from blocktimer.vm.inprocess.compiler.nodes import name

_BLIND_DECORATORS = frozenset({"abstractmethod", "cache", "final", "lru_cache"})


def _hash_calls(tree: ast.Module) -> Iterator[tuple[ast.FunctionDef, ast.Call]]:
    for method in walk(tree):
        if isinstance(method, ast.FunctionDef) and method.name == "__hash__":
            match method.body[-1]:
                case ast.Return(value=ast.Call(func=ast.Name(id="hash")) as call):
                    yield method, call


def permitted_hashes(tree: ast.Module) -> Iterator[ast.expr]:
    """The `hash` of `return hash(...)` in a `__hash__` method, whose value only dicts and sets see."""
    return (call.func for _, call in _hash_calls(tree))


def mark_hashes(tree: ast.Module) -> list[tuple[ast.FunctionDef, ast.Call]]:
    """Before the tree is priced."""
    found = list(_hash_calls(tree))
    for _, call in found:
        call.func = ast.copy_location(name("$hash"), call.func)
    return found


def finish_hashes(marked: list[tuple[ast.FunctionDef, ast.Call]]) -> None:
    """After it, since what this adds is free."""
    for method, call in marked:
        receivers = method.args.posonlyargs + method.args.args
        call.args.insert(0, name(receivers[0].arg) if receivers else ast.Constant(None))


def shows_its_result(method: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return not _BLIND_DECORATORS.issuperset(map(last_name, method.decorator_list))


def nests_tuples(tree: ast.Module) -> bool:
    """Whether the file keeps a tuple with an item that could be another, as in `(step, path)`.

    That is how a tuple gets too large to hash. Other files are spared the guard on each key.
    """
    nodes = walk(tree)
    used_up = {part for node in nodes for part in _used_at_once(node)}
    return any(
        type(node) is ast.Tuple
        and type(node.ctx) is ast.Load
        and node not in used_up
        and not all(isinstance(item, ast.Constant | ast.JoinedStr | ast.Compare) for item in node.elts)
        for node in nodes
    )


def _used_at_once(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Assign(targets=[ast.Tuple() | ast.List()]):
            return [node.value]
        case ast.BinOp(ast.Constant(), ast.Mod()):
            return [node.right]
        case ast.Call(ast.Name("isinstance" | "issubclass")):
            return node.args
        case ast.Compare():
            return node.comparators
        case ast.ExceptHandler(type=ast.Tuple() as kinds):
            return [kinds]
    return []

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
    """Whether a variable is put into a tuple that replaces it, as in `path = (step, path)`.

    That is how a tuple gets too large to hash. Guarding the keys of every file would slow them all.
    """
    for node in walk(tree):
        if type(node) is ast.Assign and type(node.value) is ast.Tuple:
            for target in node.targets:
                unpacks = isinstance(target, ast.Tuple | ast.List)
                kept = node.value.elts if unpacks else [node.value]
                inside = {
                    last_name(item) for part in kept if type(part) is ast.Tuple for item in _items(part)
                }
                if inside & set(map(last_name, _items(target))) - {""}:
                    return True
    return False


def _items(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Tuple | ast.List):
        return [item for part in node.elts for item in _items(part)]
    return [node]

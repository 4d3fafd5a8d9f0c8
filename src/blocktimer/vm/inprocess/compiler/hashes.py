"""The one place where an actor may call `hash`."""

import ast
from collections.abc import Iterator

from blocktimer.vm.actor.syntax.names import walk


def permitted_hashes(tree: ast.Module) -> Iterator[ast.Name]:
    """The `hash` of `return hash(...)` in a `__hash__` method, whose value only dicts and sets see."""
    for method in walk(tree):
        if isinstance(method, ast.FunctionDef) and method.name == "__hash__":
            match method.body[-1]:
                case ast.Return(value=ast.Call(func=ast.Name(id="hash") as name)):
                    yield name

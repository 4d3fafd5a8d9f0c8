"""Code that never runs on a chain, so that what it imports or calls does not count against the actor."""

import ast

from blocktimer.vm.actor.syntax.names import last_name, walk


def drop_unreachable(tree: ast.Module) -> None:
    """Empty `if __name__ == "__main__"` and `if TYPE_CHECKING`, and drop a `main` that only they use."""
    dropped: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, ast.If) and _is_false_on_a_chain(node.test):
            dropped += node.body
            node.body = [ast.copy_location(ast.Pass(), node.body[0])]
    if _mentions_main(dropped):
        rest = [node for node in tree.body if not (isinstance(node, ast.FunctionDef) and node.name == "main")]
        if not _mentions_main(rest):
            tree.body = rest


def _is_false_on_a_chain(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return isinstance(test, ast.Name | ast.Attribute) and last_name(test) == "TYPE_CHECKING"


def _mentions_main(body: list[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Name) and node.id == "main" for part in body for node in walk(part))

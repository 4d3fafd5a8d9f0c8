"""Checking an import statement against the actor's own modules, and leaving the rest to the executor."""

import ast
from collections.abc import Callable, Iterable, Sequence

from blocktimer.vm.actor.imports import ABOVE_THE_FOLDER, NO_RELATIVE_IMPORTS, absolute_name
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.actor.syntax.source import Source


def import_problem(
    node: ast.Import | ast.ImportFrom,
    file: Source,
    bundle: Bundle,
    outside: Callable[[str, Sequence[str]], str | None],
) -> str | None:
    """Why the statement is refused, if it is. `outside` judges a module that is not the actor's."""

    def problem(name: str, members: Sequence[str]) -> str | None:
        is_own = name.partition(".")[0] in bundle.modules
        return _own_problem(name, members, bundle) if is_own else outside(name, members)

    if isinstance(node, ast.Import):
        return _first(problem(alias.name, ()) for alias in node.names)
    members = [alias.name for alias in node.names]
    if not node.level:
        return problem(node.module or "", members)
    if not bundle.is_folder:
        return NO_RELATIVE_IMPORTS
    name = absolute_name(node.module or "", node.level, file.package)
    return ABOVE_THE_FOLDER if name is None else _own_problem(name, members, bundle)


def _own_problem(name: str, members: Sequence[str], bundle: Bundle) -> str | None:
    if name and name not in bundle.modules:
        return (
            f"the actor has no file {name.replace('.', '/')}.py; add it, or check the spelling and its case"
        )
    if bundle.modules.get(name) is None:
        # A package without a body has only its modules.
        inner = (f"{name}.{member}".removeprefix(".") for member in members if member != "*")
        return _first(_own_problem(module, (), bundle) for module in inner)
    return None


def _first(problems: Iterable[str | None]) -> str | None:
    return next(filter(None, problems), None)

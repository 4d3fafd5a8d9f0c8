"""An actor's files as syntax trees, and what each takes from the others, as far as the source shows it."""

import ast
from collections.abc import Iterator
from typing import Any

from blocktimer.vm.actor.imports import absolute_name, with_parents
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.actor.syntax.names import last_name, walk
from blocktimer.vm.actor.syntax.source import BadSource, Source

Trees = dict[Source, ast.Module]
Bases = dict[ast.expr, ast.ClassDef]
"""The class that each base of a `class` statement names, if it is one of the actor's."""
Scope = dict[str, Any]
"""For each global: the statement that made its value, the scope of its module, or None if it is not found."""


def parse(bundle: Bundle) -> Trees:
    return {file: file.parse() for file in bundle.files}


def as_one(trees: Trees) -> ast.Module:
    """For questions about all the code at once."""
    first, *others = trees.values()
    return ast.Module([node for tree in trees.values() for node in tree.body], []) if others else first


class Links:
    """It follows the imports in the order in which they would run."""

    def __init__(self, bundle: Bundle, trees: Trees) -> None:
        self._modules, self._trees = bundle.modules, trees
        self.main, self.whole = trees[bundle.files[0]], as_one(trees)
        self.is_folder = bundle.is_folder
        self.bases: Bases = {}
        self.imported: Scope = {}
        """The globals of `main.py` that come from its other modules."""
        self._scopes: dict[str, Scope] = {"": {}}
        self._stars: dict[tuple[int, str], Scope] = {}
        """By the importing scope and the module, so that repeating a `*` is little work."""
        if bundle.is_folder:
            self._link_folder()
        else:
            classes = {node.name: node for node in self.main.body if isinstance(node, ast.ClassDef)}
            named = ((base, last_name(base)) for node in classes.values() for base in node.bases)
            self.bases = {base: classes[name] for base, name in named if name in classes}

    def refuse(self, node: ast.stmt | None, why: str) -> BadSource:
        """At a statement of any file, or at the start of the first."""
        holders = (file for file, tree in self._trees.items() if node in walk(tree))
        return next(holders, next(iter(self._trees))).refuse(node.lineno if node else 1, why)

    def _link_folder(self) -> None:
        # `main` is the first, and some of the others are imported only inside functions.
        for name in ("main", *self._modules):
            self._scope(name)
        own = set(walk(self.main))
        self.imported = {
            name: value
            for name, value in self._scopes["main"].items()
            if not isinstance(value, dict) and value not in own
        }

    def _scope(self, name: str) -> Scope:
        for step in with_parents(name):
            if step not in self._scopes:
                parent, _, last = step.rpartition(".")
                scope = self._scopes[step] = self._scopes[parent][last] = {}
                if (file := self._modules[step]) is not None:
                    for node in _statements(self._trees[file].body):
                        self._bind(node, scope, file.package)
        return self._scopes[name]

    def _bind(self, node: ast.stmt, scope: Scope, package: str) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                scope[node.name] = node
            case ast.ClassDef():
                named = ((base, _meaning(base, scope)) for base in node.bases)
                self.bases |= {base: found for base, found in named if isinstance(found, ast.ClassDef)}
                scope[node.name] = node
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                scope[name] = _meaning(node.value, scope) or node
            case ast.Import():
                for alias in (alias for alias in node.names if alias.name in self._modules):
                    found, top = self._scope(alias.name), alias.name.partition(".")[0]
                    scope[alias.asname or top] = found if alias.asname else self._scopes[top]
            case ast.ImportFrom():
                origin = absolute_name(node.module or "", node.level, package)
                if origin == "" or origin in self._modules:
                    for alias in node.names:
                        scope.update(self._taken(origin, alias, scope))

    def _taken(self, origin: str, alias: ast.alias, importer: Scope) -> Scope:
        found = self._scope(origin)
        if alias.name != "*":
            return {alias.asname or alias.name: self._member(origin, alias.name)}
        if (key := (id(importer), origin)) not in self._stars:
            listed = listed_names(found.get("__all__"))
            public = [name for name in found if not name.startswith("_")] if listed is None else listed
            self._stars[key] = {name: self._member(origin, name) for name in public}
        return self._stars[key]

    def _member(self, origin: str, name: str) -> Any:
        scope = self._scopes[origin]
        if name not in scope and (inner := f"{origin}.{name}".removeprefix(".")) in self._modules:
            self._scope(inner)
        return scope.get(name)


def listed_names(statement: object) -> list[str] | None:
    """What a statement gives to `__all__`, if it spells the names out."""
    match statement:
        case (
            ast.Assign(targets=[ast.Name(id="__all__")], value=ast.List(items) | ast.Tuple(items))
            | ast.AnnAssign(target=ast.Name(id="__all__"), value=ast.List(items) | ast.Tuple(items))
        ):
            return [
                item.value for item in items if isinstance(item, ast.Constant) and type(item.value) is str
            ]
    return None


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Those that run when nothing goes wrong."""
    for node in body:
        if isinstance(node, ast.If | ast.Try | ast.With):
            yield from _statements([*node.body, *getattr(node, "orelse", ())])
        else:
            yield node


def _meaning(node: ast.expr | None, scope: Scope) -> Any:
    match node:
        case ast.Name(id=name):
            return scope.get(name)
        case ast.Attribute(value=owner, attr=name) if isinstance(module := _meaning(owner, scope), dict):
            return module.get(name)
        case ast.Subscript(value=generic):
            return _meaning(generic, scope)
    return None

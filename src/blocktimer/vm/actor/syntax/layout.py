"""Which of the three styles an actor is written in, and what can be called."""

import ast
from collections.abc import Collection, Iterable, Set
from enum import Enum, auto
from typing import NamedTuple

from blocktimer.vm.actor.syntax.codecs import Codecs, of_methods, of_wrappers
from blocktimer.vm.actor.syntax.linking import Bases, Links, Scope, listed_names
from blocktimer.vm.actor.syntax.names import last_name, same_scope, walk

Function = ast.FunctionDef | ast.AsyncFunctionDef
Classes = dict[ast.ClassDef, str]
"""Each with the name that `main.py` knows it by."""

_CONSTRUCTORS = ("init", "deploy")
_ENTRY_POINTS = frozenset({*_CONSTRUCTORS, "handle_timer", "handle_message", "get_gas_bid"})
_HELPER_BASES = ("Error", "Exception", "Enum", "Flag", "NamedTuple", "TypedDict", "Protocol", "Model")


class Style(Enum):
    FUNCTIONS = auto()
    PLAIN_CLASS = auto()
    SDK_WRAPPERS = auto()
    SDK_CLASS = auto()


class Layout(NamedTuple):
    style: Style
    class_name: str
    takes_payload: dict[str, bool]
    """For each name that can be called, the constructor included."""
    self_only: frozenset[str]
    constructor: str | None
    decorators: frozenset[str] = frozenset()
    """Functions of the file that wrap handlers and are none themselves."""
    private: dict[str, bool] = {}  # noqa: RUF012 (never changed)
    """Like `takes_payload`, for the names that start with one _. Only the actor's own timers reach those."""
    codecs: Codecs = {}  # noqa: RUF012 (never changed)

    @property
    def handlers(self) -> frozenset[str]:
        """What can be called after deployment."""
        return frozenset(self.takes_payload.keys() - {self.constructor})

    @property
    def checks_senders(self) -> bool:
        """Whether the actor's own code refuses strangers, as the SDK's decorators do."""
        return self.style in (Style.SDK_CLASS, Style.SDK_WRAPPERS)

    @property
    def stores_cbor(self) -> bool:
        """Whether its usual way to store a value, an attribute or `self.storage`, writes CBOR."""
        return self.style is not Style.FUNCTIONS


def find_layout(links: Links) -> Layout:
    """What `main.py` imports is a handler only if it is an entry point, or is listed in `__all__`."""
    listed = {name for node in links.main.body for name in listed_names(node) or ()}
    functions = _imported_functions(links, listed) | _module_functions(links.main)
    entry_points = _imported_functions(links, _ENTRY_POINTS - functions.keys())
    layout = _find_layout(links, functions, may_import_class=not entry_points)
    if entry_points and layout.class_name:
        why = (
            f"both {layout.class_name} and the imported {min(entry_points)} could be the actor; "
            "import the function under another name, or list it in __all__"
        )
        raise links.refuse(None, why)
    if entry_points:
        layout = _find_layout(links, entry_points | functions, may_import_class=False)
    if links.is_folder and not layout.takes_payload and all(map(_only_imports, links.main.body)):
        why = "this file has no handlers; import the actor's class, or list imported functions in __all__"
        raise links.refuse(None, why)
    return layout


def _only_imports(node: ast.stmt) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Import | ast.ImportFrom)


def _imported_functions(links: Links, names: Set[str]) -> dict[str, Function]:
    found = {name: node for name, node in links.imported.items() if name in names}
    for name, node in found.items():
        if name in _ENTRY_POINTS and not isinstance(node, Function):
            why = f"main.py takes this as its {name}, which has to be written with def; do that, or rename it"
            raise links.refuse(node, why)
    return {name: node for name, node in found.items() if isinstance(node, Function)}


def _find_layout(links: Links, functions: dict[str, Function], *, may_import_class: bool) -> Layout:
    tree, bases = links.main, links.bases
    own = _classes({node.name: node for node in tree.body if isinstance(node, ast.ClassDef)})
    imported = _classes(links.imported)
    if layout := _sdk_layout(links, own, imported, functions):
        return layout
    decorators = _decorator_names(tree)
    public = {name: node for name, node in functions.items() if name[0] != "_" and name not in decorators}
    actor = None
    if not public.keys() & _ENTRY_POINTS:
        actor = _plain_class(links, tree, own, bool(public))
        if actor is None and imported and may_import_class:
            actor = _imported_plain_class(links, imported, bool(public))
    if actor is None:
        _refuse_lost_entry_points(links, bool(public))
        layout = _layout(Style.FUNCTIONS, "", public, {"handle_timer"}, functions)
        return layout._replace(decorators=decorators)
    name, members = (imported | own)[actor], _members(actor, bases)
    return _layout(Style.PLAIN_CLASS, name, _methods(actor, bases), {"handle_timer"}, members)


def _classes(scope: Scope) -> Classes:
    return {node: name for name, node in scope.items() if isinstance(node, ast.ClassDef)}


def _refuse_lost_entry_points(links: Links, has_functions: bool) -> None:
    """Such a file would deploy, and then silently do nothing."""
    for node in links.main.body:
        if isinstance(node, ast.If | ast.Try | ast.With):
            for inner in same_scope([node]):
                if isinstance(inner, Function) and inner.name in _ENTRY_POINTS:
                    why = f"{inner.name} is defined inside another statement; move it to the top level"
                    raise links.refuse(inner, why)
        elif isinstance(node, ast.ClassDef) and not has_functions and _has_entry_point(node):
            why = f"{node.name} looks like the actor, but the file uses it; let the chain create it"
            raise links.refuse(node, why)


def _has_entry_point(node: ast.ClassDef) -> bool:
    return not _ENTRY_POINTS.isdisjoint(_module_functions(node))


def _decorator_names(tree: ast.Module) -> frozenset[str]:
    used = (decorator for node in walk(tree) for decorator in getattr(node, "decorator_list", ()))
    callees = (node.func if isinstance(node, ast.Call) else node for node in used)
    return frozenset(node.id for node in callees if isinstance(node, ast.Name))


def _layout(
    style: Style,
    class_name: str,
    handlers: dict[str, Function],
    self_only: set[str],
    scope: dict[str, Function],
) -> Layout:
    takes_payload = {name: _takes_payload(node, bool(class_name)) for name, node in handlers.items()}
    constructor = next((name for name in _CONSTRUCTORS if name in handlers), None)
    private = {
        name: _takes_payload(node, bool(class_name))
        for name, node in scope.items()
        if name.startswith("_") and not name.startswith("__")
    }
    self_only_handlers = frozenset(self_only & handlers.keys())
    return Layout(style, class_name, takes_payload, self_only_handlers, constructor, private=private)


def _takes_payload(node: Function, is_method: bool) -> bool:
    receivers = is_method and "staticmethod" not in map(last_name, node.decorator_list)
    return node.args.vararg is not None or len(node.args.posonlyargs + node.args.args) > receivers


def _module_functions(scope: ast.Module | ast.ClassDef) -> dict[str, Function]:
    functions: dict[str, Function] = {}
    for node in scope.body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                functions[node.name] = node
            case ast.Assign(targets=[ast.Name(id=alias)], value=ast.Name(id=name)) if name in functions:
                functions[alias] = functions[name]
    return functions


def _lineage(node: ast.ClassDef, bases: Bases) -> list[ast.ClassDef]:
    """The class, then those of its ancestors that are the actor's own."""
    lineage = [node]
    for known in lineage:
        lineage.extend(base for base in map(bases.get, known.bases) if base and base not in lineage)
    return lineage


def _methods(node: ast.ClassDef, bases: Bases) -> dict[str, Function]:
    return {name: method for name, method in _members(node, bases).items() if not name.startswith("_")}


def _members(node: ast.ClassDef, bases: Bases) -> dict[str, Function]:
    return {
        name: method
        for owner in reversed(_lineage(node, bases))
        for name, method in _module_functions(owner).items()
        if not {"property", "cached_property", "setter"} & set(map(last_name, method.decorator_list))
    }


def _only(candidates: list[ast.ClassDef], links: Links) -> ast.ClassDef:
    if len(candidates) > 1:
        first, second = candidates[:2]
        why = f"both {first.name} and {second.name} could be the actor; keep one actor class in a file"
        raise links.refuse(second, why)
    return candidates[0]


def _leaves(candidates: Collection[ast.ClassDef], bases: Bases) -> list[ast.ClassDef]:
    parents = {bases.get(base) for node in candidates for base in node.bases}
    return [node for node in candidates if node not in parents]


def _plain_class(
    links: Links, tree: ast.Module, classes: Classes, has_functions: bool
) -> ast.ClassDef | None:
    """The class with handlers that this code never uses."""
    bases, used = links.bases, {last_name(node.func) for node in walk(tree) if isinstance(node, ast.Call)}
    unused = [
        node
        for node in _leaves(classes, bases)
        if classes[node] not in used
        and _methods(node, bases)
        and not any(
            last_name(base).endswith(_HELPER_BASES) for c in _lineage(node, bases) for base in c.bases
        )
    ]
    mentioned = {node.id for node in walk(tree) if isinstance(node, ast.Name)}
    ranks = (
        [node for node in unused if _methods(node, bases).keys() & _ENTRY_POINTS],
        [node for node in unused if classes[node] not in mentioned and not node.decorator_list],
        [] if has_functions else unused,
    )
    return next((_only(candidates, links) for candidates in ranks if candidates), None)


def _imported_plain_class(links: Links, imported: Classes, has_functions: bool) -> ast.ClassDef | None:
    """If `main.py` has functions, only an entry point shows that a class is more than a helper."""
    parents = set(links.bases.values())
    candidates = {
        node: name
        for node, name in imported.items()
        if node not in parents and (not has_functions or _methods(node, links.bases).keys() & _ENTRY_POINTS)
    }
    return _plain_class(links, links.whole, candidates, has_functions)


def _sdk_classes(links: Links, *choices: Iterable[ast.ClassDef]) -> list[ast.ClassDef]:
    """From the first of the choices that has any."""
    if not imports_sdk(links.whole):
        return []
    names = {"actor"} | {
        node.asname for node in walk(links.whole) if isinstance(node, ast.alias) and node.name == "actor"
    }
    for classes in choices:
        if marked := [node for node in classes if names & set(map(last_name, node.decorator_list))]:
            return _leaves(marked, links.bases)
    return []


def _sdk_layout(
    links: Links, own: Classes, imported: Classes, functions: dict[str, Function]
) -> Layout | None:
    tree, bases, named = links.whole, links.bases, imported | own
    elsewhere = (node for node in tree.body if isinstance(node, ast.ClassDef) and links.is_folder)
    if not (actors := _sdk_classes(links, own, imported, elsewhere)):
        return None
    methods = {name: method for node in actors for name, method in _methods(node, bases).items()}
    self_only = {name for name, method in methods.items() if _refuses_strangers(method)}
    names = {named.get(node, node.name) for node in actors}
    calls = (node for function in functions.values() for node in walk(function) if isinstance(node, ast.Call))
    if functions.keys() & methods.keys() or any(last_name(call.func) in names for call in calls):
        members = {name: method for node in actors for name, method in _members(node, bases).items()}
        layout = _layout(Style.SDK_WRAPPERS, "", functions, self_only, functions)
        return layout._replace(codecs=of_wrappers(tree, functions, members, names))
    if actors[0] not in named:
        return None
    actor = _only(actors, links)
    members = _members(actor, bases)
    layout = _layout(Style.SDK_CLASS, named[actor], methods, self_only, members)
    return layout._replace(codecs=of_methods(tree, members))


def _refuses_strangers(method: Function) -> bool:
    for decorator in method.decorator_list:
        if last_name(decorator) == "public":
            return False
        if last_name(decorator) == "callable_by" and isinstance(decorator, ast.Call):
            return all(last_name(principal) == "SELF" for principal in decorator.args)
    return True


def imports_sdk(tree: ast.Module) -> bool:
    modules = (
        name
        for node in walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (
            [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
        )
    )
    return any(name.partition(".")[0] == "cowboy_sdk" for name in modules)

"""Which of the three styles an actor is written in, and what can be called."""

import ast
from enum import Enum, auto
from typing import NamedTuple

from blocktimer.vm.actor.syntax.codecs import Codecs, of_methods, of_wrappers
from blocktimer.vm.actor.syntax.names import last_name, same_scope, walk
from blocktimer.vm.actor.syntax.source import Source

Function = ast.FunctionDef | ast.AsyncFunctionDef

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


def find_layout(tree: ast.Module, source: Source) -> Layout:
    functions = _module_functions(tree)
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    if sdk_classes := _sdk_classes(tree, classes):
        return _sdk_layout(tree, sdk_classes, classes, functions, source)
    decorators = _decorator_names(tree)
    public = {name: node for name, node in functions.items() if name[0] != "_" and name not in decorators}
    if public.keys() & _ENTRY_POINTS or not (actor := _plain_class(tree, classes, bool(public), source)):
        _refuse_lost_entry_points(tree, bool(public), source)
        layout = _layout(Style.FUNCTIONS, "", public, {"handle_timer"}, functions)
        return layout._replace(decorators=decorators)
    members = _members(actor, classes)
    return _layout(Style.PLAIN_CLASS, actor.name, _methods(actor, classes), {"handle_timer"}, members)


def _refuse_lost_entry_points(tree: ast.Module, has_functions: bool, source: Source) -> None:
    """Such a file would deploy, and then silently do nothing."""
    for node in tree.body:
        if isinstance(node, ast.If | ast.Try | ast.With):
            for inner in same_scope([node]):
                if isinstance(inner, Function) and inner.name in _ENTRY_POINTS:
                    why = f"{inner.name} is defined inside another statement; move it to the top level"
                    raise source.refuse(inner.lineno, why)
        elif isinstance(node, ast.ClassDef) and not has_functions and _has_entry_point(node):
            why = f"{node.name} looks like the actor, but the file uses it; let the chain create it"
            raise source.refuse(node.lineno, why)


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


def _lineage(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> list[ast.ClassDef]:
    """The class, then its ancestors in this file."""
    lineage = [node]
    for known in lineage:
        bases = (classes.get(last_name(base)) for base in known.bases)
        lineage.extend(base for base in bases if base and base not in lineage)
    return lineage


def _methods(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> dict[str, Function]:
    return {name: method for name, method in _members(node, classes).items() if not name.startswith("_")}


def _members(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> dict[str, Function]:
    return {
        name: method
        for owner in reversed(_lineage(node, classes))
        for name, method in _module_functions(owner).items()
        if not {"property", "cached_property", "setter"} & set(map(last_name, method.decorator_list))
    }


def _only(candidates: list[ast.ClassDef], source: Source) -> ast.ClassDef:
    if len(candidates) > 1:
        first, second = candidates[:2]
        why = f"both {first.name} and {second.name} could be the actor; keep one actor class in a file"
        raise source.refuse(second.lineno, why)
    return candidates[0]


def _leaves(candidates: list[ast.ClassDef]) -> list[ast.ClassDef]:
    bases = {last_name(base) for node in candidates for base in node.bases}
    return [node for node in candidates if node.name not in bases]


def _plain_class(
    tree: ast.Module, classes: dict[str, ast.ClassDef], has_functions: bool, source: Source
) -> ast.ClassDef | None:
    """The class with handlers that the file itself never uses."""
    used = {last_name(node.func) for node in walk(tree) if isinstance(node, ast.Call)}
    unused = [
        node
        for node in _leaves(list(classes.values()))
        if node.name not in used
        and _methods(node, classes)
        and not any(
            last_name(base).endswith(_HELPER_BASES) for c in _lineage(node, classes) for base in c.bases
        )
    ]
    mentioned = {node.id for node in walk(tree) if isinstance(node, ast.Name)}
    ranks = (
        [node for node in unused if _methods(node, classes).keys() & _ENTRY_POINTS],
        [node for node in unused if node.name not in mentioned and not node.decorator_list],
        [] if has_functions else unused,
    )
    return next((_only(candidates, source) for candidates in ranks if candidates), None)


def _sdk_classes(tree: ast.Module, classes: dict[str, ast.ClassDef]) -> list[ast.ClassDef]:
    if not imports_sdk(tree):
        return []
    names = {"actor"} | {
        node.asname for node in walk(tree) if isinstance(node, ast.alias) and node.name == "actor"
    }
    return _leaves([node for node in classes.values() if names & set(map(last_name, node.decorator_list))])


def _sdk_layout(
    tree: ast.Module,
    actors: list[ast.ClassDef],
    classes: dict[str, ast.ClassDef],
    functions: dict[str, Function],
    source: Source,
) -> Layout:
    methods = {name: method for node in actors for name, method in _methods(node, classes).items()}
    self_only = {name for name, method in methods.items() if _refuses_strangers(method)}
    names = {node.name for node in actors}
    calls = (node for function in functions.values() for node in walk(function) if isinstance(node, ast.Call))
    if functions.keys() & methods.keys() or any(last_name(call.func) in names for call in calls):
        members = {name: method for node in actors for name, method in _members(node, classes).items()}
        layout = _layout(Style.SDK_WRAPPERS, "", functions, self_only, functions)
        return layout._replace(codecs=of_wrappers(tree, functions, members, names))
    actor = _only(actors, source)
    members = _members(actor, classes)
    layout = _layout(Style.SDK_CLASS, actor.name, methods, self_only, members)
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

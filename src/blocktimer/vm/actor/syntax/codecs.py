"""How each handler of an SDK actor wants its payload, as far as the source shows it."""

import ast
from collections.abc import Collection, Mapping
from typing import Literal

from blocktimer.vm.actor.syntax.names import last_name, walk

Codec = Literal["raw", "cbor", "json"]
Codecs = dict[str, Codec]
"""By handler. One that is left out takes and returns plain bytes."""

_Functions = Mapping[str, ast.FunctionDef | ast.AsyncFunctionDef]
_ENCODED: dict[object, Codec] = {"cbor": "cbor", "json": "json"}
_PERMISSIONS = ("public", "callable_by")
# The SDK gives these no codec unless they name one, since no caller chooses their bytes.
_RAW_NAMES = ("init", "handle_timer", "on_fork")
_RAW_DECORATORS = ("on_event", "on_stream")


def of_methods(tree: ast.Module, methods: _Functions) -> Codecs:
    renamed = {node.asname: node.name for node in walk(tree) if type(node) is ast.alias and node.asname}
    constants = _constants(tree)
    codecs: Codecs = {}
    for name, method in methods.items():
        decorators = [(renamed.get(last_name(node), last_name(node)), node) for node in method.decorator_list]
        # The outermost decorator is applied last, so it wins.
        permission = next((node for called, node in decorators if called in _PERMISSIONS), None)
        if permission is None:
            continue
        declared = _decode_argument(permission, constants)
        if declared is None and name not in _RAW_NAMES:
            declared = "raw" if any(called in _RAW_DECORATORS for called, _ in decorators) else "cbor"
        if codec := _ENCODED.get(declared):
            codecs[name] = codec
    return codecs


def of_wrappers(
    tree: ast.Module, wrappers: _Functions, methods: _Functions, classes: Collection[str]
) -> Codecs:
    """A wrapper has the codec of the method that gets its payload untouched. One that converts it is raw."""
    declared, makers = of_methods(tree, methods), {*classes, *wrappers}
    actors = makers | _names_given_results_of(tree, makers)
    codecs: Codecs = {}
    for name, wrapper in wrappers.items():
        nodes = walk(wrapper)
        payload = next((arg.arg for arg in wrapper.args.posonlyargs + wrapper.args.args), None)
        uses = [node for node in nodes if type(node) is ast.Name and node.id == payload]
        if any(type(use.ctx) is ast.Store for use in uses):
            continue
        reached = {
            declared.get(method, "raw")
            for node in nodes
            if type(node) is ast.Call
            and (method := _method_called(node, actors)) in methods
            and (not uses or any(_is_untouched(argument, payload) for argument in node.args))
        }
        if len(reached) == 1 and "raw" not in reached:
            codecs[name] = reached.pop()
    return codecs


def _constants(tree: ast.Module) -> dict[str, object]:
    constants: dict[str, object] = {}
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Constant):
            constants.update(dict.fromkeys(_assigned(node), node.value.value))
    return constants


def _assigned(node: ast.Assign | ast.AnnAssign) -> list[str]:
    return [last_name(target) for target in (node.targets if isinstance(node, ast.Assign) else [node.target])]


def _decode_argument(decorator: ast.expr, constants: dict[str, object]) -> object:
    """None if there is none. One that only running the code would tell counts as raw."""
    for keyword in decorator.keywords if isinstance(decorator, ast.Call) else ():
        if keyword.arg == "decode" and isinstance(keyword.value, ast.Constant):
            return keyword.value.value
        if keyword.arg == "decode" and isinstance(keyword.value, ast.Name):
            return constants.get(keyword.value.id, "raw")
        if keyword.arg in ("decode", None):
            return "raw"
    return None


def _names_given_results_of(tree: ast.Module, makers: Collection[str]) -> set[str]:
    return {
        name
        for node in walk(tree)
        if (type(node) is ast.Assign or type(node) is ast.AnnAssign)
        and isinstance(node.value, ast.Call)
        and last_name(node.value) in makers
        for name in _assigned(node)
    }


def _method_called(call: ast.Call, actors: Collection[str]) -> str:
    """`add` for `Counter().add(...)`, `Counter()._dispatch("add", ...)` and `_helper("add", ...)`."""
    on_actor = isinstance(call.func, ast.Attribute) and last_name(call.func.value) in actors
    if on_actor and last_name(call.func) != "_dispatch":
        return last_name(call.func)
    if call.args and isinstance(first := call.args[0], ast.Constant) and isinstance(first.value, str):
        return first.value if on_actor or last_name(call.func) in actors else ""
    return ""


def _is_untouched(argument: ast.expr, payload: str | None) -> bool:
    """`payload`, or `payload or b""`."""
    if isinstance(argument, ast.BoolOp) and isinstance(argument.op, ast.Or):
        argument = argument.values[0]
    return isinstance(argument, ast.Name) and argument.id == payload

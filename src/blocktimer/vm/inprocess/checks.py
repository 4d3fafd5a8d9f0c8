"""Constructs that cannot be metered or would differ between nodes, refused before deployment."""

import ast
from functools import partial

from blocktimer.vm.actor.imports import NOTHING_AWAITS
from blocktimer.vm.actor.syntax import own_imports
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.actor.syntax.names import Bindings, walk, yields
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.compiler.hashes import permitted_hashes
from blocktimer.vm.inprocess.imports import import_problem
from blocktimer.vm.inprocess.runtime.access import is_hidden

_MISSING_BUILTINS = {
    **dict.fromkeys(("id", "hash"), "it differs between runs; use hashlib or a counter"),
    **dict.fromkeys(("open", "input"), "there are no files and no terminal; use storage and the payload"),
    **dict.fromkeys(("eval", "exec", "compile", "__import__"), "its code could not be metered; write it out"),
    **dict.fromkeys(("globals", "locals", "dir", "__file__"), "it shows the interpreter; name what you need"),
    **dict.fromkeys(("exit", "quit", "help"), "there is no process; return or raise"),
    "complex": "complex arithmetic differs between machines; use two numbers",
}
_SUSPECT_NAMES = frozenset({*_MISSING_BUILTINS, "__del__", "__builtins__", "__build_class__"})
_FINALIZER = "__del__ would run at a different time on each node; clean up explicitly"


def check(tree: ast.Module, source: Source, bundle: Bundle, *, uses_sdk: bool) -> None:
    """Raise `BadSource` for the first problem in the file."""
    bindings = Bindings(tree)
    hashes = {id(node) for node in permitted_hashes(tree)}
    outside = partial(import_problem, uses_sdk=uses_sdk)
    problems = []
    for node in walk(tree):
        if type(node) is ast.Import or type(node) is ast.ImportFrom:
            problem = own_imports.import_problem(node, source, bundle, outside)
        else:
            problem = None if id(node) in hashes else _problem(node, bindings, uses_sdk)
        if problem:
            problems.append((getattr(node, "lineno", 1), problem))
    if problems:
        raise source.refuse(*min(problems))


def first_breakpoint(tree: ast.Module) -> int | None:
    """The line where a file names the builtin."""
    lines = [node.lineno for node in walk(tree) if type(node) is ast.Name and node.id == "breakpoint"]
    return min(lines) if lines and "breakpoint" not in Bindings(tree) else None


def _problem(node: ast.AST, bindings: Bindings, uses_sdk: bool) -> str | None:
    if type(node) is ast.BinOp or (type(node) is ast.Name and node.id not in _SUSPECT_NAMES):
        return None
    match node:
        case ast.Name(id="__del__") | ast.FunctionDef(name="__del__"):
            return _FINALIZER
        case ast.Name(id="__builtins__" | "__build_class__" as name):
            return f"{name} is not available to actors; name the builtin that you need"
        case ast.Name(id=name) if name in _MISSING_BUILTINS and name not in bindings:
            return f"{name} is not available to actors: {_MISSING_BUILTINS[name]}"
        case ast.Attribute(attr=name) if is_hidden(name):
            return f"the attribute {name} is not available to actors; use an operator or a builtin"
        case ast.Attribute(attr="__class__" | "__dict__" as name, ctx=ast.Store() | ast.Del()):
            return f"an actor cannot replace {name}; make a new object"
        case ast.MatchClass(kwd_attrs=names) if any(is_hidden(name) or name == "__dict__" for name in names):
            return "this pattern reads an attribute that is not available to actors; match a public one"
        case ast.Constant(value=int(number)) if number.bit_length() > costs.MAX_INT_BITS:
            return f"integers stop at {costs.MAX_INT_BITS:,} bits; use a smaller number"
        case ast.Constant(value=complex()):
            return _MISSING_BUILTINS["complex"]
        case ast.AsyncFunctionDef() if not uses_sdk:
            return NOTHING_AWAITS
        case ast.With() | ast.TryStar() if yields([node]) and not uses_sdk:
            return "a generator cannot pause inside `with` or `except*`; move the yield out"
    return None

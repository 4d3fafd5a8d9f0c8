"""The builtins and the outside modules that a copy of the SDK gets. None leads to a file or the network."""

import builtins
import inspect
import json
import re
import sys
import urllib.parse
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any, NoReturn

from blocktimer.vm.actor.continuations import describe_half, keep_half
from blocktimer.vm.actor.crossing import refuse
from blocktimer.vm.actor.own_words import is_actor_code, is_traced
from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess.bridge import SDK_VIEW
from blocktimer.vm.inprocess.compiler.bytecode import compile_metered
from blocktimer.vm.inprocess.compiler.traced import compile_traced_half
from blocktimer.vm.inprocess.frame import running
from blocktimer.vm.inprocess.runtime.builtins import BUILTINS
from blocktimer.vm.inprocess.sdk.extent import TooDeep, encoded_parts
from blocktimer.vm.inprocess.sdk.guard import Guard
from blocktimer.vm.inprocess.sdk.sorted_set import SortedSet

_JSON_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]', re.DOTALL)
_JSON_CHARACTERS_PER_STEP = 4


def builtins_for(guard: Guard) -> dict[str, Any]:
    return {
        **{name: value for name, value in vars(builtins).items() if name != "open"},
        "$SortedSet": SortedSet,
        "compile": _compile_continuation,
        "iter": guard.iterate,
        "print": BUILTINS["print"],
    }


def modules_for(guard: Guard) -> dict[str, ModuleType]:
    """Those that stand in for the real ones."""

    def loads(text: str, **options: Any) -> Any:
        guard.spend(len(text) // _JSON_CHARACTERS_PER_STEP)
        _check_nesting(text, guard.depth_left, options)
        return json.loads(text, **options)

    def dumps(value: Any, **options: Any) -> str:
        # An object may have turned into something far larger since the codec measured it.
        guard.spend(guard.measure(value, encoded_parts).size // _JSON_CHARACTERS_PER_STEP)
        return json.dumps(value, **options)

    def quote(text: str, safe: str) -> str:
        return urllib.parse.quote(guard.listed(text), safe)

    exports: dict[str, dict[str, Any]] = {
        "inspect": {**vars(inspect), "getsource": _actors_source},
        "json": {"dumps": dumps, "loads": loads},
        "sys": {"modules": {"pvm_host": SDK_VIEW}, "implementation": sys.implementation},
        "threading": {"local": SimpleNamespace},
        "urllib": {"parse": SimpleNamespace(quote=quote), "request": SimpleNamespace(urlopen=_no_network)},
    }
    modules = {name: ModuleType(name) for name in exports}
    for name, module in modules.items():
        vars(module).update(exports[name])
    return {**modules, "pvm_host": SDK_VIEW}


def _compile_continuation(text: str, filename: str, mode: str) -> CodeType:
    """The SDK compiles continuations again from their text, which would shed their metering."""
    # It also adds their second halves to the actor's globals.
    running.frame.changed_module = True
    half = describe_half(text, compiler := sys._getframe(1))
    if half and is_traced(written := half.written):
        return compile_traced_half(text, written.co_filename, written.co_firstlineno, (*half.lines.items(),))
    source = Source(text, filename)
    code = compile_metered(source.parse(), source)
    if half:
        keep_half(half, code, compiler)
    return code


def _actors_source(function: Any) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    if type(code) is not CodeType or not is_actor_code(code):
        raise OSError("could not get source code")
    return inspect.getsource(code)


def _no_network(url: str, timeout: int) -> NoReturn:
    refuse("an actor cannot reach the network; pass the answer in a payload", "ERR_UNSUPPORTED")


def _check_nesting(text: str, depth_left: int, options: dict[str, Any]) -> None:
    """Python's parser would go as deep as this stack happens to allow."""
    if text.count("[") + text.count("{") <= depth_left:
        return
    for token in _JSON_STRING_OR_BRACKET.finditer(text):
        if (first := text[token.start()]) != '"':
            depth_left += 1 if first in "]}" else -1
        if depth_left < 0:
            try:
                json.loads(text[: token.end()], **options)
            except json.JSONDecodeError as earlier:
                if earlier.pos < token.end():
                    return
            kind = "array" if first == "[" else "object"
            raise TooDeep(f"decoding a JSON {kind} from a unicode string")

"""The modules of the image. Once it is sealed, nothing more can be imported."""

import builtins
import sys
from collections.abc import Mapping, Sequence
from encodings.aliases import aliases
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from blocktimer.vm.actor import pvm_host
from blocktimer.vm.actor.crossing import refuse
from blocktimer.vm.actor.imports import DUEBOOK, MODULES, SDK, SDK_ALIASES
from blocktimer.vm.sandbox.guest import cbor
from blocktimer.vm.sandbox.guest.halves import compile_half

_IMPORTED_ON_DEMAND = """_ast_unparse _pylong annotationlib ast copyreg inspect linecache textwrap tokenize
    traceback warnings weakref"""
"""What the permitted modules import inside their functions, and the interpreter for very large integers."""
_CODECS_WITHOUT_ALIAS = """charmap cp720 cp737 cp856 cp875 cp1006 idna iso8859_1 koi8_t koi8_u mac_arabic
    mac_croatian mac_farsi mac_romanian palmos punycode raw_unicode_escape unicode_escape utf_8_sig"""
_CODECS_LEFT_OUT = ("bz2_codec", "mbcs", "quopri_codec", "uu_codec", "zlib_codec")
_CHAIN_FACTS = ("chain_id", "chain_instance_id", "pvm_version")


def _module(name: str, members: Mapping[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(members)
    return module


def _exporting(name: str, members: Mapping[str, Any]) -> ModuleType:
    """A wrong argument is reported under a function's name, so that has to be the one that actors write."""
    for member, value in members.items():
        if type(value) is FunctionType:
            value.__name__ = value.__qualname__ = member
    return _module(name, members)


def _no_network(url: str, timeout: int) -> NoReturn:
    refuse("an actor cannot reach the network; pass the answer in a payload", "ERR_UNSUPPORTED")


def _breakpoint(*arguments: Any, **options: Any) -> None:
    """There is no terminal to stop in."""


def _import_all() -> None:
    errors = dict.fromkeys(("CBORError", "CBORDecodeError"), ValueError)
    codec: dict[str, Any] = {
        "dumps": lambda value, *, canonical=True: cbor.encode(value),
        "loads": cbor.decode,
    }
    sys.modules["cbor2"] = _exporting("cbor2", codec | errors)
    sys.modules["pvm_host"] = _module("pvm_host", pvm_host.FOR_THE_SDK)
    sys.modules["urllib.request"] = request = _module("urllib.request", {"urlopen": _no_network})
    vars(import_module("urllib"))["request"] = request
    for name in (*MODULES, *_IMPORTED_ON_DEMAND.split(), DUEBOOK, *sys.modules["_host"].sdk_modules):
        import_module(name)
    for name in sorted({*aliases.values(), *_CODECS_WITHOUT_ALIAS.split()}):
        if name not in _CODECS_LEFT_OUT:
            import_module(f"encodings.{name}")


def _give_chain_facts(pvm_sys: ModuleType) -> None:
    """The SDK expects these to be filled in. They are read on demand, since a body has no context yet."""

    def fact(name: str) -> Any:
        if name not in _CHAIN_FACTS:
            raise AttributeError(f"module {pvm_sys.__name__!r} has no attribute {name!r}")
        return pvm_host.context()[name]

    for name in _CHAIN_FACTS:
        delattr(pvm_sys, name)
    vars(pvm_sys)["__getattr__"] = fact


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> Any:
    # Only native code passes a list. It is importing for itself, from under the actor's frame.
    if name in ALIASES and type(fromlist) is not list:
        return ALIASES[name]
    return builtins.__import__(name, globals, locals, fromlist, level)


_import_all()
_give_chain_facts(sys.modules[f"{SDK}.pvm_sys"])
vars(sys.modules[f"{SDK}._compiler"])["compile"] = compile_half
ALIASES = {
    "pvm_host": _exporting("pvm_host", pvm_host.FOR_ACTORS),
    **{name: sys.modules[meant] for name, meant in SDK_ALIASES.items()},
}
vars(ALIASES["pvm_host"])["__all__"] = sorted(pvm_host.FOR_ACTORS.keys() - pvm_host.ADDED_LATER)
BUILTINS = {
    **vars(builtins),
    "pvm_host": ALIASES["pvm_host"],
    "__import__": _import,
    "breakpoint": _breakpoint,
}

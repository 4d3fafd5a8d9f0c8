"""Hosting `cowboy-actor-sdk`, which finds its host in `sys.modules` and keeps state in its own modules."""

import linecache
import sys
import threading
from functools import cache
from importlib import import_module, metadata
from types import CodeType, ModuleType
from typing import Any

from blocktimer.vm.actor.syntax.source import Source
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.bridge import SDK_VIEW
from blocktimer.vm.inprocess.compiler.bytecode import compile_metered
from blocktimer.vm.inprocess.frame import running
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule, share
from blocktimer.vm.inprocess.runtime.sets import FrozenSet
from blocktimer.vm.protocol import Context

_PACKAGE = "cowboy_sdk"
_NOT_FOR_ACTORS = frozenset({"cowboy_sdk.testing", "cowboy_sdk.mock_host"})
_CHAIN_FACTS = ("chain_id", "chain_instance_id", "pvm_version")
_UNSEEDED = {"_seed_prefix": b"N", "_counter": 0, "_buffer": b"", "_buffer_pos": 0}

_lock = threading.RLock()


@cache
def version() -> str | None:
    try:
        return metadata.version("cowboy-actor-sdk")
    except metadata.PackageNotFoundError:
        return None


class _SdkModule(ReadOnlyModule):
    def __init__(self, real: ModuleType) -> None:
        super().__init__(real.__name__, {})
        public = getattr(real, "__all__", None) or [name for name in vars(real) if not name.startswith("_")]
        self.__dict__["__all__"] = tuple(name for name in public if not _is_foreign(vars(real).get(name)))

    def __getattr__(self, name: str) -> Any:
        real = sys.modules[self.__name__]
        if name in _CHAIN_FACTS and hasattr(real, name):
            return getattr(real, name)
        try:
            value = getattr(real, name)
        except AttributeError:
            value = None if name.startswith("_") else _import(f"{self.__name__}.{name}")
            if value is None:
                return super().__getattr__(name)
        if isinstance(value, ModuleType) and (value := find_module(value.__name__)) is None:
            return super().__getattr__(name)
        if isinstance(value, set | frozenset):
            frozen = FrozenSet.__new__(FrozenSet)
            frozen._members, value = dict.fromkeys(sorted(value, key=repr)), frozen
        if isinstance(value, list | dict):
            return value.copy()
        if callable(value) or not name.startswith("_"):
            self.__dict__[name] = share(value)
        return value


def _is_foreign(value: object) -> bool:
    return isinstance(value, ModuleType) and not value.__name__.startswith(_PACKAGE)


def _import(name: str) -> ModuleType | None:
    if name.partition(".")[0] != _PACKAGE or name in _NOT_FOR_ACTORS or "._" in name:
        return None
    with _lock:
        try:
            return import_module(name)
        except ImportError:
            return None


_views: dict[str, ReadOnlyModule] = {}


def find_module(name: str) -> ReadOnlyModule | None:
    """A read-only view of one of the SDK's modules."""
    if name not in _views and (real := _import(name)) is not None:
        _views[name] = _SdkModule(real)
    return _views.get(name)


@cache
def _stateful_parts() -> tuple[Any, Any, Any, Any]:
    def part(name: str) -> Any:
        return import_module(f"{_PACKAGE}.{name}")

    # The SDK compiles continuations again from their text, which would shed their metering.
    part("_compiler").compile = _compile_continuation
    return part("pvm_random"), part("pvm_sys"), part("handler_mode")._local, part("bounded_loop")._loop_local


def _compile_continuation(text: str, filename: str, mode: str) -> CodeType:

    if running.frame is None:
        code: CodeType = compile(text, filename, mode, dont_inherit=True)
        return code
    source = Source(text, filename)
    return compile_metered(source.parse(), source)


def is_seeded() -> bool:
    random = vars(_stateful_parts()[0])
    return any(random[name] != value for name, value in _UNSEEDED.items())


def register_source(source: Source) -> None:
    """Let `inspect` find the text of a continuation."""
    lines = [line + "\n" for line in source.lines]
    linecache.cache[source.label] = (len(source.text), None, lines, source.label)


class SdkFrame:
    """Gives one frame an SDK with no past, and puts back what was there."""

    __slots__ = ("_context", "_saved")

    def __init__(self, context: Context) -> None:
        self._context = context

    def __enter__(self) -> None:
        random, system, mode, loops = _stateful_parts()
        _lock.acquire()
        self._saved = (
            sys.modules.get("pvm_host"),
            (random._seed_prefix, random._counter, random._buffer, random._buffer_pos),
            (system._ctx, system.chain_id, system.chain_instance_id, system.pvm_version),
            (getattr(mode, "handler_mode", None), getattr(loops, "stack", None)),
        )
        sys.modules["pvm_host"] = SDK_VIEW
        vars(random).update(_UNSEEDED)
        system._ctx, system.pvm_version = system._LazyContext(), costs.FINGERPRINT
        system.chain_id, system.chain_instance_id = self._context.chain_id, self._context.chain_instance_id
        mode.handler_mode = loops.stack = None

    def __exit__(self, *error: object) -> None:
        random, system, mode, loops = _stateful_parts()
        try:
            host, generator, facts, per_thread = self._saved
            random._seed_prefix, random._counter, random._buffer, random._buffer_pos = generator
            system._ctx, system.chain_id, system.chain_instance_id, system.pvm_version = facts
            mode.handler_mode, loops.stack = per_thread
            if host is None:
                sys.modules.pop("pvm_host", None)
            else:
                sys.modules["pvm_host"] = host
        finally:
            _lock.release()

"""A private copy of the SDK, with a module table of its own. `sys.modules` never hears of it."""

import builtins
from collections.abc import Sequence
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from blocktimer.vm.actor.imports import NOT_FOR_ACTORS
from blocktimer.vm.actor.values import SCALARS
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule, share, shared_objects
from blocktimer.vm.inprocess.sdk import compiled, surroundings, values
from blocktimer.vm.inprocess.sdk.compiled import PACKAGE
from blocktimer.vm.inprocess.sdk.extent import MAX_NESTING
from blocktimer.vm.inprocess.sdk.guard import Guard
from blocktimer.vm.inprocess.sdk.memory import Memory
from blocktimer.vm.inprocess.sdk.steps import UNLIMITED
from blocktimer.vm.inprocess.sdk.views import view_of

_CODECS = {f"{PACKAGE}.codec": values.price_cbor, f"{PACKAGE}.json_codec": values.price_json}
_RANDOM = f"{PACKAGE}.pvm_random"
_RANDOM_STATE = ("_seed_prefix", "_counter", "_buffer", "_buffer_pos")


class SdkCopy:
    """For one thread at a time."""

    def __init__(self) -> None:
        self.guard, self.memory = Guard(), Memory()
        self._builtins = {**surroundings.builtins_for(self.guard), "__import__": self._import}
        self._modules = surroundings.modules_for(self.guard)
        self._imported: dict[tuple[str, Sequence[str] | None, int], ModuleType] = {}
        self._views: dict[str, ReadOnlyModule] = {}
        self._load(PACKAGE)

    def find_module(self, name: str) -> ReadOnlyModule | None:
        """A read-only view of one of the SDK's modules."""
        if (view := self._views.get(name)) is None:
            if not compiled.exists(name) or name in NOT_FOR_ACTORS or "._" in name:
                return None
            view = self._views[name] = view_of(self._modules.get(name) or self._load(name), self.find_module)
        return view

    def _import(
        self, name: str, scope: Any, local: Any, members: Sequence[str] | None, level: int = 0
    ) -> Any:
        if type(members) is list:
            # Only native code passes a list. It is importing for itself, from under the SDK's frame.
            return builtins.__import__(name)
        # The SDK imports inside its busiest functions.
        if (module := self._imported.get((name, members, level))) is None:
            module = self._imported[name, members, level] = self._resolve(name, members, level)
        return module

    def _resolve(self, name: str, members: Sequence[str] | None, level: int) -> ModuleType:
        if level:
            name = f"{PACKAGE}.{name}" if name else PACKAGE
        if (module := self._modules.get(name if members else name.partition(".")[0])) is None:
            if not compiled.exists(name):
                return builtins.__import__(name, fromlist=members or ())
            module = self._load(name)
        if name == PACKAGE:
            for member in members or ():
                if member not in module.__dict__ and compiled.exists(inner := f"{PACKAGE}.{member}"):
                    self._modules.get(inner) or self._load(inner)
        return module

    def _load(self, name: str) -> ModuleType:
        """Outside the running frame, since whether a module is loaded yet must change nothing."""
        guard, module = self.guard, ModuleType(name)
        vars(module).update({"__builtins__": self._builtins, "$guard": guard})
        frame, steps, depth = guard.frame, guard.steps_left, guard.depth_left
        guard.frame, guard.steps_left, guard.depth_left = None, UNLIMITED, MAX_NESTING
        self._modules[name] = module
        try:
            exec(compiled.code_of(name), vars(module))
        except BaseException:
            del self._modules[name]
            raise
        finally:
            guard.frame, guard.steps_left, guard.depth_left = frame, steps, depth
        if name in _CODECS:
            _CODECS[name](module, guard)
        if name == _RANDOM:
            self.memory.track_variables(vars(module), _RANDOM_STATE)
        if name != PACKAGE:
            setattr(self._modules[PACKAGE], name.partition(".")[2], module)
        if "._" not in name:
            self._protect_globals(module)
        return module

    def _protect_globals(self, module: ModuleType) -> None:
        for name, value in vars(module).items():
            if type(value) is SimpleNamespace:
                self.memory.track(vars(value))
            elif isinstance(value, dict) and type(value) is not dict:
                self.memory.track(value)
            # A view gives out only copies of a plain list or dict.
            elif not isinstance(value, list | dict | ModuleType) and not name.startswith(("__", "$")):
                self._protect(value)

    def _protect(self, value: Any) -> None:
        """Refuse assignments to an object's attributes, or undo the changes to a container."""
        # Equal constants may be one object, and an actor's own must not become one of ours.
        if type(value) in SCALARS or type(value) is tuple or id(value) in shared_objects:
            return
        share(value)
        if type(value) is list or type(value) is dict:
            self.memory.track(value)
        elif type(value) is FunctionType:
            self._protect(vars(value).get("__wrapped__"))
        elif type(value) is property:
            self._protect(value.fget)
            self._protect(value.fset)
        elif type(value) in (staticmethod, classmethod):
            self._protect(value.__func__)
        elif isinstance(value, type) and value.__module__.startswith(PACKAGE):
            for name, member in vars(value).items():
                if name != "__annotations__":
                    self._protect(member)

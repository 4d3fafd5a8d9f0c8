"""One loaded copy of an actor's module."""

import builtins
from collections.abc import Iterable, Sequence
from types import CodeType, ModuleType
from typing import Any

from blocktimer.vm.actor.dispatch import Module, loaded
from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.actor.imports import DUEBOOK
from blocktimer.vm.actor.own_modules import OwnModules
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.bridge import ACTOR_VIEW
from blocktimer.vm.inprocess.frame import MeteredFrame, charge, running
from blocktimer.vm.inprocess.imports import duebook_names, find_module
from blocktimer.vm.inprocess.program import Program, duebook_bytecode
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule
from blocktimer.vm.inprocess.runtime.builtins import BUILTINS
from blocktimer.vm.inprocess.runtime.control import too_many_calls
from blocktimer.vm.inprocess.sdk import SdkCopy
from blocktimer.vm.inprocess.snapshot import Snapshot

_HIDDEN_GLOBALS = ("__builtins__", "__annotations__")
_SDK_NESTING_IN_A_BODY = 600


class _Watched:
    """Stands in for the host or the context, to learn whether a module's body depends on them."""

    def __init__(self, real: object) -> None:
        self.real, self.used = real, False

    def __getattr__(self, name: str) -> Any:
        self.used = True
        return getattr(self.real, name)


def _charge_for_names(count: int) -> None:
    charge(costs.IMPORT * count)


class Instance:
    __slots__ = (
        "_bytecode",
        "_duebook",
        "_namespaces",
        "_own",
        "builtins",
        "load_cycles",
        "module",
        "program",
        "sdk",
        "snapshot",
        "steps_left",
    )

    module: Module
    load_cycles: int
    steps_left: int
    """What the body leaves of a frame's free steps in the SDK."""

    def __init__(self, program: Program, sdk: SdkCopy | None) -> None:
        self.program, self.sdk = program, sdk
        self.builtins = {**BUILTINS, "pvm_host": ACTOR_VIEW, "__import__": self._import}
        self.snapshot: Snapshot | None = None
        self._duebook: ReadOnlyModule | None = None
        self._namespaces: list[dict[str, Any]] = []
        self._own: OwnModules | None = None

    def load(self, frame: MeteredFrame, bytecode: Sequence[CodeType], *, for_reuse: bool) -> None:
        """Run the module's body, and take a snapshot if running it again could give nothing else."""
        self._bytecode = bytecode
        cycles_before, depth_before = frame.meter.cycles_left, frame.depth_left
        host, context = frame.host, frame.context
        watchers: Any = (_Watched(host), _Watched(context))
        frame.host, frame.context = watchers
        # The body has a depth of its own, so that it runs alike under any caller, or not at all.
        frame.depth_left = costs.MAX_MODULE_DEPTH
        try:
            self.module = loaded(
                self.program.layout,
                self._run_body(),
                self._modules(),
                runs_generated_init=frame.rules.runs_generated_init,
            )
        finally:
            frame.host, frame.context, frame.depth_left = host, context, depth_before
        self.load_cycles, frame.changed_module = cycles_before - frame.meter.cycles_left, False
        self.steps_left = 0 if self.sdk is None else self.sdk.guard.balance()
        if not for_reuse:
            return
        if not any(watcher.used for watcher in watchers) and (
            self.sdk is None or self.sdk.memory.is_untouched()
        ):
            # One module can assign to the globals of another, so those are watched too.
            spaces = [vars(module) for module in self._modules()]
            roots = [
                value
                for space in (*self._namespaces, *spaces)
                for name, value in space.items()
                if name not in _HIDDEN_GLOBALS
            ]
            self.snapshot = Snapshot.take(roots, spaces)
        if self.snapshot is None:
            self.program.may_be_reused = False

    def _modules(self) -> Iterable[ModuleType]:
        return self._own.loaded.values() if self._own else ()

    def _run_body(self) -> dict[str, Any]:
        if self.sdk is None:
            return self._run_main()
        guard = self.sdk.guard
        depth_before, guard.depth_left = guard.depth_left, _SDK_NESTING_IN_A_BODY
        try:
            return self._run_main()
        finally:
            guard.depth_left = depth_before

    def _run_main(self) -> dict[str, Any]:
        if not self.program.is_folder:
            return self._execute(self._bytecode[0])
        self._own = OwnModules(self.program.source.modules, self._run_module, _charge_for_names)
        return vars(self._own.load("main"))

    def _run_module(self, name: str, module: ModuleType) -> None:
        # An import inside a handler is paid for by each call, so it must not outlive this one.
        self.snapshot = None
        charge(costs.OWN_MODULE)
        source, frame = self.program.source, running.frame
        if (file := source.modules[name]) is None:
            return
        vars(module).update(__name__=ACTOR_MODULE, __package__=file.package, __builtins__=self.builtins)
        frame.depth_left -= 1
        try:
            if frame.depth_left < 0:
                too_many_calls()
            exec(self._bytecode[source.files.index(file)], vars(module))
        finally:
            frame.depth_left += 1

    def _execute(self, bytecode: CodeType) -> dict[str, Any]:
        namespace = {"__name__": ACTOR_MODULE, "__builtins__": self.builtins}
        self._namespaces.append(namespace)
        exec(bytecode, namespace)
        return namespace

    def _import(self, name: str, scope: Any, local: Any, members: Sequence[str] | None, level: int) -> Any:
        if type(members) is list:
            # Only native code passes a list. It is importing for itself, from under the actor's frame.
            return builtins.__import__(name)
        if self._own and self._own.has(name, level):
            charge(costs.OWN_IMPORT)
            return self._own.imported(name, scope, members, level)
        if name.startswith("blocktimer"):
            duebook = self._load_duebook()
            return (
                duebook if members and name == DUEBOOK else ReadOnlyModule("blocktimer", {"duebook": duebook})
            )
        module = find_module(name if members else name.partition(".")[0], self.sdk)
        if module is None:
            raise ImportError(f"an actor cannot import {name}")
        return module

    def _load_duebook(self) -> ReadOnlyModule:
        if self._duebook is None:
            # An import inside a handler is paid for by each call, so it must not outlive this one.
            self.snapshot = None
            namespace = self._execute(duebook_bytecode())
            self._duebook = ReadOnlyModule(DUEBOOK, {name: namespace[name] for name in duebook_names()})
        return self._duebook

"""The SDK's modules as an actor sees them: read-only, and with nothing in hash order."""

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import running
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule
from blocktimer.vm.inprocess.runtime.sets import FrozenSet
from blocktimer.vm.inprocess.runtime.stdlib import STANDARD_MODULES
from blocktimer.vm.inprocess.sdk.compiled import PACKAGE

_CHAIN_FACTS = ("chain_id", "chain_instance_id", "pvm_version")


def view_of(real: ModuleType, find: Callable[[str], ReadOnlyModule | None]) -> ReadOnlyModule:
    """The real module stays in this closure, where no actor can name it."""

    class _SdkModule(ReadOnlyModule):
        def __getattr__(self, name: str) -> Any:
            if name in _CHAIN_FACTS and name in vars(real):
                return _chain_fact(name)
            try:
                value = getattr(real, name if name.isidentifier() else "")
            except AttributeError:
                value = None if name.startswith("_") else find(f"{real.__name__}.{name}")
                if value is None:
                    return super().__getattr__(name)
            if isinstance(value, ModuleType) and (value := find(value.__name__)) is None:
                return super().__getattr__(name)
            if isinstance(value, set | frozenset):
                frozen = FrozenSet.__new__(FrozenSet)
                frozen._members = dict.fromkeys(sorted(value, key=repr))
                return frozen
            if isinstance(value, list | dict):
                return value.copy()
            if type(value) is FunctionType and value.__module__ in STANDARD_MODULES:
                value = getattr(STANDARD_MODULES[value.__module__], value.__name__)
            if callable(value) or not name.startswith("_"):
                vars(self)[name] = value
            return value

    # An actor can print these.
    _SdkModule.__qualname__, _SdkModule.__module__ = "_SdkModule", "blocktimer.vm.sdk"
    view = _SdkModule(real.__name__, {})
    public = getattr(real, "__all__", None) or [name for name in vars(real) if name[0] not in "_$"]
    vars(view)["__all__"] = tuple(name for name in public if not _is_foreign(vars(real).get(name)))
    return view


def _chain_fact(name: str) -> Any:
    if name == "pvm_version":
        return costs.FINGERPRINT
    # Through the context, so that a module's body that reads one runs again on another chain.
    return None if running.frame is None else getattr(running.frame.context, name)


def _is_foreign(value: object) -> bool:
    return isinstance(value, ModuleType) and not value.__name__.startswith(PACKAGE)

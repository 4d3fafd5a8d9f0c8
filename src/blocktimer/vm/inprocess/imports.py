"""What an import gives an actor, and why one is refused."""

from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from blocktimer.primitives.errors import suggest
from blocktimer.vm.actor.imports import DUEBOOK, MODULES, SDK_ALIASES, why_not
from blocktimer.vm.inprocess import released_names, sdk
from blocktimer.vm.inprocess.bridge import ACTOR_VIEW
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule, remedy_for
from blocktimer.vm.inprocess.runtime.stdlib import STANDARD_MODULES

_MODULES = {name: ACTOR_VIEW if name == "pvm_host" else STANDARD_MODULES[name] for name in MODULES}
released_names.restore()


def find_module(name: str, copy: sdk.SdkCopy | None) -> ReadOnlyModule | None:
    if (module := _MODULES.get(name)) is not None or copy is None:
        return module
    return copy.find_module(SDK_ALIASES.get(name, name))


def duebook_names() -> list[str]:
    module = import_module(DUEBOOK)
    defined = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == DUEBOOK]
    constants = [name for name in vars(module) if name.isupper()]
    return [name for name in (*defined, *constants) if not name.startswith("_")]


def import_problem(name: str, members: Sequence[str], uses_sdk: bool) -> str | None:
    """Why this import is refused, if it is."""
    with sdk.Lease() if uses_sdk else nullcontext() as copy:
        return _import_problem(name, members, copy)


def _import_problem(name: str, members: Sequence[str], copy: sdk.SdkCopy | None) -> str | None:
    if name == DUEBOOK:
        available = duebook_names()
    elif name == "blocktimer" and members:
        available = ["duebook"]
    elif (module := find_module(name, copy)) is not None:
        available = [*module.__all__, *(member for member in members if hasattr(module, member))]
    else:
        return why_not(name, suggest)
    for member in members:
        if member != "*" and (
            member not in available or (member.startswith("__") and member != "__version__")
        ):
            return f"an actor cannot import {member} from {name}; {remedy_for(name, member, available)}"
    return None

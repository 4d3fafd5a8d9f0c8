"""The allow list of imports."""

from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from blocktimer.primitives.errors import suggest
from blocktimer.vm.inprocess import released_names, sdk
from blocktimer.vm.inprocess.bridge import ACTOR_VIEW
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule, remedy_for
from blocktimer.vm.inprocess.runtime.stdlib import STANDARD_MODULES

DUEBOOK = "blocktimer.duebook"

_MODULES = {**STANDARD_MODULES, "pvm_host": ACTOR_VIEW}
released_names.restore()
_SDK_ALIASES = {"time": "cowboy_sdk.pvm_time", "random": "cowboy_sdk.pvm_random"}
_REMEDIES = {
    **dict.fromkeys(
        ("time", "datetime"), 'use pvm_host.block_height() or pvm_host.context()["timestamp_ms"]'
    ),
    **dict.fromkeys(("random", "secrets", "uuid"), "use pvm_host.randomness(domain)"),
    **dict.fromkeys(("decimal", "fractions"), "use integers in the smallest unit"),
    **dict.fromkeys(("logging", "warnings"), "use pvm_host.emit_event(name, data)"),
    **dict.fromkeys(("os", "sys", "pathlib", "io"), "there is no process and no file, so use storage"),
    **dict.fromkeys(("asyncio", "threading", "sched"), "use pvm_host.schedule_timer to go on later"),
    "codecs": "use the encode, decode and hex methods",
    **dict.fromkeys(("blocktimer.pvm_host", "blocktimer.vm.pvm_host"), "write `import pvm_host`"),
    "pickle": "use cbor2 or json",
}


def find_module(name: str, copy: sdk.SdkCopy | None) -> ReadOnlyModule | None:
    if (module := _MODULES.get(name)) is not None or copy is None:
        return module
    return copy.find_module(_SDK_ALIASES.get(name, name))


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
        remedy = _REMEDIES.get(name) or suggest(name, [*_MODULES, DUEBOOK, "cowboy_sdk"])
        return f"an actor cannot import {name}; {remedy}"
    for member in members:
        if member != "*" and (
            member not in available or (member.startswith("__") and member != "__version__")
        ):
            return f"an actor cannot import {member} from {name}; {remedy_for(name, member, available)}"
    return None

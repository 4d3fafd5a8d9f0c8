"""The modules that an actor may import, and what to use in place of the others."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

DUEBOOK = "blocktimer.duebook"
SDK = "cowboy_sdk"
_MODULES = """__future__ abc base64 binascii bisect cbor2 collections collections.abc contextlib copy
    dataclasses enum functools hashlib heapq hmac itertools json math operator re string struct types typing
    pvm_host"""
LATER_MODULES = ("codecs", "unicodedata")
"""Not every protocol version has these, so no refusal suggests them."""
MODULES = (*_MODULES.split(), *LATER_MODULES)
NOT_FOR_ACTORS = frozenset({f"{SDK}.testing", f"{SDK}.mock_host"})
NO_RELATIVE_IMPORTS = (
    "a single file has no relative imports; deploy the folder, with this file as its main.py"
)
ABOVE_THE_FOLDER = "this import leads out of the actor's folder; move the module into it"
NOTHING_AWAITS = "nothing would await this function; use def, and a timer to go on later"
SDK_ALIASES = {"time": "cowboy_sdk.pvm_time", "random": "cowboy_sdk.pvm_random"}
TAKEN_NAMES = frozenset({*MODULES, *SDK_ALIASES, SDK, "blocktimer"})
"""No module at the top of an actor's folder may have one of these."""
_IF_OWN = "(if it is your own, deploy a folder that holds it and main.py)"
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
    "unicodedata": "use the methods of text",
    **dict.fromkeys(("blocktimer.pvm_host", "blocktimer.vm.pvm_host"), "write `import pvm_host`"),
    "pickle": "use cbor2 or json",
}


def why_not(name: str, suggest: Callable[[str, Iterable[str]], str]) -> str:
    remedy = _REMEDIES.get(name) or f"{suggest(name, [*_MODULES.split(), DUEBOOK, SDK])} {_IF_OWN}"
    return f"an actor cannot import {name}; {remedy}"


def absolute_name(name: str, level: int, package: str) -> str | None:
    """What an import in this package means. The folder itself is "", and None lies outside it."""
    if not level:
        return name
    parts = package.split(".") if package else []
    if (kept := len(parts) + 1 - level) < 0:
        return None
    return ".".join([*parts[:kept], *filter(None, [name])])


def with_parents(name: str) -> Iterator[str]:
    """`a` and then `a.b`, for `a.b`."""
    return accumulate(name.split(".") if name else (), "{}.{}".format)

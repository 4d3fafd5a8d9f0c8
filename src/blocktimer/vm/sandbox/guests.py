"""The guests that this machine has, by hash. Importing this needs none of the extra's packages."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from blocktimer.primitives.errors import Incompatible, InvalidInput
from blocktimer.vm.sandbox.pinned import CURRENT as CURRENT

if TYPE_CHECKING:
    from blocktimer.vm.sandbox.guest_file import Guest

MAX_FILE_BYTES = 32 << 20
_FOLDER = "guests"
_PACKAGES = ("componentize_py", "cowboy_sdk", "filelock", "platformdirs", "wasmtime", "zstandard")


def is_installed() -> bool:
    return all(map(find_spec, _PACKAGES))


def require_installed() -> None:
    if not is_installed():
        raise Incompatible(
            'the sandbox is not installed; in blocktimer\'s folder, run: pip install ".[sandbox]"'
        )


def has(guest: str) -> bool:
    """Whether the cache holds it, whole."""
    return is_installed() and _cached(guest) is not None


def find(guest: str) -> Path:
    """Its file. This release's own guest is built if need be."""
    read(guest)
    return _path(guest)


def read(guest: str) -> "Guest":
    require_installed()
    if found := _cached(guest):
        return found
    if guest != CURRENT:
        raise Incompatible(
            f"this machine lacks the guest {guest}; get it from a node with `blocktimer guest fetch`, "
            "or from a file with `blocktimer guest add`"
        )
    return _build_current()


def add(data: bytes, expected: str | None = None) -> str:
    """Put a guest's file in the cache, and give its hash. Nothing in it runs until a chain names that."""
    require_installed()
    from blocktimer.vm.sandbox import cache, guest_file

    if len(data) > MAX_FILE_BYTES:
        raise InvalidInput(f"a guest has at most {MAX_FILE_BYTES:,} bytes; check that this is the right file")
    guest, _ = guest_file.unpack(data)
    if expected not in (None, guest):
        raise InvalidInput(f"this file holds the guest {guest}, not {expected}; get it from another source")
    if not has(guest):  # A cache that was filled ahead of time may be read-only.
        with cache.writing(_FOLDER):
            cache.put(_path(guest), data)
    return guest


def _path(guest: str) -> Path:
    from blocktimer.vm.sandbox import cache

    return cache.folder(_FOLDER) / f"{guest}.guest"


def _cached(guest: str) -> "Guest | None":
    from blocktimer.vm.sandbox import guest_file

    try:
        found, contents = guest_file.unpack(_path(guest).read_bytes())
    except (OSError, InvalidInput):
        return None
    return contents if found == guest else None


def _build_current() -> "Guest":
    from blocktimer.vm.sandbox import cache, guest_file
    from blocktimer.vm.sandbox.builder.assemble import build_guest

    with cache.writing(_FOLDER):
        if found := _cached(CURRENT):
            return found
        guest = build_guest()
        built, data = guest_file.pack(guest)
        if built != CURRENT:
            raise Incompatible(
                f"this installation builds the guest {built}, and not this release's {CURRENT}; "
                "if you have changed its source, run `make guest`; if not, in blocktimer's folder, run: "
                'pip install --force-reinstall ".[sandbox]"'
            )
        cache.put(_path(CURRENT), data)
        return guest

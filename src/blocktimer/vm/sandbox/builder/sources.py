"""The Python sources that the guest may import while it boots."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from blocktimer.vm.actor.imports import NOT_FOR_ACTORS
from blocktimer.vm.actor.imports import SDK as SDK_PACKAGE
from blocktimer.vm.sandbox.builder.parts import SDK, installed_files

_OURS = ("duebook.py", "primitives/suggesting.py", "vm/actor", "vm/sandbox/guest", "vm/sandbox/wire.py")
_EMPTIED = ("blocktimer", "blocktimer/primitives", "blocktimer/vm", "blocktimer/vm/sandbox")
"""Their own `__init__.py` would import the host's side."""


class Sources:
    def __init__(self, standard_library: dict[str, bytes]) -> None:
        sdk = {
            path: file.read_bytes()
            for path, file in installed_files(SDK).items()
            if path.startswith(f"{SDK_PACKAGE}/")
            and path.endswith(".py")
            and _name(path) not in NOT_FOR_ACTORS
        }
        self.sdk_modules = tuple(sorted(map(_name, sdk)))
        self._by_path = standard_library | sdk | {f"{package}/__init__.py": b"" for package in _EMPTIED}
        for path in _OURS:
            self._add(files("blocktimer").joinpath(path), f"blocktimer/{path}")

    def _add(self, entry: Traversable, path: str) -> None:
        if entry.is_dir():
            for inner in entry.iterdir():
                self._add(inner, f"{path}/{inner.name}")
        elif path.endswith(".py"):
            # As text, so that a checkout's line endings do not matter.
            self._by_path[path] = entry.read_text("utf-8").encode()

    def find(self, module: str) -> tuple[bytes, bool] | None:
        """Its source, and whether it is a package."""
        path = module.replace(".", "/")
        if (package := self._by_path.get(f"{path}/__init__.py")) is not None:
            return package, True
        return (self._by_path[f"{path}.py"], False) if f"{path}.py" in self._by_path else None


def _name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

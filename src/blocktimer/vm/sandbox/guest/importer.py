"""Runs first, while the interpreter has only its core. The builder gives each module's source."""

import marshal
import sys
from _frozen_importlib import ModuleSpec

TYPE_CHECKING = False  # `typing` cannot be imported yet.
if TYPE_CHECKING:
    from types import ModuleType


class FromBuilder:
    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if (found := marshal.loads(sys.modules["_host"].ask_host(marshal.dumps((name,), 2)))) is None:
            return None
        source, is_package = found
        return ModuleSpec(name, cls, loader_state=source, is_package=is_package)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: "ModuleType") -> None:
        assert module.__spec__ is not None
        source, module.__spec__.loader_state = module.__spec__.loader_state, None
        exec(compile(source, f"<{module.__name__}>", "exec", dont_inherit=True), vars(module))


sys.meta_path.append(FromBuilder)

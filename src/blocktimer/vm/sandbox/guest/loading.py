"""Running the body of an actor: one file, or the `main.py` of a folder and whatever it imports."""

import linecache
import sys
from collections.abc import Iterable, Sequence
from types import CodeType, ModuleType
from typing import Any, Literal

from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.actor.own_modules import OwnModules
from blocktimer.vm.sandbox.guest.modules import BUILTINS

File = tuple[CodeType, str, int, str | Literal[False]]
"""Its code, its package, the lines before it in the actor's text, and its own text if the SDK may want it."""
Files = dict[str, File]
"""By module. The only file of an actor has no name."""

_import_outside = BUILTINS["__import__"]


def run_main(files: Files, names: Sequence[str]) -> tuple[dict[str, Any], Iterable[ModuleType]]:
    """Its globals, and all the modules of its folder that have run."""
    if not names:
        _run(files[""], module := ModuleType(ACTOR_MODULE), ACTOR_MODULE, BUILTINS)
        return vars(module), ()

    def run_body(name: str, module: ModuleType) -> None:
        if (file := files.get(name)) is not None:
            vars(module)["__package__"] = file[1]
            # `dataclasses` and `typing` find a class's globals by this name, so each module needs its own.
            _run(file, module, ACTOR_MODULE if name == "main" else f"{ACTOR_MODULE}.{name}", builtins)

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> Any:
        if own.has(name, level) and type(fromlist) is not list:
            return own.imported(name, globals, fromlist, level)
        return _import_outside(name, globals, locals, fromlist, level)

    own = OwnModules(frozenset(names), run_body, charge=lambda items: None)
    builtins = {**BUILTINS, "__import__": import_}
    return vars(own.load("main")), own.loaded.values()


def _run(file: File, module: ModuleType, name: str, builtins: dict[str, Any]) -> None:
    code, _, _, text = file
    if text:
        label = code.co_filename
        linecache.cache[label] = (len(text), None, [line + "\n" for line in text.split("\n")], label)
    sys.modules[name] = module
    vars(module).update(__name__=name, __builtins__=builtins)
    exec(code, vars(module))

"""The modules of an actor's folder, as one frame imports them. `sys.modules` has no part in it."""

from collections.abc import Callable, Collection, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from blocktimer.vm.actor.imports import absolute_name, with_parents


class OwnModule(ModuleType):
    """Its `__name__` is the mark of an actor's code, so messages use the name that it is imported by."""

    __slots__ = ("__imported_as__",)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"module {self.__imported_as__!r} has no attribute {name!r:.80}")

    def __setattr__(self, name: str, value: object) -> None:
        # An executor may keep its meter under a name that no source can spell.
        if not name.isidentifier():
            raise AttributeError(f"{name!r:.80} cannot be a global; use a dict")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<module {self.__imported_as__!r}>"


class OwnModules:
    def __init__(
        self,
        names: Collection[str],
        run_body: Callable[[str, OwnModule], None],
        charge: Callable[[int], None],
    ) -> None:
        self._names, self._run_body, self._charge = names, run_body, charge
        self._running: set[str] = set()
        self.loaded = {"": _module("")}
        """The folder itself is the package with no name."""

    def has(self, name: str, level: int) -> bool:
        """Whether an import is one for `imported`."""
        return level > 0 or name.partition(".")[0] in self._names

    def imported(self, name: str, scope: dict[str, Any], members: Sequence[str] | None, level: int) -> Any:
        """What `__import__` gives."""
        package = scope.get("__package__") if level else ""
        whole_name = absolute_name(name, level, package) if type(package) is str else None
        if whole_name is None or (whole_name and whole_name not in self._names):
            raise ImportError(f"the actor has no module {'.' * level}{name}")
        module = self.load(whole_name)
        if not members:
            return self.loaded[name.partition(".")[0]]
        if members[0] == "*":
            members = self._public_names(module)
        found = SimpleNamespace(__all__=members)
        vars(found).update({member: self._member(whole_name, module, member) for member in members})
        return found

    def load(self, name: str) -> OwnModule:
        """In a cycle, the module is there before its body has ended."""
        module = self.loaded[""]
        for step in with_parents(name):
            module = self.loaded.get(step) or self._start(step, vars(module))
        return module

    def _start(self, name: str, parent: dict[str, Any]) -> OwnModule:
        module = self.loaded[name] = _module(name)
        last = name.rpartition(".")[2]
        parent.setdefault(last, module)
        self._running.add(name)
        try:
            self._run_body(name, module)
        except BaseException:
            del self.loaded[name]
            if parent.get(last) is module:
                del parent[last]
            raise
        finally:
            self._running.remove(name)
        parent[last] = module
        return module

    def _public_names(self, module: OwnModule) -> list[str]:
        names = vars(module).get("__all__")
        if names is None:
            self._charge(len(vars(module)))
            return [name for name in vars(module) if name.isidentifier() and name[0] != "_"]
        if type(names) not in (list, tuple):
            raise TypeError(f"__all__ of module {module.__imported_as__!r} must be a list of names")
        self._charge(len(names))
        return list(names)

    def _member(self, name: str, module: OwnModule, member: object) -> Any:
        if type(member) is not str or not member.isidentifier():
            raise TypeError(f"__all__ of module {name!r} must be a list of names")
        if member[:2] == member[-2:] == "__" and member not in ("__all__", "__version__"):
            raise ImportError(f"an actor cannot import {member:.80} from {name}")
        try:
            return getattr(module, member)
        except AttributeError:
            pass
        if (inner := f"{name}.{member}".removeprefix(".")) in self._names:
            return self.load(inner)
        why = "; the two import each other, so import it where it is used" if name in self._running else ""
        raise ImportError(f"cannot import name {member!r:.80} from {name!r}{why}")


def _module(name: str) -> OwnModule:
    module = OwnModule(name)
    module.__imported_as__ = name
    return module

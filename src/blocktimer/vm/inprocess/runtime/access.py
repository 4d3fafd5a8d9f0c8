"""Which attributes an actor may read and write."""

from abc import ABCMeta
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, MethodType, ModuleType, TracebackType
from typing import Any, NoReturn

from blocktimer.primitives.errors import suggest
from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.actor.own_words import is_actor_code
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge, running
from blocktimer.vm.inprocess.runtime.assignments import assignment_guards
from blocktimer.vm.inprocess.runtime.callbacks import WATCHED_METHODS, watched
from blocktimer.vm.inprocess.runtime.calls import metered_method
from blocktimer.vm.inprocess.runtime.control import shared_bases

_OPEN_DUNDERS = """bool bytes call cause class contains context delattr delitem dict doc enter eq exit ge
    getattr getitem gt init init_subclass iter le len lt members name ne new next post_init qualname repr
    setattr setitem slots str version wrapped"""
_OPEN = frozenset(f"__{name}__" for name in _OPEN_DUNDERS.split())
_INTERPRETER_ATTRIBUTES = frozenset(
    {"ag_code", "ag_frame", "cr_code", "cr_frame", "gi_code", "gi_frame", "tb_frame", "mro"}
)
_REMEDIES = {
    **dict.fromkeys(
        (f"math.{name}" for name in ("atan", "atan2", "cos", "exp", "log", "log10", "log2", "sin", "tan")),
        "its last digit differs between machines, so use integers, int.bit_length() or a table",
    ),
    "blocktimer.pvm_host": "write `import pvm_host`",
    **dict.fromkeys(
        ("codecs.register", "codecs.register_error"), "it would change every actor; call your own function"
    ),
    "codecs.open": "there are no files; use storage",
    "json.JSONEncoder": "pass default= to json.dumps",
    "contextlib.contextmanager": "write a class with __enter__ and __exit__",
}

_OUTLIVE_A_CALL = (type, FunctionType)

shared_objects: dict[int, object] = {}
"""Everything that a module or the builtins hand to every actor, by id."""
late_names: dict[int, Callable[[], Mapping[str, Any]]] = {}
"""By a module's id, what gives the further names that it has under the running frame's protocol version."""


def is_hidden(name: str) -> bool:
    """Whether an attribute leads to the interpreter's insides or round the meter."""
    return name in _INTERPRETER_ATTRIBUTES or (name[:2] == name[-2:] == "__" and name not in _OPEN)


def share(value: Any, name: str = "") -> Any:
    if name and isinstance(value, FunctionType) and value.__module__.startswith("blocktimer.vm."):
        # A wrong argument is reported under this name, so it has to be the one that the actor wrote.
        value.__name__ = value.__qualname__ = name
    shared_objects[id(value)] = value
    return value


def remedy_for(module: str, name: str, available: Iterable[str]) -> str:
    """What to write in place of a name that a module does not have."""
    return _REMEDIES.get(f"{module}.{name}") or suggest(name, available)


class ReadOnlyModule(ModuleType):
    def __init__(self, name: str, exports: dict[str, Any]) -> None:
        super().__init__(name)
        vars(self).update(exports, __all__=tuple(exports))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in (later := late_names.get(id(self), dict)()):
            return later[name]
        if running.frame is not None:
            charge(costs.SUGGESTION)
        remedy = remedy_for(self.__name__, name, (*self.__all__, *later))
        raise AttributeError(f"{self.__name__}.{name} is not available to actors; {remedy}")

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"module {self.__name__} is read-only; keep state in storage")

    __delattr__ = __setattr__


def shared_module(name: str, exports: dict[str, Any]) -> ReadOnlyModule:
    return ReadOnlyModule(name, {name: share(value, name) for name, value in exports.items()})


def writable(owner: Any) -> Any:
    """The object on the left of an attribute assignment."""
    if isinstance(owner, _OUTLIVE_A_CALL):
        if owner.__module__ == ACTOR_MODULE:
            running.frame.changed_module = True
            return owner
    elif id(owner) not in shared_objects or isinstance(owner, ReadOnlyModule):
        return owner
    raise AttributeError("imported objects are read-only; keep state in storage")


def writable_receiver(owner: Any) -> Any:
    """A method's `self`, which `Class.method(anything)` can make anything.

    `writable` would ask an instance for its class, and an actor's `__getattribute__` would cost cycles.
    """
    if id(owner) in shared_objects or issubclass(type(owner), _OUTLIVE_A_CALL):
        return writable(owner)
    return owner


def _visible(name: Any) -> Any:
    if isinstance(name, str) and (is_hidden(name) or name == "__dict__"):
        raise AttributeError(f"the attribute {name} is not available to actors")
    return name


def get_attribute(owner: Any, name: Any, /, *default: Any) -> Any:
    if len(default) == 1 and isinstance(name, str) and is_hidden(name) and not hasattr(owner, name):
        return default[0]
    value = metered_method(getattr(owner, _visible(name), *default))
    guard = ATTRIBUTE_GUARDS.get(str.__str__(name))
    return value if guard is None else guard(value)


def _next_line(entry: Any) -> Any:
    """The lines of the executor and of the standard library move between releases."""
    while type(entry) is TracebackType and not is_actor_code(entry.tb_frame.f_code):
        entry = entry.tb_next
    return entry


def _registering(method: Any) -> Any:
    is_abcs = type(method) is MethodType and method.__func__ is ABCMeta.register
    return MethodType(_register, method.__self__) if is_abcs else method


def _register(abstract: ABCMeta, subclass: Any) -> Any:
    """An imported abstract class asks its subclasses too, so their answers would outlive the frame."""
    is_imported = isinstance(subclass, type) and subclass.__module__ != ACTOR_MODULE
    if is_imported and not all(issubclass(subclass, base) for base in shared_bases(abstract)):
        raise AttributeError("imported classes are read-only; register a class of the actor's own")
    running.frame.changed_module = True
    return ABCMeta.register(abstract, subclass)


ATTRIBUTE_GUARDS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(WATCHED_METHODS, watched),
    **assignment_guards(writable),
    "register": _registering,
    "tb_lasti": lambda offset: 0,
    "tb_next": _next_line,
}
"""For the attributes that could show the process, or change it."""


def set_attribute(owner: Any, name: Any, value: Any, /) -> None:
    if name == "__class__":
        raise AttributeError("an actor cannot change the class of an object; make a new one")
    setattr(writable(owner), _visible(name), value)


def delete_attribute(owner: Any, name: Any, /) -> None:
    delattr(writable(owner), _visible(name))


def own_attributes(owner: Any, /) -> Any:
    if isinstance(owner, type) or type(owner).__module__ != ACTOR_MODULE:
        raise TypeError("vars() and __dict__ work only on instances of the actor's own classes")
    return vars(owner)

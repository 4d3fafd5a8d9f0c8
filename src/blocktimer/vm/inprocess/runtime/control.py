"""Call depth, lambdas, classes and abandoned generators."""

import builtins
import sys
from abc import ABCMeta
from collections.abc import Callable
from enum import Enum, EnumType
from typing import Any, NoReturn

from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.actor.own_words import is_actor_function
from blocktimer.vm.actor.values import native_attribute
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import MACHINE_FAULTS, abort, charge, running
from blocktimer.vm.inprocess.runtime.addresses import mask_error
from blocktimer.vm.inprocess.runtime.unpaid import spend

_ACTORS_OWN = "__by_actor__"


def _stand_in(name: str, base: type[BaseException]) -> type[BaseException]:
    return type(name, (base,), {"__module__": "builtins", _ACTORS_OWN: True})


# An actor may name and raise these, but raising the real ones would stop the node.
STAND_INS = {
    "RecursionError": _stand_in("RecursionError", RuntimeError),
    "MemoryError": _stand_in("MemoryError", Exception),
    "GeneratorExit": _stand_in("GeneratorExit", BaseException),
    "KeyboardInterrupt": _stand_in("KeyboardInterrupt", BaseException),
    "SystemExit": _stand_in("SystemExit", BaseException),
}


def too_many_calls() -> NoReturn:
    # Code that catches this and recurses again builds a chain of errors, which each `raise` walks.
    charge(costs.TOO_MANY_CALLS)
    raise STAND_INS["RecursionError"](f"calls may nest at most {costs.MAX_FUNCTION_DEPTH} deep; use a loop")


def metered_lambda(body: Callable[..., Any], cycles: int) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        charge(cycles)
        frame = running.frame
        frame.depth_left -= 1
        try:
            if frame.depth_left < 0:
                too_many_calls()
            return body(*arguments, **options)
        finally:
            frame.depth_left += 1

    call.__name__ = call.__qualname__ = body.__name__
    call.__module__ = body.__module__
    return call


def skip_if_abandoned() -> None:
    """Opens a generator's `finally`, which the garbage collector would otherwise run at a time of its own."""
    error = sys.exception()
    if (
        type(error) is GeneratorExit
        and error.__traceback__
        and error.__traceback__.tb_frame is sys._getframe(1)
    ):
        raise error


def build_class(body: Any, name: str, /, *bases: Any, **options: Any) -> Any:
    """A class statement, with a charge for what the standard library generates behind it."""
    if "metaclass" not in options and _is_enum_of_bytes(bases):
        options["metaclass"] = _BoundedMembers()
    created = builtins.__build_class__(body, name, *bases, **options)
    if issubclass(type(created), type) and issubclass(created, BaseException):
        type.__setattr__(created, _ACTORS_OWN, True)
    if isinstance(created, ABCMeta) and "__subclasshook__" in vars(created) and shared_bases(created):
        _refuse_hook(created)
    if isinstance(created, EnumType):
        charge(costs.ENUM_MEMBER * (2 + len(created.__members__)))
    elif isinstance(created, type) and issubclass(created, tuple) and "_fields" in vars(created):
        charge(costs.GENERATED_CLASS + costs.GENERATED_FIELD * len(vars(created)["_fields"]))
    return created


def _is_enum_of_bytes(bases: tuple[Any, ...]) -> bool:
    is_plain_enum = all(type(base) is type or type(base) is EnumType for base in bases)
    return is_plain_enum and all(
        any(issubclass(base, kind) for base in bases) for kind in (Enum, (bytes, bytearray))
    )


class _BoundedMembers:
    """The metaclass's stand-in for an enum of bytes, where a member that is a number asks for that many."""

    __prepare__ = EnumType.__prepare__

    def __call__(self, name: str, bases: tuple[type, ...], namespace: Any, **options: Any) -> Any:
        # A class with its own `__new__` gives its numbers another meaning.
        for key, value in () if "__new__" in namespace else namespace.items():
            first = value[0] if type(value) is tuple and value else value
            if type(first) is int and not key.startswith("__"):
                spend(max(0, first))
        return EnumType(name, bases, namespace, **options)


def is_actors_error(kind: type) -> bool:
    """Whether an actor can raise it, although it is no `Exception`."""
    bases = native_attribute(type, kind, "__mro__")
    return any(_ACTORS_OWN in native_attribute(type, base, "__dict__") for base in bases)


def shared_bases(kind: type) -> list[type]:
    """The abstract classes that outlive the frame and consult this one."""
    ignored = (ACTOR_MODULE, "abc", "typing")
    return [base for base in kind.__mro__ if isinstance(base, ABCMeta) and base.__module__ not in ignored]


def _refuse_hook(kind: type) -> None:
    # `typing.Protocol` adds a hook of its own.
    if is_actor_function(getattr(hook := vars(kind)["__subclasshook__"], "__func__", hook)):
        type.__delattr__(kind, "__subclasshook__")
        raise TypeError(
            "__subclasshook__ would change an imported class for every actor; derive from abc.ABC"
        )


def annotated(annotations: dict[str, Any]) -> Callable[[Any], Any]:
    def annotate(function: Any) -> Any:
        function.__annotations__ = annotations
        return function

    return annotate


class Watched:
    """A context manager that is followed by another in one `with`, whose errors no hidden `except` sees."""

    def __init__(self, manager: Any) -> None:
        self._manager = manager

    def __enter__(self) -> Any:
        enter, self._exit = (_special(self._manager, name) for name in ("__enter__", "__exit__"))
        return enter()

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> Any:
        if issubclass(type(error), MACHINE_FAULTS):
            abort()
        mask_error(error)
        return self._exit(kind, error, traceback)


def managed(manager: Any) -> Any:
    is_manager = _special(manager, "__enter__") is not None and _special(manager, "__exit__") is not None
    return Watched(manager) if is_manager else manager


def _special(owner: Any, name: str) -> Any:
    for base in native_attribute(type, type(owner), "__mro__"):
        if (method := vars(base).get(name)) is not None:
            return method.__get__(owner, type(owner)) if hasattr(type(method), "__get__") else method
    return None

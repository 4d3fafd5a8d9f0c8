"""Call depth, lambdas, classes and abandoned generators."""

import builtins
import sys
from collections.abc import Callable
from enum import EnumType
from typing import Any, NoReturn

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge, running


def _stand_in(name: str, base: type[BaseException]) -> type[BaseException]:
    return type(name, (base,), {"__module__": "builtins"})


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
    created = builtins.__build_class__(body, name, *bases, **options)
    if isinstance(created, EnumType):
        charge(costs.ENUM_MEMBER * (2 + len(created.__members__)))
    elif isinstance(created, type) and issubclass(created, tuple) and "_fields" in vars(created):
        charge(costs.GENERATED_CLASS + costs.GENERATED_FIELD * len(vars(created)["_fields"]))
    return created

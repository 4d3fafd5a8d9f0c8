"""`__setattr__` and `__delattr__` called by name, which would change what an assignment may not."""

from collections.abc import Callable
from types import MethodWrapperType, WrapperDescriptorType
from typing import Any


def assignment_guards(writable: Callable[[Any], Any]) -> dict[str, Callable[[Any], Any]]:
    def guard(method: Any) -> Any:
        if type(method) is MethodWrapperType:
            writable(method.__self__)
        if type(method) is not WrapperDescriptorType:
            return method

        def assign(*arguments: Any, **options: Any) -> Any:
            if arguments:
                writable(arguments[0])
            return method(*arguments, **options)

        return assign

    return {"__setattr__": guard, "__delattr__": guard}

"""Crossing from an actor to the host and back."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from blocktimer.fees.meter import OutOfGas
from blocktimer.primitives.errors import InvalidInput, Rejected
from blocktimer.vm.frame import abort, charge
from blocktimer.vm.protocol import Value
from blocktimer.vm.runtime.encoding import exact_scalar

T = TypeVar("T")

_ERROR_NAMES = {2: "invalid_input", 3: "not_found", 5: "forbidden", 6: "internal", 8: "quota"}
_MAX_LIST_DEPTH = 3
# An option with the name of one of the host's own parameters would be a TypeError inside the host.
_PARAMETERS = frozenset({"self", "height", "keys", "target", "timer_id"})


class HostError(RuntimeError):
    """The chain refused a call, and nothing changed."""

    code = 6
    name = "internal"
    reason = ""
    _rejected: Rejected | None = None


def refuse(rejected: Rejected) -> NoReturn:
    error = HostError(str(rejected))
    error.code, error.reason, error._rejected = rejected.host_code, rejected.code, rejected
    error.name = _ERROR_NAMES.get(error.code, error.name)
    raise error from None


def ask(call: Callable[..., T], /, *arguments: Value, **options: Value) -> T:
    """Call the host. Anything but a refusal or an empty meter is the machine's fault, not the actor's."""
    try:
        return call(*arguments, **options)
    except Rejected as rejected:
        refuse(rejected)
    except OutOfGas:
        raise
    except BaseException:
        abort()


def to_value(value: Any, depth: int = 0) -> Value:
    if type(value) is bytes or type(value) is int or value is None:
        return value
    if isinstance(value, (list, tuple)) and depth < _MAX_LIST_DEPTH:
        charge(len(value))
        return [to_value(item, depth + 1) for item in value]
    scalar = exact_scalar(value)
    if isinstance(scalar, str) and not scalar.isascii():
        charge(len(scalar))
        if any("\ud800" <= character <= "\udfff" for character in scalar):
            refuse(InvalidInput("text for pvm_host must be valid Unicode; this has a lone surrogate"))
    if not isinstance(scalar, (bytes, int, str)):
        kind = type(value).__name__
        refuse(InvalidInput(f"pvm_host takes bytes, integers, text and lists, not a {kind}; encode it first"))
    return scalar


def to_options(options: dict[str, Any]) -> dict[str, Value]:
    if not options:
        return options
    if not _PARAMETERS.isdisjoint(options):
        refuse(
            InvalidInput(f"{min(_PARAMETERS & options.keys())} is not an option of this call; leave it out")
        )
    converted = {}
    for name, value in options.items():
        converted[name if type(name) is str and name.isascii() else str(to_value(name))] = to_value(value)
    return converted

"""Crossing from an actor to the host: what may be sent, and the error that comes back."""

from typing import Any, NoReturn

from blocktimer.vm.actor.frame import running
from blocktimer.vm.actor.host import Value
from blocktimer.vm.actor.values import exact_scalar

_ERROR_NAMES = {2: "invalid_input", 3: "not_found", 5: "forbidden", 6: "internal", 8: "quota"}
_MAX_LIST_DEPTH = 3
# An option with the name of one of the host's own parameters would be a TypeError inside the host.
_PARAMETERS = frozenset({"self", "height", "keys", "target", "timer_id"})


class HostError(RuntimeError):
    """The chain refused a call, and nothing changed."""

    code = 6
    name = "internal"
    reason = ""


def host_error(text: str, *, code: int, reason: str) -> HostError:
    error = HostError(text)
    error.code, error.reason, error.name = code, reason, _ERROR_NAMES.get(code, HostError.name)
    return error


def refuse(message: str, code: str = "ERR_INVALID_PARAM") -> NoReturn:
    running.frame.tools.refuse(code, message)


def forward(call: str, /, *arguments: Any, **options: Any) -> Any:
    frame = running.frame
    return frame.tools.ask(getattr(frame.host, call), *map(to_value, arguments), **to_options(options))


def to_value(value: Any, depth: int = 0) -> Value:
    if type(value) is bytes or type(value) is int or value is None:
        return value
    if isinstance(value, (list, tuple)) and depth < _MAX_LIST_DEPTH:
        running.frame.tools.charge(len(value))
        return [to_value(item, depth + 1) for item in value]
    scalar = exact_scalar(value)
    if isinstance(scalar, str) and not scalar.isascii():
        running.frame.tools.charge(len(scalar))
        if any("\ud800" <= character <= "\udfff" for character in scalar):
            refuse("text for pvm_host must be valid Unicode; this has a lone surrogate")
    if not isinstance(scalar, (bytes, int, str)):
        refuse(
            f"pvm_host takes bytes, integers, text and lists, not a {type(value).__name__}; encode it first"
        )
    return scalar


def to_options(options: dict[str, Any]) -> dict[str, Value]:
    if not options:
        return options
    if not _PARAMETERS.isdisjoint(options):
        refuse(f"{min(_PARAMETERS & options.keys())} is not an option of this call; leave it out")
    converted = {}
    for name, value in options.items():
        converted[name if type(name) is str and name.isascii() else str(to_value(name))] = to_value(value)
    return converted

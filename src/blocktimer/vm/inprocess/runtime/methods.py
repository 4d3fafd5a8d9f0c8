"""Size charges for the methods of native types. Those not named here take constant time."""

from collections import deque
from collections.abc import Callable
from typing import Any

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.callbacks import safe_arguments
from blocktimer.vm.inprocess.runtime.iterators import COLLECTIONS, TEXT, appended, gathered, spread
from blocktimer.vm.inprocess.runtime.sizes import as_count, built, require_bits, reserve, shifted, size, weigh
from blocktimer.vm.inprocess.runtime.text import format_template, render
from blocktimer.vm.inprocess.runtime.unpaid import skim


def _linear(method: Any, /, *arguments: Any, **options: Any) -> Any:
    charge(costs.NATIVE_CALL + size(method.__self__) + sum(map(size, arguments)))
    return built(method(*arguments, **options))


def _reads_arguments(method: Any, /, *arguments: Any, **options: Any) -> Any:
    for argument in arguments:
        weigh(argument)
    return method(*arguments, **options)


def _consumes(method: Any, /, *arguments: Any, **options: Any) -> Any:
    charge(costs.NATIVE_CALL)
    if arguments and isinstance(arguments[0], TEXT) and not isinstance(method.__self__, (type, *COLLECTIONS)):
        charge(size(arguments[0]))
        return method(*arguments, **options)
    makes_room = issubclass(type(method.__self__), list | bytearray) and len(arguments) == 1 and not options
    if makes_room and method.__name__ == "__init__":
        safe_arguments(type(method.__self__), arguments)
    if makes_room and method.__name__ == "extend" and issubclass(type(method.__self__), list):
        return method(appended(method.__self__, arguments[0]))
    return method(*map(gathered if makes_room else spread, arguments), **options)


def _searches(method: Any, /, *arguments: Any, **options: Any) -> Any:
    weigh(method.__self__)
    if arguments and not options and _prints_what_is_missing(method):
        skim(arguments[0])
    return method(*arguments, **options)


def _prints_what_is_missing(method: Any) -> bool:
    kinds = {"index": (list, deque), "remove": (deque,)}.get(method.__name__, ())
    return issubclass(type(method.__self__), kinds)


def _shifts(method: Any, /, *arguments: Any) -> Any:
    if arguments:
        shifted(method.__self__)
    return method(*arguments)


def _pads(method: Any, /, *arguments: Any, **options: Any) -> Any:
    width = as_count(arguments[0] if arguments else options.get("tabsize", 8))
    text = method.__self__
    if method.__name__ == "expandtabs":
        width *= text.count("\t" if isinstance(text, str) else b"\t")
    reserve(width)
    return _linear(method, *arguments, **options)


def _to_bytes(method: Any, /, length: Any = 1, byteorder: Any = "big", *, signed: Any = False) -> Any:
    if type(length) is not int or length > 32:
        reserve(as_count(length))
    return method(length, byteorder, signed=signed)


def _from_bytes(method: Any, /, bytes: Any, byteorder: Any = "big", *, signed: Any = False) -> Any:
    if isinstance(bytes, TEXT) and len(bytes) <= 32:
        return method(bytes, byteorder, signed=signed)
    number = method(gathered(bytes), byteorder, signed=signed)
    require_bits(number.bit_length())
    return number


def _join(method: Any, iterable: Any, /) -> Any:
    parts = list(gathered(iterable))
    charge(costs.NATIVE_CALL + len(parts))
    reserve(len(method.__self__) * len(parts) + sum(len(part) for part in parts if isinstance(part, TEXT)))
    return method(parts)


def _replace(method: Any, old: Any, new: Any, count: Any = -1, /) -> Any:
    text = method.__self__
    charge(costs.NATIVE_CALL + 2 * size(text))
    found = text.count(old)
    reserve((found if count < 0 else min(found, count)) * len(new))
    return built(method(old, new, count))


def _per_character(method: Any, /, *arguments: Any, **options: Any) -> Any:
    text = method.__self__
    charge(len(text))
    if (
        method.__name__ == "translate"
        and arguments
        and isinstance(table := arguments[0], (dict, list, tuple))
    ):
        targets = spread(table.values() if isinstance(table, dict) else table)
        reserve(len(text) * max((len(target) for target in targets if isinstance(target, str)), default=1))
    return _linear(method, *arguments, **options)


def _format(method: Any, /, *arguments: Any, **options: Any) -> Any:
    return format_template(method.__self__, arguments, options)


def _format_map(method: Any, mapping: Any, /) -> Any:
    return format_template(method.__self__, (), mapping)


def _shows(method: Any, /) -> Any:
    return render(lambda _: method(), method.__self__)


def sort_in_place(items: list[Any], key: Callable[[Any], Any] | None, reverse: Any) -> None:
    keys = items if key is None else [key(item) for item in items]
    weigh(keys)
    charge(len(items) * len(items).bit_length())
    if key is None:
        list.sort(items, reverse=bool(reverse))
    else:
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=bool(reverse))
        items[:] = [items[index] for index in order]


_RULES: dict[Callable[..., Any], str] = {
    _linear: """capitalize casefold copy decode encode fromhex hex isalnum isalpha isdecimal isdigit
        isidentifier islower isnumeric isprintable isspace istitle isupper lower lstrip maketrans partition
        removeprefix removesuffix reverse rotate rpartition rstrip strip swapcase title tobytes upper""",
    _reads_arguments: "startswith endswith",
    _consumes: "extend extendleft fromkeys update __init__",
    _searches: "count find index remove rfind rindex",
    _shifts: "insert pop",
    _pads: "center expandtabs ljust resize rjust zfill",
    _per_character: "rsplit split splitlines tolist translate",
    _to_bytes: "to_bytes",
    _from_bytes: "from_bytes",
    _join: "join",
    _replace: "replace",
    _format: "format",
    _format_map: "format_map",
    _shows: "__repr__ __str__",
}
_BOUNDED_BY_OWNER = """capitalize casefold count decode encode endswith find hex index isalnum isalpha isdigit
    lower partition removeprefix removesuffix rpartition rsplit split startswith title upper"""

FREE_ON_SHORT_TEXT = frozenset(_BOUNDED_BY_OWNER.split())
METHOD_RULES = {name: rule for rule, names in _RULES.items() for name in names.split()}

"""Turning values into text: paid for first, and with no memory address in the result."""

import re
from collections.abc import Callable, Mapping, Sequence
from string import Formatter
from typing import Any

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.sizes import as_count, built, reserve, weigh

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,16}(?=[>,])")
_NUMBER = re.compile(r"\d+")
_PERCENT_FIELD = re.compile(r"%(\([^)]*\))?([-#0 +\d.*]*)")
_CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}


def without_addresses(text: Any) -> Any:
    if isinstance(text, bytes):
        return _ADDRESS.sub("", text.decode("latin-1")).encode("latin-1")
    return _ADDRESS.sub("", text) if isinstance(text, str) else text


def render(native: Callable[[Any], str], value: Any) -> Any:
    if type(value) is int:
        return built(native(value))
    plain = weigh(value)
    text = native(value)
    return built(text if plain else without_addresses(text))


def format_field(value: Any, conversion: str | None = None, spec: str = "") -> Any:
    """One field of an f-string."""
    if not (conversion or spec) and (type(value) is str or type(value) is int):
        return built(str(value))
    if conversion:
        value = render(_CONVERSIONS[conversion], value)
    if spec:
        reserve(_widths(spec))
    return render(lambda shown: format(shown, spec), value)


def percent_format(template: Any, values: Any) -> Any:
    text = template if isinstance(template, str) else template.decode("latin-1")
    charge(costs.NATIVE_CALL + len(text) // costs.BYTES_PER_CYCLE + costs.NATIVE_CALL * text.count("%"))
    plain = weigh(values)
    for key, spec in _PERCENT_FIELD.findall(text):
        reserve(_widths(spec))
        if key and isinstance(values, dict):
            weigh(values.get(key[1:-1] if isinstance(template, str) else key[1:-1].encode("latin-1")))
        if "*" in spec and isinstance(values, tuple):
            reserve(sum(as_count(abs(value)) for value in _integers(values)))
    result = template % values
    return built(result if plain else without_addresses(result))


def _integers(values: tuple[Any, ...]) -> list[int]:
    charge(len(values))
    return [value for value in values if isinstance(value, int)]


def _widths(spec: str) -> int:
    charge(costs.NATIVE_CALL + len(spec))
    return sum(int(digits.lstrip("0")[:20] or 0) for digits in _NUMBER.findall(spec))


class _Template(Formatter):
    """`str.format`, one metered field at a time."""

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if "._" in field_name or "_frame" in field_name.partition(".")[2]:
            raise ValueError(f"the format field {field_name!r} reads a private attribute; use an f-string")
        charge(2 * costs.FORMATTED_VALUE)
        return super().get_field(field_name, args, kwargs)

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        if conversion in _CONVERSIONS:
            return render(_CONVERSIONS[conversion], value)
        return super().convert_field(value, conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        return format_field(value, None, format_spec)


def format_template(template: str, arguments: Sequence[Any], named: Mapping[str, Any]) -> Any:
    charge(costs.NATIVE_CALL + len(template))
    return built(_Template().vformat(template, arguments, named))

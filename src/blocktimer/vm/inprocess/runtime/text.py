"""Turning values into text: paid for first, and with no memory address in the result."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, repeat
from string import Formatter
from typing import Any, cast

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.addresses import is_only_data, masked, without_addresses
from blocktimer.vm.inprocess.runtime.sizes import as_count, built, reserve, weigh

_NUMBER = re.compile(r"\d+")
_PERCENT_FIELD = re.compile(r"%(\([^)]*\))?([-#0 +\d.*]*)")
_PERCENT_CONVERSION = re.compile(_PERCENT_FIELD.pattern + "[hlL]?(.)", re.DOTALL)
_CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}


def render(native: Callable[[Any], str], value: Any) -> Any:
    if type(value) is int:
        return built(native(value))
    plain = weigh(value)
    text = native(value)
    if not plain:
        return built(without_addresses(text))
    # A subclass can show more than its items, as a defaultdict shows its factory.
    return built(text if (hidden := masked(text)) is text or is_only_data(value) else hidden)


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
    result = template % (
        values if is_only_data(values) else _masking(text, values, isinstance(template, str))
    )
    return built(result if plain else without_addresses(result))


class _Masked:
    """Stands for a value in a `%` template, which may cut or pad its text."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __str__(self) -> str:
        return self._shown(str)

    def __repr__(self) -> str:
        return self._shown(repr)

    def _shown(self, show: Callable[[Any], str]) -> str:
        text = show(self._value)
        return text if is_only_data(self._value) else cast(str, masked(text))


class _MaskedByName(_Masked):
    def __init__(self, table: Any, shown: list[bool]) -> None:
        super().__init__(table)
        self._shown_next = iter(shown)

    def __getitem__(self, name: Any) -> Any:
        return _Masked(self._value[name]) if next(self._shown_next, False) else self._value[name]


def _masking(template: str, values: Any, is_text: bool) -> Any:
    """The same values, with a stand-in for each one that the template turns into text."""
    fields = [field for field in _PERCENT_CONVERSION.findall(template) if field != ("", "", "%")]
    shown = []
    for _, spec, conversion in fields:
        shown += [False] * spec.count("*") + [conversion in ("sra" if is_text else "ra")]
    if issubclass(type(values), tuple):
        marks = chain(shown, repeat(False))
        return tuple(_Masked(value) if next(marks) else value for value in tuple.__iter__(values))
    if any(key for key, _, _ in fields):
        is_table = hasattr(type(values), "__getitem__") and not issubclass(
            type(values), (str, bytes, bytearray)
        )
        return _MaskedByName(values, shown) if is_table else values
    return _Masked(values) if shown[:1] == [True] else values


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

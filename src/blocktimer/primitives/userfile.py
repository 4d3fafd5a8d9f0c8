"""TOML files that people write, read into typed records. A mistake is named by file, line and key."""

import tomllib
from bisect import bisect_left
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from blocktimer.primitives.errors import InvalidInput, suggest
from blocktimer.primitives.numbers import parse_coins, parse_whole
from blocktimer.primitives.text import read_text

MAX_TOML_BYTES = 4 * 1024 * 1024
_MAX_CHARACTERS_SEARCHED = 4_000_000

T = TypeVar("T")
Location = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""


class Coins(int):
    """A field written in coins, such as 12 or 0.5, that holds units."""


class _Mistake(Exception):
    def __init__(self, location: Location, message: str) -> None:
        super().__init__(message)
        self.location = location


def read_toml(path: Path, kind: type[T]) -> T:
    """Whole numbers may be written "1,000" too. A fraction in a field of type `Any` is a `Decimal`."""
    text = read_text(path, max_bytes=MAX_TOML_BYTES)
    try:
        fields = _tidy(tomllib.loads(text, parse_float=Decimal), inspect.type_info(kind), ())
        return msgspec.convert(fields, kind)
    except _Mistake as mistake:
        raise InvalidInput(f"{where(path, mistake.location)}: {mistake}") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path}: not valid TOML: {error}") from None
    except msgspec.ValidationError as error:
        message, _, at = str(error).partition(" - at `$")
        parts = at.rstrip("`").replace("[", ".").replace("]", "").split(".")
        location = tuple(int(part) if part.isdecimal() else part for part in parts if part)
        raise InvalidInput(f"{where(path, location)}: {_name(location)}: {message}") from None
    except (RecursionError, ValueError, ArithmeticError):
        raise InvalidInput(f"{path}: a value is nested too deeply or has too many digits") from None


def _tidy(value: Any, kind: inspect.Type, at: Location) -> Any:
    """Check names and read numbers. What is left of the checking is msgspec's."""
    match kind, value:
        case inspect.Metadata(), _:
            return _tidy(value, kind.type, at)
        case inspect.UnionType(), _:
            choices = [one for one in kind.types if not isinstance(one, inspect.NoneType)]
            if isinstance(value, dict):
                choices = [one for one in choices if isinstance(one, inspect.StructType | inspect.DictType)]
                choices = _by_tag(value, choices, at)
            elif isinstance(value, list):
                choices = [one for one in choices if isinstance(one, inspect.CollectionType)]
            return _tidy(value, choices[0], at) if len(choices) == 1 else value
        case inspect.StructType(), dict():
            return _tidy_table(value, kind, at)
        case inspect.DictType(), dict():
            return {key: _tidy(item, kind.value_type, (*at, key)) for key, item in value.items()}
        case inspect.CollectionType(), list():
            return [_tidy(item, kind.item_type, (*at, index)) for index, item in enumerate(value)]
        case inspect.CollectionType(), dict() if len(at) == 1:
            raise _Mistake(at, f"{at[0]} is a list; write [[{at[0]}]], with two brackets")
        case inspect.LiteralType(), _ if value not in kind.values:
            hint = suggest(str(value), map(str, kind.values))
            raise _Mistake(at, f"unknown {_name(at)} {str(value)[:80]!r}; {hint}")
        case inspect.FloatType(), Decimal():
            return float(value)
    try:
        if isinstance(kind, inspect.IntType):
            return parse_whole(value, _name(at))
        if isinstance(kind, inspect.CustomType) and kind.cls is Coins:
            return Coins(parse_coins(value, _name(at)))
    except InvalidInput as error:
        raise _Mistake(at, str(error)) from None
    return value


def _tidy_table(table: Mapping[str, Any], kind: inspect.StructType, at: Location) -> dict[str, Any]:
    fields = {field.encode_name: field for field in kind.fields}
    for key in table:
        if key not in fields and key != kind.tag_field:
            raise _Mistake((*at, key), f"unknown key {key[:80]!r}; {suggest(key.lower(), fields)}")
    for key, field in fields.items():
        if field.required and key not in table:
            raise _Mistake(at, f"{_name(at)} lacks the key {key!r}; add it")
    return {
        key: _tidy(item, fields[key].type, (*at, key)) if key in fields else item
        for key, item in table.items()
    }


def _by_tag(table: Mapping[str, Any], choices: list[inspect.Type], at: Location) -> list[inspect.Type]:
    tagged = {str(one.tag): one for one in choices if isinstance(one, inspect.StructType) and one.tag_field}
    if len(tagged) < 2:
        return choices
    key = str(next(iter(tagged.values())).tag_field)
    if key not in table:
        raise _Mistake(at, f"{_name(at)} lacks the key {key!r}; choose from {', '.join(tagged)}")
    if (tag := str(table[key])) not in tagged:
        raise _Mistake((*at, key), f"unknown {_name(at)} {tag[:80]!r}; {suggest(tag.lower(), tagged)}")
    return [tagged[tag]]


def _name(location: Location) -> str:
    return next((part[:80] for part in reversed(location) if isinstance(part, str)), "the file")


def where(path: Path, location: Location) -> str:
    """`path:line` of the statement that holds a value, or the path alone if it cannot be found."""
    budget = _MAX_CHARACTERS_SEARCHED

    # tomllib keeps no positions, so look for the shortest start of the file that has the value.
    def is_defined_by(last: int) -> bool:
        nonlocal budget
        for end in range(last + 1, len(lines) + 1):
            start = "\n".join(lines[:end])
            if (budget := budget - len(start)) < 0:
                raise InvalidInput("too long a search")
            try:
                value: Any = tomllib.loads(start)
                for part in location:
                    value = value[part]
            except tomllib.TOMLDecodeError:
                continue
            except (LookupError, TypeError):
                return False
            return True
        return False

    try:
        lines = read_text(path, max_bytes=MAX_TOML_BYTES).split("\n") if location and path.is_file() else []
        found = bisect_left(range(len(lines)), True, key=is_defined_by)
    except InvalidInput:
        return str(path)
    return f"{path}:{found + 1}" if found < len(lines) else str(path)

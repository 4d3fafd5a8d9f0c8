"""Reading records back from the plain JSON that `to_plain` writes."""

from collections.abc import Collection
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from blocktimer.primitives.address import hex_digits
from blocktimer.primitives.errors import InvalidInput, suggest
from blocktimer.primitives.events import BaseEvent

shape_of = cache(inspect.type_info)

_SCALARS: dict[type[inspect.Type], tuple[tuple[type, ...], str]] = {
    inspect.IntType: ((int,), "a whole number"),
    inspect.FloatType: ((int, float), "a number"),
    inspect.BoolType: ((bool,), "true or false"),
    inspect.StrType: ((str,), "text"),
    inspect.NoneType: ((type(None),), "null"),
}
_MAX_DIGITS = 80


def from_plain(kind: Any, value: object, what: str, *, strict: bool = False) -> Any:
    """`strict` refuses unknown fields. A client lets them pass, so that it can read a newer node."""
    return _read(shape_of(kind), value, what, strict)


def parse_hex(value: object, what: str) -> bytes:
    digits = hex_digits(value) if isinstance(value, str) else None
    if digits is None or len(digits) % 2:
        raise InvalidInput(f"{what} must be pairs of hexadecimal digits, as in 0x01ff")
    return bytes.fromhex(digits)


def tag_field(shape: inspect.StructType) -> str:
    return "name" if issubclass(shape.cls, BaseEvent) else "type"


def _read(shape: inspect.Type, value: Any, what: str, strict: bool) -> Any:
    match shape:
        case inspect.IntType() if isinstance(value, str) and value.isdecimal() and len(value) <= _MAX_DIGITS:
            return int(value)
        case inspect.BytesType():
            return parse_hex(value, what)
        case inspect.LiteralType():
            return _one_of(value, shape.values, what)
        case inspect.EnumType():
            return shape.cls[_one_of(value, [member.name.lower() for member in shape.cls], what).upper()]
        case inspect.UnionType():
            return _read(_member(shape, value, what), value, what, strict)
        case inspect.StructType() | inspect.DataclassType():
            return _record(shape, _typed(value, (dict,), what, "an object"), what, strict)
        case inspect.ListType() | inspect.VarTupleType():
            items = [
                _read(shape.item_type, item, what, strict) for item in _typed(value, (list,), what, "a list")
            ]
            return items if isinstance(shape, inspect.ListType) else tuple(items)
        case inspect.TupleType():
            if len(_typed(value, (list,), what, "a list")) != len(shape.item_types):
                raise InvalidInput(f"{what} must have {len(shape.item_types)} items")
            return tuple(_read(*pair, what, strict) for pair in zip(shape.item_types, value, strict=True))
        case inspect.DictType():
            return {
                _read(shape.key_type, key, what, strict): _read(shape.value_type, item, what, strict)
                for key, item in _typed(value, (dict,), what, "an object").items()
            }
        case inspect.AnyType():
            return value
    types, wanted = _SCALARS[type(shape)]
    return _typed(value, types, what, wanted)


def _typed(value: Any, types: tuple[type, ...], what: str, wanted: str) -> Any:
    if type(value) not in types:
        raise InvalidInput(f"{what} must be {wanted}")
    return value


def _one_of(value: Any, choices: Collection[Any], what: str) -> Any:
    if value not in list(choices):
        raise InvalidInput(f"unknown {what} {str(value)[:80]!r}; {suggest(str(value), map(str, choices))}")
    return value


def _member(union: inspect.UnionType, value: object, what: str) -> inspect.Type:
    if value is None and union.includes_none:
        return inspect.NoneType()
    members = [member for member in union.types if not isinstance(member, inspect.NoneType)]
    tagged = {m.tag: m for m in members if isinstance(m, inspect.StructType) and m.tag}
    if tagged and isinstance(value, dict):
        field = tag_field(next(iter(tagged.values())))
        return tagged[_one_of(value.get(field), tagged, f"{field} of {what}")]
    for member in members:
        scalar = _SCALARS.get(type(member))
        if scalar is None or type(value) in scalar[0]:
            return member
    return members[0]


def _record(
    shape: inspect.StructType | inspect.DataclassType, value: dict[str, Any], what: str, strict: bool
) -> Any:
    names = [field.name for field in shape.fields]
    for name in value if strict else ():
        _one_of(name, names, "field")
    fields = {}
    for field in shape.fields:
        if field.name in value:
            fields[field.name] = _read(field.type, value[field.name], field.name, strict)
        elif field.default is msgspec.NODEFAULT and field.default_factory is msgspec.NODEFAULT:
            raise InvalidInput(f"{what} needs the field {field.name!r}")
    return shape.cls(**fields)

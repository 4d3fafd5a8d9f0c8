"""OpenAPI schemas of the records, in the shape that `to_plain` gives them."""

from typing import Any

import msgspec
from msgspec import inspect

from blocktimer.node.records import Page, Problem
from blocktimer.node.wire import shape_of, tag_field
from blocktimer.primitives.plain import to_plain

Schema = dict[str, Any]

COMPONENTS: dict[str, Schema] = {}
"""The records that the routes have named, filled as they are defined."""

_SIMPLE: dict[type[inspect.Type], Schema] = {
    inspect.IntType: {"type": "integer"},
    inspect.FloatType: {"type": "number"},
    inspect.BoolType: {"type": "boolean"},
    inspect.StrType: {"type": "string"},
    inspect.NoneType: {"type": "null"},
    inspect.BytesType: {"type": "string", "pattern": "^0x([0-9a-fA-F]{2})*$"},
}


def described(returns: Any, takes: Any = None) -> dict[str, Any]:
    """Keywords for a route's decorator."""
    responses = {200: _content(returns), "default": {"description": "A refusal", **_content(Problem)}}
    body = None if takes is None else {"requestBody": {"required": True, **_content(takes)}}
    return {"responses": responses, "openapi_extra": body}


def query_names(operation: Schema) -> list[str]:
    return [one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"]


def _content(kind: Any) -> Schema:
    return {"content": {"application/json": {"schema": _schema(shape_of(kind))}}}


def _schema(shape: inspect.Type) -> Schema:
    match shape:
        case inspect.LiteralType():
            return {"enum": list(shape.values)}
        case inspect.EnumType():
            return {"enum": [member.name.lower() for member in shape.cls]}
        case inspect.UnionType():
            return {"anyOf": [_schema(member) for member in shape.types]}
        case inspect.ListType() | inspect.VarTupleType():
            return {"type": "array", "items": _schema(shape.item_type)}
        case inspect.TupleType():
            items = [_schema(item) for item in shape.item_types]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
        case inspect.DictType():
            return {"type": "object", "additionalProperties": _schema(shape.value_type)}
        case inspect.StructType() | inspect.DataclassType():
            if (name := shape.cls.__name__) == Page.__name__:
                return _object(shape)
            if name not in COMPONENTS:
                COMPONENTS[name] = {}  # So that a record may hold its own kind.
                COMPONENTS[name] = _object(shape)
            return {"$ref": f"#/components/schemas/{name}"}
    return dict(_SIMPLE.get(type(shape), {}))


def _object(shape: inspect.StructType | inspect.DataclassType) -> Schema:
    properties = {field.name: _schema(field.type) | _default(field) for field in shape.fields}
    required = [f.name for f in shape.fields if f.default is f.default_factory is msgspec.NODEFAULT]
    if isinstance(shape, inspect.StructType) and shape.tag:
        properties = {tag_field(shape): {"const": shape.tag}, **properties}
        required.append(tag_field(shape))
    return {"type": "object", "properties": properties, "required": required}


def _default(field: inspect.Field) -> Schema:
    """Whoever encodes a transaction must know these, to leave them out."""
    return {} if field.default is msgspec.NODEFAULT else {"default": to_plain(field.default)}

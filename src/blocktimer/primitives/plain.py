"""Records as plain JSON, the same for every command and route: bytes are 0x hexadecimal."""

import dataclasses
import json
from collections.abc import Mapping
from enum import Enum
from typing import Any

import msgspec

from blocktimer.primitives.address import to_hex
from blocktimer.primitives.events import BaseEvent


def to_plain(value: object) -> Any:
    if isinstance(value, bytes):
        return to_hex(value)
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, BaseEvent):
        return to_plain(value.as_dict())
    if isinstance(value, msgspec.Struct):
        tag = value.__struct_config__.tag
        return to_plain(({"type": tag} if tag else {}) | msgspec.structs.asdict(value))
    if dataclasses.is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(to_plain, value))
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return value


def to_json(value: object) -> str:
    return json.dumps(to_plain(value), indent=2)

"""JSON that people write. A parser takes the last of two equal keys, which is seldom what was meant."""

import json
from collections.abc import Iterable
from typing import Any

from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.jsontext import parse_json


def parse_without_repeats(data: bytes) -> Any:
    parse_json(data)  # For its limits and its messages.
    return json.loads(data.decode(), object_pairs_hook=_object)


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise InvalidInput(f"{key[:80]!r} is stated twice; keep one")
        fields[key] = value
    return fields

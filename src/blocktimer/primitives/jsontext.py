"""Strict JSON for consensus code: the verdict never depends on the stack's depth or on a Python setting."""

import json
import math
import re
from itertools import accumulate
from typing import Any, NoReturn

from blocktimer.primitives.errors import InvalidInput

MAX_NESTING = 64
MAX_NUMBER_DIGITS = 400

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def parse_json(data: bytes) -> Any:
    """Parse UTF-8 JSON, without NaN or infinities, or raise `InvalidInput`."""
    brackets = _STRING.sub(b"", data).translate(None, _NOT_BRACKETS)
    if any(depth > MAX_NESTING for depth in accumulate(1 if byte in b"[{" else -1 for byte in brackets)):
        raise InvalidInput(f"the JSON nests deeper than {MAX_NESTING} levels")
    try:
        return json.loads(data.decode(), parse_int=_integer, parse_float=_finite, parse_constant=_refuse)
    except ValueError as error:
        raise InvalidInput(f"not valid JSON: {error}") from None


def _integer(text: str) -> int:
    return int(text) if len(text) <= MAX_NUMBER_DIGITS else _refuse(text)


def _finite(text: str) -> float:
    return number if math.isfinite(number := float(text)) else _refuse(text)


def _refuse(text: str) -> NoReturn:
    raise ValueError(f"{text[:20]} is out of range")

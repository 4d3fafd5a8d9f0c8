"""A user's file as text."""

import codecs
from pathlib import Path

from blocktimer.primitives.errors import InvalidInput, suggest
from blocktimer.primitives.text import normalise

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, *, max_bytes: int, fallback_encoding: str | None = None) -> str:
    """Read a user's file: UTF-8, or UTF-16 or UTF-32 behind a byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except FileNotFoundError:
        raise InvalidInput(f"{path}: no such file; {_nearest_file(path)}") from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(data) > max_bytes:
        raise InvalidInput(f"{path}: larger than the limit of {max_bytes:,} bytes; make it smaller")
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8")
    try:
        return normalise(data.decode(encoding))
    except UnicodeDecodeError as error:
        if fallback_encoding and encoding == "utf-8":
            return normalise(data.decode(fallback_encoding, errors="replace"))
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{path}:{line}: not {encoding.upper()} text; save the file as UTF-8") from None


def _nearest_file(path: Path) -> str:
    try:
        siblings = [other.name for other in path.parent.iterdir() if other.suffix == path.suffix]
    except OSError:
        siblings = []
    return suggest(path.name, siblings) if siblings else "check the path"

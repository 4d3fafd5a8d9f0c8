"""A user's file as text."""

import logging
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

from blocktimer.primitives.errors import InvalidInput, suggest
from blocktimer.primitives.text import normalise

# The library warns of lost characters when a file is merely empty.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def read_text(path: Path, *, max_bytes: int, encodings: tuple[str, ...] = ("utf-8",)) -> str:
    """Read a user's file in the encoding that its byte order mark names, or the first of these that fits."""
    from bs4 import UnicodeDammit  # Slow to import, and many programs read no file.

    data = _read_bytes(path, max_bytes)
    if data in (BOM_UTF16_LE, BOM_UTF16_BE):
        return ""  # The library sees such a mark only if text follows it.
    # Any bytes fit Latin-1, so the library never goes on to guess. Getting that far is a refusal.
    decoded = UnicodeDammit(data, user_encodings=[*encodings, "latin-1"])
    stated = decoded.detector.sniffed_encoding or "utf-8"
    permitted = encodings if stated in encodings else (stated,)
    if decoded.unicode_markup is None or decoded.original_encoding not in permitted:
        line = data.decode(stated, errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InvalidInput(f"{path}:{line}: not {stated.upper()} text; save the file as UTF-8")
    return normalise(decoded.unicode_markup)


def _read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except FileNotFoundError:
        raise InvalidInput(f"{path}: no such file; {_nearest_file(path)}") from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(data) > max_bytes:
        raise InvalidInput(f"{path}: larger than the limit of {max_bytes:,} bytes; make it smaller")
    return data


def _nearest_file(path: Path) -> str:
    try:
        siblings = [other.name for other in path.parent.iterdir() if other.suffix == path.suffix]
    except OSError:
        siblings = []
    return suggest(path.name, siblings) if siblings else "check the path"

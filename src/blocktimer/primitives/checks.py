"""Checks on single values from actors and users. Their words are as fixed as those of `rules/refusals.py`."""

from blocktimer.primitives.errors import InvalidInput

MAX_HEIGHT = 2**63 - 1
MAX_AMOUNT = 2**128 - 1
MAX_U64 = 2**64 - 1


def whole_number(value: object, what: str, *, least: int = 0, most: int = MAX_HEIGHT) -> int:
    if type(value) is not int:
        raise InvalidInput(f"{what} must be a whole number, not {type(value).__name__}")
    if not least <= value <= most:
        shown = f"{value:,}" if value.bit_length() <= 256 else f"a number of {value.bit_length()} bits"
        raise InvalidInput(f"{what} must be between {least:,} and {most:,}, not {shown}")
    return value


def byte_string(value: object, what: str, *, most: int) -> bytes:
    if type(value) is not bytes:
        remedy = "; call .encode() on text" if isinstance(value, str) else ""
        raise InvalidInput(f"{what} must be bytes, not {type(value).__name__}{remedy}")
    if len(value) > most:
        raise InvalidInput(f"{what} has {len(value):,} bytes, and the limit is {most:,}; make it smaller")
    return value


def storage_key(value: object, what: str, *, most: int) -> bytes:
    """Bytes, or text that stands for its UTF-8."""
    if type(value) is bytes and len(value) <= most:
        return value
    return byte_string(value.encode(errors="surrogatepass") if type(value) is str else value, what, most=most)


def name_text(value: object, what: str, *, most: int = 256) -> str:
    """Text of 1 to `most` UTF-8 bytes."""
    if type(value) is not str:
        raise InvalidInput(f"{what} must be text, not {type(value).__name__}")
    try:
        size = len(value.encode())
    except UnicodeEncodeError:
        raise InvalidInput(f"{what} is not valid Unicode; remove its lone surrogate") from None
    if not 1 <= size <= most:
        raise InvalidInput(f"{what} must have 1 to {most:,} bytes, not {size:,}")
    return value

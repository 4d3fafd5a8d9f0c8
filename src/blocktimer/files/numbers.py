"""Numbers as people type them. They are read exactly, and never through a float."""

import re
from decimal import Decimal

from blocktimer.primitives.checks import MAX_AMOUNT
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.money import COIN

_MAX_CHARACTERS = 80
_SEPARATORS = ",_' \u00a0\u202f\u2009\u2019"
# Separators count only between groups of three, so that "1,5" is refused and not read as fifteen.
_NUMBER = re.compile(
    rf"([+-]?)([0-9]*|[1-9][0-9]{{0,2}}(?:[{_SEPARATORS}][0-9]{{3}})+)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]{{1,2}}))?"
)


def parse_coins(value: object, what: str = "the amount") -> int:
    """Coins such as 12, "0.5" or "1,000.25", in units."""
    units = scaled(value, what, COIN, "a number of coins, such as 12 or 0.5")
    if units is None:
        raise InvalidInput(f"{what} is finer than the smallest unit; give at most 9 decimal places")
    if not 0 <= units <= MAX_AMOUNT:
        raise InvalidInput(f"{what} must be between 0 and {MAX_AMOUNT // COIN:,} coins, not {value}")
    return units


def parse_whole(value: object, what: str) -> int:
    """A whole number such as 1000, "1,000", "1_000" or "1e3"."""
    number = scaled(value, what, 1, "a whole number, such as 1000 or 1,000")
    if number is None:
        raise InvalidInput(f"{what} must be a whole number, not {value}")
    return number


def scaled(value: object, what: str, scale: int, expected: str) -> int | None:
    """`value` times `scale`, or None if that is not whole."""
    if type(value) is int:
        return value * scale
    text = str(value).strip() if isinstance(value, str | Decimal | float) else ""
    match = _NUMBER.fullmatch(text) if len(text) <= _MAX_CHARACTERS else None
    if match is None or not (match[2] or match[3]):
        raise InvalidInput(f"{what} must be {expected}, not {text or value!r:.80}")
    sign, whole, fraction, exponent = match.groups("")
    if scale == 1 and len(fraction) == 3 and not exponent:
        raise InvalidInput(f"{what} is ambiguous as {text}; write a whole number without the point")
    digits = int(sign + re.sub("[^0-9]", "", whole) + fraction) * scale
    shift = int(exponent or 0) - len(fraction)
    number, rest = divmod(digits * 10 ** max(shift, 0), 10 ** max(-shift, 0))
    return None if rest else int(number)

"""Amounts of a token as people write them: in whole tokens, as coins are, and not in its smallest unit."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from blocktimer.devchain.sending import Reverted
from blocktimer.files.numbers import scaled
from blocktimer.insight.tokens import TokenInfo
from blocktimer.insight.wording import counted
from blocktimer.primitives.checks import MAX_AMOUNT
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.money import format_decimal
from blocktimer.primitives.text import printable

EXPECTED = "a number of tokens, such as 12 or 0.5"


def parse_amount(value: object, decimals: int, what: str = "the amount") -> int:
    """Tokens such as 12 or "0.5", in the smallest unit."""
    units = scaled(value, what, 10**decimals, EXPECTED)
    if units is None:
        raise InvalidInput(
            f"{what} is finer than the token's smallest unit; give at most "
            f"{counted(decimals, 'decimal place')}, not {value}"
        )
    if not 0 <= units <= MAX_AMOUNT:
        raise InvalidInput(f"{what} must be between 0 and {MAX_AMOUNT // 10**decimals:,} tokens, not {value}")
    return units


def format_amount(units: int, token: TokenInfo) -> str:
    return f"{format_decimal(units, token.decimals)} {printable(token.symbol)}"


@contextmanager
def telling_units(decimals: int) -> Iterator[None]:
    """The chain knows only the smallest unit, and its refusals count in that."""
    try:
        yield
    except Reverted as failure:
        if not decimals:
            raise
        error = f"{failure}\nAny amount of the token here is in its smallest unit, {10**decimals:,} to one."
        raise Reverted(replace(failure.receipt, error=error)) from None

"""Coins and their smallest unit."""

_COIN_DECIMALS = 9
COIN: int = 10**_COIN_DECIMALS


def format_coins(units: int) -> str:
    """An exact amount without trailing zeros: 11_050_000_000 is "11.05"."""
    return format_decimal(units, _COIN_DECIMALS)


def format_decimal(units: int, decimals: int) -> str:
    whole, fraction = divmod(abs(units), 10**decimals)
    sign = "-" if units < 0 else ""
    return f"{sign}{whole:,}.{fraction:0{decimals}d}".rstrip("0").rstrip(".")

"""Coins and their smallest unit."""

COIN = 10**9


def format_coins(units: int) -> str:
    """An exact amount without trailing zeros: 11_050_000_000 is "11.05"."""
    whole, fraction = divmod(abs(units), COIN)
    sign = "-" if units < 0 else ""
    return f"{sign}{whole:,}.{fraction:09d}".rstrip("0").rstrip(".")

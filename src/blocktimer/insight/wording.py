"""Numbers and sections, written the same way in every answer."""

from collections.abc import Iterable

from blocktimer.primitives.money import COIN, format_coins
from blocktimer.primitives.text import printable


def coins(units: int) -> str:
    return "1 coin" if units == COIN else f"{format_coins(units)} coins"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def blocks(first: int, last: int) -> str:
    return f"block {first:,}" if first == last else f"blocks {first:,} to {last:,}"


def section(title: str, items: Iterable[object]) -> list[str]:
    """Nothing if there are no items."""
    body = [f"  {line}" for item in items for line in str(item).split("\n")]
    return [f"{title}:", *body] if body else []


def page(*lines: str) -> str:
    """Handler names, errors and source lines come from actors, so a terminal must not act on them."""
    return printable("\n".join(lines), keep_newlines=True)

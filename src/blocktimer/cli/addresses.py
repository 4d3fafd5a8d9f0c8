"""Output shows an address by its first digits, so the commands that read a chain take those back."""

from typing import Any

from blocktimer.cli.scenario.names import read_address
from blocktimer.primitives.address import ADDRESS_BYTES, Address, hex_digits, to_hex
from blocktimer.primitives.errors import InvalidInput

_SHOWN = 5


def find_address(chain: Any, text: str, what: str) -> Address:
    """Any whole address, or the first digits of one actor's. `chain` may be a node's client."""
    digits = hex_digits(text)
    is_system = text.strip()[:2].lower() == "0x" and len(digits or "") <= 2
    if digits and (is_system or len(digits) >= 2 * ADDRESS_BYTES):
        return read_address(text, what)
    actors: list[Address] = chain.actors()
    found = [actor for actor in actors if digits and actor.hex().startswith(digits)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InvalidInput(f"0x{digits} starts the addresses of {_listed(found)}; give more digits")
    raise InvalidInput(
        f"{what} must be 40 hexadecimal digits, or the start of an actor's address, not {text[:80]!r}; "
        + (f"this chain has {_listed(actors)}" if actors else "this chain has no actors")
    )


def _listed(actors: list[Address]) -> str:
    more = len(actors) - _SHOWN
    return ", ".join(map(to_hex, actors[:_SHOWN])) + (f" and {more:,} more" if more > 0 else "")

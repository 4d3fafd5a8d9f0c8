"""Output shows an address or an id by its first digits, so the commands that read a chain take those back."""

from typing import Any

from blocktimer.cli.scenario.names import read_address
from blocktimer.primitives.address import ADDRESS_BYTES, TIMER_ID_BYTES, Address, TimerId, hex_digits, to_hex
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


def find_timer_id(chain: Any, text: str) -> TimerId:
    """Any whole id, or the first digits of one live timer's."""
    if not (digits := hex_digits(text)) or len(digits) > 2 * TIMER_ID_BYTES:
        raise InvalidInput(f"give a timer's id or its first hexadecimal digits, not {text[:80]!r}")
    if len(digits) == 2 * TIMER_ID_BYTES:
        return bytes.fromhex(digits)
    found: list[TimerId] = [timer.id for timer in chain.timers() if timer.id.hex().startswith(digits)]
    if len(found) > 1:
        raise InvalidInput(f"0x{digits} starts the ids of {_listed(found)}; give more digits")
    if not found:
        raise InvalidInput(f"no live timer's id starts with 0x{digits}; `timers` lists those that are live")
    return found[0]


def _listed(actors: list[Address]) -> str:
    more = len(actors) - _SHOWN
    return ", ".join(map(to_hex, actors[:_SHOWN])) + (f" and {more:,} more" if more > 0 else "")

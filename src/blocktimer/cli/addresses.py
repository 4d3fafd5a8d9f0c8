"""Output shows an address or an id by its first digits, so the commands that read a chain take those back."""

from collections.abc import Callable
from typing import Any

from blocktimer.cli.scenario.names import read_address
from blocktimer.insight.tokens import TokenInfo
from blocktimer.primitives.address import (
    ADDRESS_BYTES,
    TIMER_ID_BYTES,
    TOKEN_ID_BYTES,
    Address,
    TimerId,
    hex_digits,
    to_hex,
)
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
    return _find_id(text, chain.timers, "timer", "live")


def find_job_id(chain: Any, text: str) -> bytes:
    """Any whole id, or the first digits of one open job's."""
    return _find_id(text, chain.jobs, "job", "open")


def find_token(chain: Any, text: str) -> TokenInfo:
    """By its id, the id's first digits, or its symbol. What starts with 0x is never taken for a symbol, as
    anyone could then pose as another's token."""
    digits, is_id = hex_digits(text) or "", text.strip()[:2].lower() == "0x"
    tokens = [chain.token(digits)] if len(digits) == 2 * TOKEN_ID_BYTES else chain.tokens()
    found: list[TokenInfo] = [
        token
        for token in filter(None, tokens)
        if (digits and token.id.hex().startswith(digits)) or (not is_id and token.symbol == text)
    ]
    if len(found) > 1:
        raise InvalidInput(f"{text!r} fits the tokens {_listed([one.id for one in found])}; give an id")
    if not found:
        raise InvalidInput(f"no token has the id or the symbol {text[:80]!r}; `tokens` lists them")
    return found[0]


def _find_id(text: str, records: Callable[[], list[Any]], noun: str, state: str) -> bytes:
    if not (digits := hex_digits(text)) or len(digits) > 2 * TIMER_ID_BYTES:
        raise InvalidInput(f"give a {noun}'s id or its first hexadecimal digits, not {text[:80]!r}")
    if len(digits) == 2 * TIMER_ID_BYTES:
        return bytes.fromhex(digits)
    found: list[bytes] = [one.id for one in records() if one.id.hex().startswith(digits)]
    if len(found) > 1:
        raise InvalidInput(f"0x{digits} starts the ids of {_listed(found)}; give more digits")
    if not found:
        raise InvalidInput(
            f"no {state} {noun}'s id starts with 0x{digits}; `{noun}s` lists those that are {state}"
        )
    return found[0]


def _listed(actors: list[Address]) -> str:
    more = len(actors) - _SHOWN
    return ", ".join(map(to_hex, actors[:_SHOWN])) + (f" and {more:,} more" if more > 0 else "")

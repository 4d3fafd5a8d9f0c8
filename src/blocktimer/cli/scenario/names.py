"""The names that a scenario gives to accounts, actors, timers and tokens."""

import re
from collections.abc import Container

from blocktimer.devchain.accounts import DEFAULT_SENDER, GOVERNOR
from blocktimer.fees.tokens import TokenId
from blocktimer.primitives.address import (
    ADDRESS_BYTES,
    CRON_ADDRESS,
    TIMER_ID_BYTES,
    TOKEN_ID_BYTES,
    Address,
    TimerId,
    hex_digits,
    parse_address,
    short,
)
from blocktimer.primitives.errors import InvalidInput, suggest

_NAME = re.compile(r"[^${}]{1,64}")
_SHORT = re.compile(r"\b0x[0-9a-f]+\b")
_NAME_A_TOKEN = 'add a token_create step, or tokens.NAME = "SYMBOL" to the actor that makes it'
BUILT_IN = {"default": DEFAULT_SENDER, "governor": GOVERNOR, "cron": CRON_ADDRESS}


def check_name(name: str, *taken: Container[str]) -> None:
    if not _NAME.fullmatch(name) or _looks_like_an_address(name):
        raise InvalidInput(
            f"{name[:80]!r} cannot be a name; use 1 to 64 characters that do not look like an address, "
            "without $, { or }"
        )
    if any(name in names for names in taken):
        raise InvalidInput(f"the name {name!r} is {'built in' if name in BUILT_IN else 'taken'}; use another")


def _looks_like_an_address(text: str) -> bool:
    return text.strip()[:2].lower() == "0x" or len(hex_digits(text) or "") >= ADDRESS_BYTES


def read_address(text: str, what: str = "an address") -> Address:
    """As `parse_address`, and a system address may be as short as 0x08."""
    digits = hex_digits(text)
    if digits and len(digits) <= 2 and text.strip()[:2].lower() == "0x":
        return int(digits, 16).to_bytes(ADDRESS_BYTES)
    return parse_address(text, what)


class Names:
    def __init__(self) -> None:
        self.accounts: dict[str, Address] = {}
        self.actors: dict[str, Address] = {}
        self.timers: dict[str, TimerId] = {}
        self.expected: set[str] = set()
        """The actors that the scenario deploys at some point."""
        self.tokens: dict[str, TokenId] = {}
        self.expected_tokens: dict[str, tuple[str, str]] = {}
        """Those that actors make at some point: the actor's name, and the symbol."""

    def address(self, text: str) -> Address:
        for known in (self.actors, self.accounts, BUILT_IN):
            if text in known:
                return known[text]
        if text in self.expected:
            raise InvalidInput(f"actor {text!r} is not deployed yet; list it earlier, or use it later")
        if _looks_like_an_address(text):
            return read_address(text)
        hint = suggest(text, {*self.accounts, *self.actors, *self.expected, *BUILT_IN})
        raise InvalidInput(f"no account or actor is named {text[:80]!r}; {hint}")

    def maybe_address(self, text: str | None) -> Address | None:
        return None if text is None else self.address(text)

    def timer(self, text: str) -> TimerId:
        if text in self.timers:
            return self.timers[text]
        if len(digits := hex_digits(text) or "") == 2 * TIMER_ID_BYTES:
            return bytes.fromhex(digits)
        hint = suggest(text, {*self.timers, *self.actors})
        raise InvalidInput(f"no earlier step names a timer or an actor {text[:80]!r}; {hint}")

    def token(self, text: str) -> TokenId:
        if text in self.tokens:
            return self.tokens[text]
        if text in self.expected_tokens:
            actor, symbol = self.expected_tokens[text]
            raise InvalidInput(
                f"{actor} has by now made no token with the symbol {symbol!r:.80}, or several; "
                f"correct its tokens.{text}, or use the token later"
            )
        if len(digits := hex_digits(text) or "") == 2 * TOKEN_ID_BYTES:
            return bytes.fromhex(digits)
        hint = suggest(text, known) if (known := {*self.tokens, *self.expected_tokens}) else _NAME_A_TOKEN
        raise InvalidInput(f"no earlier step or actor names a token {text[:80]!r}; {hint}")

    def address_or_token(self, text: str) -> bytes:
        return self.token(text) if text in self.tokens or text in self.expected_tokens else self.address(text)

    def label(self, raw: bytes) -> str:
        """The name of an address, a timer or a token, or else its first digits."""
        for known in (self.actors, self.accounts, self.timers, self.tokens, BUILT_IN):
            for name, value in known.items():
                if value == raw:
                    return name
        return short(raw)

    def put_into(self, message: str) -> str:
        """A message of the engine's, with names in place of first digits."""
        known = self.timers | self.tokens | self.accounts | self.actors
        names = {short(raw): name for name, raw in known.items()}
        return _SHORT.sub(lambda match: names.get(match[0], match[0]), message)

    def copy(self) -> "Names":
        twin = Names()
        vars(twin).update({field: value.copy() for field, value in vars(self).items()})
        return twin

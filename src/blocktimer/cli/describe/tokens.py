"""Tokens' events in words."""

from collections.abc import Iterable, Mapping
from typing import Any

from blocktimer.cli.amounts import format_amount
from blocktimer.cli.describe import Label
from blocktimer.insight.tokens import TokenInfo
from blocktimer.primitives import events as kinds
from blocktimer.primitives.text import printable

Tokens = Mapping[bytes, TokenInfo | None]


def tokens_in(events: Iterable[kinds.Event], chain: Any) -> Tokens:
    """An event has neither symbol nor decimals. `chain` may be a node's client."""
    ids = {event.token_id for event in events if isinstance(event, kinds.TokenEvent)}
    return {token_id: chain.token(token_id) for token_id in ids}


def amount_in_words(units: int, token_id: bytes, label: Label, token: TokenInfo | None) -> str:
    """Anyone can take a symbol, so it stands alone only where a scenario has named the token so."""
    if token is None:
        return f"{units:,} of the smallest unit of token {label(token_id)}"
    is_named_so = label(token_id).casefold() == token.symbol.casefold()
    return format_amount(units, token) + ("" if is_named_so else f" ({label(token_id)})")


def of_token(event: kinds.TokenEvent, label: Label, tokens: Tokens) -> str:
    amount = amount_in_words(getattr(event, "amount", 0), event.token_id, label, tokens[event.token_id])
    match event:
        case kinds.TokenCreated():
            return printable(f"created token {label(event.token_id)}: {event.token_name}, {event.symbol}")
        case kinds.TokenMint():
            return f"minted {amount} for {label(event.recipient)}"
        case kinds.TokenBurn():
            return f"burned {amount}"
        case kinds.TokenTransfer():
            whose = "" if event.owner == event.actor else f" from {label(event.owner)}"
            return f"sent {amount}{whose} to {label(event.recipient)}"
        case kinds.TokenApproval():
            return f"let {label(event.spender)} spend {amount}"
    return event.name

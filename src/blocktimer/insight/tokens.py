"""Tokens as users see them."""

from collections.abc import Iterator

import msgspec

from blocktimer.fees import tokens
from blocktimer.fees.tokens import Token, TokenId
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.token_calls import no_such_token
from blocktimer.primitives.address import Address


class TokenInfo(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    id: TokenId
    creator: Address
    name: str
    symbol: str
    decimals: int
    """For showing amounts, which are always whole numbers of the smallest unit."""
    total_supply: int
    max_supply: int | None
    metadata_uri: str | None


def describe(ledger: Ledger, token: Token) -> TokenInfo:
    return TokenInfo(total_supply=tokens.supply(ledger.state, token.id) or 0, **msgspec.structs.asdict(token))


def find(ledger: Ledger, token_id: TokenId) -> TokenInfo | None:
    token = tokens.find(ledger.state, token_id)
    return None if token is None else describe(ledger, token)


def require(ledger: Ledger, token_id: TokenId) -> TokenInfo:
    """A balance of 0 for a mistyped id would pass for a true one."""
    if (token := find(ledger, token_id)) is None:
        raise no_such_token(token_id)
    return token


def listed(ledger: Ledger, *, start: TokenId = b"") -> Iterator[TokenInfo]:
    return (describe(ledger, token) for token in tokens.all_tokens(ledger.state, start=start))


def balance_of(ledger: Ledger, token_id: TokenId, owner: Address) -> int:
    return tokens.balance(ledger.state, require(ledger, token_id).id, owner)


def allowance(ledger: Ledger, token_id: TokenId, owner: Address, spender: Address) -> int:
    return tokens.allowance(ledger.state, require(ledger, token_id).id, owner, spender)

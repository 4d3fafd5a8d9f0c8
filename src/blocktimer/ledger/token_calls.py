"""The nine `token_*` calls. An account's transaction makes the same ones as an actor, at the same prices."""

from blocktimer.fees import tokens
from blocktimer.fees.tokens import Token, TokenId
from blocktimer.ledger.charging import Charging
from blocktimer.primitives.address import Address, parse_address, parse_token_id, short
from blocktimer.primitives.checks import MAX_AMOUNT, name_text, whole_number
from blocktimer.primitives.codec import u64
from blocktimer.primitives.errors import (
    InsufficientFunds,
    InvalidInput,
    NotFound,
    QuotaExceeded,
    Unauthorized,
    Unsupported,
)
from blocktimer.primitives.events import TokenApproval, TokenBurn, TokenCreated, TokenMint, TokenTransfer
from blocktimer.primitives.hashing import keccak256
from blocktimer.vm.protocol import Value

MAX_SUPPLY = 10**30
MAX_DECIMALS = 18
_NAME_BYTES, _SYMBOL_BYTES, _URI_BYTES = 64, 16, 256
_TOKEN_CELLS, _CELLS_PER_LETTER, _AMOUNT_CELLS = 5_000, 10, 32


class TokenCalls(Charging):
    __slots__ = ()

    def token_create(
        self,
        name: Value,
        symbol: Value,
        decimals: Value,
        initial_supply: Value,
        max_supply: Value = None,
        transfer_hook: Value = None,
        metadata_uri: Value = None,
    ) -> bytes:
        block, creator = self._block, self._actor
        title, sign = _text(name, "a token's name", _NAME_BYTES), _text(symbol, "its symbol", _SYMBOL_BYTES)
        uri = None if metadata_uri is None else _text(metadata_uri, "its metadata_uri", _URI_BYTES)
        letters = len(f"{title}{sign}{uri or ''}".encode())
        self._pay("token_create", cells=_TOKEN_CELLS + _CELLS_PER_LETTER * letters)
        if transfer_hook is not None:
            raise Unsupported("a token's transfer_hook is unsupported; pass None")
        places = whole_number(decimals, "decimals", most=MAX_DECIMALS)
        cap = None if max_supply is None else whole_number(max_supply, "max_supply", most=MAX_SUPPLY)
        supply = whole_number(initial_supply, "initial_supply", most=MAX_SUPPLY if cap is None else cap)
        token_id = keccak256(creator + sign.encode() + u64(block.take_numbers(b"token")))
        tokens.add(block.state, Token(token_id, creator, title, sign, places, cap, uri))
        block.events.append(TokenCreated(block.height, token_id, creator, title, sign, places, cap))
        if supply:
            self._mint(token_id, creator, supply)
        return token_id

    def token_mint(self, token_id: Value, to: Value, amount: Value) -> None:
        self._pay("token_mint", cells=2 * _AMOUNT_CELLS)
        state, recipient, units = self._block.state, parse_address(to, "the recipient"), _amount(amount)
        if (token := tokens.find(state, wanted := parse_token_id(token_id))) is None:
            raise no_such_token(wanted)
        if token.creator != self._actor:
            raise Unauthorized(f"only its creator, {short(token.creator)}, can mint token {short(token.id)}")
        cap = MAX_SUPPLY if token.max_supply is None else token.max_supply
        if units > (room := cap - (tokens.supply(state, token.id) or 0)):
            raise QuotaExceeded(
                f"token {short(token.id)} would pass its most, {cap:,}; mint at most {room:,}"
            )
        self._mint(token.id, recipient, units)

    def token_burn(self, token_id: Value, amount: Value) -> None:
        self._pay("token_burn", cells=2 * _AMOUNT_CELLS)
        block, token, units = self._block, self._existing(token_id), _amount(amount)
        self._require_balance(token, self._actor, units)
        tokens.issue(block.state, token, self._actor, -units)
        block.events.append(TokenBurn(block.height, token, self._actor, units))

    def token_transfer(self, token_id: Value, to: Value, amount: Value) -> None:
        self._pay("token_transfer", cells=2 * _AMOUNT_CELLS)
        self._move(self._existing(token_id), self._actor, parse_address(to, "the recipient"), _amount(amount))

    def token_transfer_from(self, token_id: Value, owner: Value, to: Value, amount: Value) -> None:
        self._pay("token_transfer_from", cells=3 * _AMOUNT_CELLS)
        state, token, units = self._block.state, self._existing(token_id), _amount(amount)
        holder, recipient = parse_address(owner, "the owner"), parse_address(to, "the recipient")
        if (allowed := tokens.allowance(state, token, holder, self._actor)) < units:
            raise Unauthorized(
                f"{short(self._actor)} may spend {allowed:,} of token {short(token)} for {short(holder)}, "
                f"not {units:,}; have the owner call token_approve"
            )
        self._move(token, holder, recipient, units)
        tokens.set_allowance(state, token, holder, self._actor, allowed - units)

    def token_approve(self, token_id: Value, spender: Value, amount: Value) -> None:
        self._pay("token_approve", cells=_AMOUNT_CELLS)
        block, token, units = self._block, self._existing(token_id), _amount(amount)
        delegate = parse_address(spender, "the spender")
        tokens.set_allowance(block.state, token, self._actor, delegate, units)
        block.events.append(TokenApproval(block.height, token, self._actor, delegate, units))

    def token_total_supply(self, token_id: Value) -> int | None:
        self._pay("token_total_supply")
        return tokens.supply(self._block.state, parse_token_id(token_id))

    def token_balance_of(self, token_id: Value, owner: Value) -> int | None:
        self._pay("token_balance_of")
        state, token, holder = self._block.state, parse_token_id(token_id), parse_address(owner, "the owner")
        return None if tokens.supply(state, token) is None else tokens.balance(state, token, holder)

    def token_allowance(self, token_id: Value, owner: Value, spender: Value) -> int | None:
        self._pay("token_allowance")
        state, token = self._block.state, parse_token_id(token_id)
        parties = parse_address(owner, "the owner"), parse_address(spender, "the spender")
        return None if tokens.supply(state, token) is None else tokens.allowance(state, token, *parties)

    def _existing(self, token_id: Value) -> TokenId:
        if tokens.supply(self._block.state, token := parse_token_id(token_id)) is None:
            raise no_such_token(token)
        return token

    def _require_balance(self, token: TokenId, holder: Address, units: int) -> None:
        if (held := tokens.balance(self._block.state, token, holder)) < units:
            raise InsufficientFunds(
                f"{short(holder)} has {held:,} of token {short(token)}, not {units:,}; "
                "send it more of that token, or spend less"
            )

    def _move(self, token: TokenId, holder: Address, recipient: Address, units: int) -> None:
        self._require_balance(token, holder, units)
        tokens.move(self._block.state, token, holder, recipient, units)
        self._block.events.append(
            TokenTransfer(self._block.height, token, self._actor, holder, recipient, units)
        )

    def _mint(self, token: TokenId, recipient: Address, units: int) -> None:
        tokens.issue(self._block.state, token, recipient, units)
        self._block.events.append(TokenMint(self._block.height, token, self._actor, recipient, units))


def no_such_token(token_id: TokenId) -> NotFound:
    return NotFound(f"there is no token {short(token_id)}; use the id that token_create gave")


def _amount(value: Value) -> int:
    return whole_number(value, "the amount", most=MAX_AMOUNT)


def _text(value: Value, what: str, most: int) -> str:
    """The SDK passes bytes. Nothing has been paid yet, so a long value is refused unread."""
    if isinstance(value, bytes | str) and len(value) > most:
        raise InvalidInput(f"{what} must have 1 to {most:,} bytes; shorten it")
    try:
        return name_text(value.decode() if type(value) is bytes else value, what, most=most)
    except UnicodeDecodeError:
        raise InvalidInput(f"{what} is not UTF-8; pass text") from None

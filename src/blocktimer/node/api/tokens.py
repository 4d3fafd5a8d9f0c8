"""Routes for tokens."""

from fastapi import APIRouter, Response

from blocktimer.fees.tokens import holdings
from blocktimer.insight import tokens
from blocktimer.insight.tokens import TokenInfo
from blocktimer.node.api.common import Limit, Node, PageCursor, cursor_bytes, reply, reply_page
from blocktimer.node.api.schema import described
from blocktimer.node.records import Holding, Page, TokenAmount
from blocktimer.primitives.address import parse_address, parse_token_id

router = APIRouter(tags=["tokens"])


@router.get("/tokens", **described(Page[TokenInfo]))
def listed(node: Node, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """Every token, by id."""
    with node.long_view() as ledger:
        found = tokens.listed(ledger, start=cursor_bytes(cursor) + b"\0")
        return reply_page(node.core, ((one.id, one) for one in found), limit)


@router.get("/token/{id}", **described(TokenInfo))
def token(node: Node, id: str) -> Response:
    """A token, with its supply."""
    with node.view() as ledger:
        return reply(tokens.require(ledger, parse_token_id(id)))


@router.get("/token/{id}/balance/{owner}", **described(TokenAmount))
def token_balance(node: Node, id: str, owner: str) -> Response:
    """How much of a token an account or an actor has."""
    holder = parse_address(owner, "the owner")
    with node.view() as ledger:
        return reply(TokenAmount(tokens.balance_of(ledger, parse_token_id(id), holder)))


@router.get("/token/{id}/allowance/{owner}/{spender}", **described(TokenAmount))
def token_allowance(node: Node, id: str, owner: str, spender: str) -> Response:
    """How much of an owner's tokens a spender may still move."""
    parties = parse_address(owner, "the owner"), parse_address(spender, "the spender")
    with node.view() as ledger:
        return reply(TokenAmount(tokens.allowance(ledger, parse_token_id(id), *parties)))


@router.get("/account/{address}/tokens", **described(Page[Holding]))
def held(node: Node, address: str, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """Each token that an account or an actor has any of, by id."""
    owner = parse_address(address)
    with node.long_view() as ledger:
        found = holdings(ledger.state, owner, start=cursor_bytes(cursor) + b"\0")
        steps = ((token_id, Holding(tokens.require(ledger, token_id), amount)) for token_id, amount in found)
        return reply_page(node.core, steps, limit)

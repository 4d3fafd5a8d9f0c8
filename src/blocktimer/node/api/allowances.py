"""Routes for what sponsors allow."""

from collections.abc import Iterator

from fastapi import APIRouter, Response

from blocktimer.insight import allowances
from blocktimer.insight.allowances import AllowanceInfo
from blocktimer.ledger.machine import Ledger
from blocktimer.node.api.common import Limit, Node, PageCursor, cursor_bytes, reply, reply_page
from blocktimer.node.api.schema import described
from blocktimer.node.records import AnchoredAllowanceProof, Page
from blocktimer.primitives.address import ADDRESS_BYTES, Address, parse_address, short
from blocktimer.primitives.errors import NotFound
from blocktimer.state import keys, prefix_end

router = APIRouter(tags=["sponsors"])

# A place in the list is one of these, then two addresses in the order of that index.
_GIVEN, _RECEIVED = b"\0", b"\1"


@router.get("/allowances", **described(Page[AllowanceInfo]))
def listed(node: Node, account: str | None = None, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """The allowances that an account has given and then those that it has been given, or all."""
    who = b"" if account is None else parse_address(account, "account")
    passed = cursor_bytes(cursor, most=1 + 2 * ADDRESS_BYTES)
    with node.long_view() as ledger:
        return reply_page(node.core, _after(ledger, who, passed), limit)


def _after(ledger: Ledger, account: Address, passed: bytes) -> Iterator[tuple[bytes, AllowanceInfo | None]]:
    indexes = {_GIVEN: keys.ALLOWANCE} | ({_RECEIVED: keys.ALLOWANCE_BY_OWNER} if account else {})
    for side, index in indexes.items():
        start, end = max(side + account, passed + b"\0"), prefix_end(index + account)
        if not start.startswith(side + account):
            continue
        for key, _ in ledger.state.scan(index + start[1:], end):
            pair = key.removeprefix(index)
            both = pair[:ADDRESS_BYTES], pair[ADDRESS_BYTES:]
            yield side + pair, allowances.find(ledger, *(both if side == _GIVEN else both[::-1]))


@router.get("/allowance/{sponsor}/{owner}", **described(AllowanceInfo))
def allowance(node: Node, sponsor: str, owner: str) -> Response:
    """What a sponsor lets an owner's timers spend, and what is left of it."""
    giver, spender = _parties(sponsor, owner)
    with node.view() as ledger:
        if (found := allowances.find(ledger, giver, spender)) is None:
            raise NotFound(f"{short(giver)} has given {short(spender)} no allowance; /allowances lists them")
        return reply(found)


@router.get("/allowance/{sponsor}/{owner}/proof", **described(AnchoredAllowanceProof))
def allowance_proof(node: Node, sponsor: str, owner: str, app_hash: str | None = None) -> Response:
    """A proof of an allowance, or that there is none: now, or at a recent block's `app_hash`."""
    parties = _parties(sponsor, owner)
    with node.view_at(app_hash) as ledger:
        found = allowances.prove(ledger, *parties)
        return reply(AnchoredAllowanceProof(*parties, found.height, found.proof, ledger.head.header))


def _parties(sponsor: str, owner: str) -> tuple[Address, Address]:
    return parse_address(sponsor, "the sponsor"), parse_address(owner, "the owner")

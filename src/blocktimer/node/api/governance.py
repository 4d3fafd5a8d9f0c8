"""Routes for who validates the chain, and for the changes that wait."""

from fastapi import APIRouter, Response

from blocktimer.insight import pending
from blocktimer.insight.pending import PendingChange
from blocktimer.ledger import validators
from blocktimer.node.api.common import Limit, Node, PageCursor, cursor_bytes, reply_page
from blocktimer.node.api.schema import described
from blocktimer.node.records import ListedValidator, Page
from blocktimer.primitives.codec import u64

router = APIRouter(tags=["governance"])


@router.get("/validators", **described(Page[ListedValidator]))
def listed_validators(node: Node, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """The set by address, with every change so far. Keys and addresses are as CometBFT writes them."""
    with node.long_view() as ledger:
        found = validators.all_validators(ledger.state, after=cursor_bytes(cursor))
        return reply_page(node.core, ((one.address, ListedValidator.of(one)) for one in found), limit)


@router.get("/pending-changes", **described(Page[PendingChange]))
def pending_changes(node: Node, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """Governance's changes that wait for their height, soonest first, with what this node lacks for each."""
    passed = cursor_bytes(cursor)
    with node.long_view() as ledger:
        placed = ((u64(one.height) + u64(one.id), one) for one in pending.listed(ledger))
        return reply_page(node.core, ((place, one) for place, one in placed if place > passed), limit)

"""The routes of a dev node. Any other node does not have them."""

from fastapi import APIRouter, Response

from blocktimer.ledger.blocks import Receipt
from blocktimer.node.api.common import RawBody, read_body, reply
from blocktimer.node.api.schema import described
from blocktimer.node.dev import DevControls, dev_accounts
from blocktimer.node.records import DevAccount, Grant, Height, Mark, Mining, Moment, Page, Span


def dev_routes(controls: DevControls) -> APIRouter:
    router = APIRouter(tags=["dev"])

    @router.post("/faucet", **described(Receipt, takes=Grant))
    def faucet(body: RawBody) -> Response:
        """Mint units, in a block of their own."""
        grant = read_body(Grant, body)
        return reply(controls.faucet(grant.to, grant.amount))

    @router.post("/dev/mine", **described(Height, takes=Mining))
    def mine(body: RawBody) -> Response:
        """Make so many blocks at once."""
        return reply(Height(controls.mine(read_body(Mining, body).blocks)))

    @router.post("/dev/advance", **described(Height, takes=Span))
    def advance(body: RawBody) -> Response:
        """Make as many blocks as a span of time takes."""
        return reply(Height(controls.advance(read_body(Span, body).span_ms)))

    @router.post("/dev/advance-to", **described(Height, takes=Moment))
    def advance_to(body: RawBody) -> Response:
        """Make blocks up to the first whose time has reached this one."""
        return reply(Height(controls.advance_to(read_body(Moment, body).time_ms)))

    @router.post("/dev/warp", **described(Height, takes=Span))
    def warp(body: RawBody) -> Response:
        """An outage: the next block comes that much later."""
        return reply(Height(controls.warp(read_body(Span, body).span_ms)))

    @router.post("/dev/snapshot", **described(Mark))
    def snapshot() -> Response:
        """Mark the last sealed block."""
        return reply(controls.snapshot())

    @router.post("/dev/revert", **described(Height, takes=Mark))
    def revert(body: RawBody) -> Response:
        """Go back to a mark, and empty the mempool."""
        return reply(Height(controls.revert(read_body(Mark, body).id)))

    @router.get("/dev/accounts", **described(Page[DevAccount]))
    def accounts() -> Response:
        """The well-known accounts, with their keys."""
        return reply(Page(dev_accounts(), None))

    return router

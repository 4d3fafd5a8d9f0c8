"""The route by which one node gives another a guest."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from blocktimer.ledger import config
from blocktimer.node.api.common import Node
from blocktimer.primitives.errors import NotFound
from blocktimer.rules.params import parse_guest

router = APIRouter(tags=["chain"])


@router.get("/guests/{hash}", response_class=Response)
def guest_file(node: Node, hash: str) -> Response:
    """The file of a guest that this chain has used, or will move to."""
    guest = parse_guest(hash)
    with node.view() as ledger:
        # The cache may hold other chains' guests, which are not this node's to give away.
        known = [ledger.params.guest, *config.coming_guests(ledger.state), *ledger.guests.in_folder()]
        if guest in known and ledger.guests.has(guest):
            return FileResponse(ledger.guests.file(guest), media_type="application/octet-stream")
    raise NotFound(f"this node has no guest {guest}; ask another")

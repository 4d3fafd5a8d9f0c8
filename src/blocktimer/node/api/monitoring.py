"""Routes for whoever watches the node. They answer whatever else it is busy with."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from blocktimer.node.api.common import Node, reply
from blocktimer.node.api.schema import described
from blocktimer.node.core import Core
from blocktimer.node.errors import Unavailable
from blocktimer.node.limits import charging_cpu
from blocktimer.node.records import Health
from blocktimer.primitives.errors import Incompatible

router = APIRouter(tags=["monitoring"])


@router.get("/health", **described(Health))
async def health(node: Node) -> Response:
    """200 while the node makes or follows current blocks, else 503 and the cause."""
    ledger, (status, cause) = node.core.ledger, node.core.health()
    return reply(Health(status, ledger.height if ledger else None, cause), 200 if status == "ok" else 503)


@router.get("/metrics", response_class=Response)
async def metrics(node: Node) -> Response:
    """Metrics in Prometheus's text format."""
    # Not on the routes' threads, all of which may be waiting for a CometBFT that hangs.
    return Response(await asyncio.to_thread(_render, node.core), media_type=CONTENT_TYPE_LATEST)


def _render(core: Core) -> bytes:
    with charging_cpu():
        core.metrics.read_health(core.health().status, core.vitals)
        # With no chain yet, or no next block that it can run, a node still has its health to tell.
        with suppress(Unavailable, Incompatible), core.view() as ledger:
            core.metrics.read_chain(ledger)
        return core.metrics.render()

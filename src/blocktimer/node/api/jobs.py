"""Routes for the jobs that wait for a runner."""

import msgspec
from fastapi import APIRouter, Response

from blocktimer.insight.decoding import decoded_arguments, with_long_numbers_in_hex
from blocktimer.insight.jobs import describe
from blocktimer.ledger import jobs
from blocktimer.node.api.common import Limit, Node, PageCursor, cursor_bytes, reply, reply_page
from blocktimer.node.api.schema import described
from blocktimer.node.records import OpenJob, Page
from blocktimer.primitives.address import parse_address, parse_job_id, short
from blocktimer.primitives.errors import NotFound

router = APIRouter(tags=["jobs"])


@router.get("/jobs", **described(Page[OpenJob]))
def listed(node: Node, actor: str | None = None, limit: Limit = 100, cursor: PageCursor = None) -> Response:
    """The open jobs of one actor or of all, oldest first."""
    who = None if actor is None else parse_address(actor, "actor")
    with node.long_view() as ledger:
        found = jobs.open_jobs(ledger.state, who, after=cursor_bytes(cursor))
        return reply_page(node.core, ((record.id, _served(record)) for record in found), limit)


@router.get("/job/{id}", **described(OpenJob))
def job(node: Node, id: str) -> Response:
    """An open job. `args` and `kwargs` show bytes as hexadecimal, and `request` has them exactly, in CBOR."""
    wanted = parse_job_id(id)
    with node.long_view() as ledger:
        if (record := jobs.find(ledger.state, wanted)) is None:
            raise NotFound(f"job {short(wanted)} is not open; /jobs lists those that are")
        return reply(_served(record))


def _served(record: jobs.JobRecord) -> OpenJob:
    fields = msgspec.structs.asdict(found := describe(record))
    shown = decoded_arguments(found.args, found.kwargs)
    return OpenJob(**with_long_numbers_in_hex(fields), request=record.request, arguments_decoded=shown)

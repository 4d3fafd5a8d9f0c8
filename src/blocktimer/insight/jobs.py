"""Open jobs as a runner sees them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from blocktimer.ledger import jobs
from blocktimer.ledger.jobs import JobId, JobRecord
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address


class Job(msgspec.Struct, frozen=True, kw_only=True):
    id: JobId
    actor: Address
    kind: str
    """What the actor awaited, such as "http" or "llm"."""
    args: list[Any]
    kwargs: dict[str, Any]
    handler: str
    """What the answer resumes."""
    requested_at: int
    expires_at: int
    """The block at whose end it times out."""


def describe(record: JobRecord) -> Job:
    arguments = jobs.read_request(record.request).payload
    copied = ("id", "actor", "kind", "handler", "requested_at", "expires_at")
    return Job(
        args=arguments.args, kwargs=arguments.kwargs, **{name: getattr(record, name) for name in copied}
    )


def find(ledger: Ledger, job_id: JobId) -> Job | None:
    record = jobs.find(ledger.state, job_id)
    return None if record is None else describe(record)


def listed(ledger: Ledger, actor: Address | None = None, *, after: JobId = b"") -> Iterator[Job]:
    """Oldest first."""
    return map(describe, jobs.open_jobs(ledger.state, actor, after=after))

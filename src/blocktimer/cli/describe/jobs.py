"""Jobs and their events in words."""

from blocktimer.cli.describe import Label
from blocktimer.insight.decoding import preview
from blocktimer.insight.jobs import Job
from blocktimer.primitives import cbor
from blocktimer.primitives import events as kinds
from blocktimer.primitives.money import format_coins
from blocktimer.primitives.text import printable


def arguments_of(job: Job) -> str:
    return " ".join(preview(cbor.encode(part), "cbor") for part in (job.args, job.kwargs) if part)


def of_job(event: kinds.JobEvent, label: Label) -> str:
    match event:
        case kinds.JobRequested():
            return f"waits until block {event.expires_at:,} for {printable(event.kind)}"
        case kinds.JobAnswered():
            return f"answered by {label(event.runner)}"
        case kinds.JobFailed():
            return f"FAILED, as {label(event.runner)} gave up: {printable(event.reason)}"
        case kinds.JobTimedOut():
            heard = "FAILED to hear of it" if event.code else "heard of it"
            return f"TIMED OUT; the actor {heard}, and paid {format_coins(event.fee)}"
    return event.name

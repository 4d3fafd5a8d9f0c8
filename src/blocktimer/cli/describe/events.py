"""Any event in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import assert_never

from blocktimer.cli.describe import Label
from blocktimer.cli.describe.jobs import of_job
from blocktimer.cli.describe.timers import of_timer
from blocktimer.cli.describe.tokens import Tokens, of_token
from blocktimer.insight.decoding import preview
from blocktimer.ledger.blocks import FireOutput
from blocktimer.ledger.validators import format_validator
from blocktimer.primitives import events as kinds
from blocktimer.primitives.address import short, to_hex
from blocktimer.primitives.events import Event
from blocktimer.primitives.money import format_coins

_NEWS = (
    kinds.TimerPlanned,
    kinds.TimerBooked,
    kinds.BookingFailed,
    kinds.TimerPaused,
    kinds.TimerResumed,
    kinds.TipHeld,
    kinds.TimerCharged,
)


def subject(event: Event, label: Label) -> str:
    """Whom an event is about."""
    if isinstance(event, kinds.ConfigUpdated | kinds.ConfigCancelled | kinds.ValidatorChanged):
        return "governance"
    if isinstance(event, kinds.ScheduleChanged | kinds.ScheduleExecuted):
        return "cron"
    return label(event.actor)


def describe(event: Event, label: Label, tokens: Tokens) -> str:
    match event:
        case kinds.TimerEvent():
            return f"timer {label(event.timer_id)} {of_timer(event, label)}"
        case kinds.ConfigUpdated():
            return f"{settings_in_words(event.changes)} from block {event.effective_height:,}"
        case kinds.ConfigCancelled():
            how = "skipped by the validators" if event.by is None else f"called off by {label(event.by)}"
            return f"{settings_in_words(event.changes)} for block {event.effective_height:,} was {how}"
        case kinds.ValidatorChanged():
            return f"validator {format_validator(event.address)} {_of_validator(event)}"
        case kinds.ScheduleChanged():
            return f"schedule {event.schedule} {event.change}"
        case kinds.ScheduleExecuted():
            return (
                f"schedule {event.schedule} {'ran' if event.ok else 'FAILED'}, {event.cycles_used:,} cycles"
            )
        case kinds.AllowanceGranted():
            period = f" for each {event.per_blocks:,} blocks" if event.per_blocks else ""
            end = f", until block {event.expires_at:,}" if event.expires_at else ""
            return f"sponsors {label(event.owner)} with {format_coins(event.limit)} coins{period}{end}"
        case kinds.AllowanceRevoked():
            return f"no longer sponsors {label(event.owner)}"
        case kinds.ActorDeployed():
            return f"deployed at {to_hex(event.actor)}"
        case kinds.ActorEvent():
            return f"emitted {event.label} {preview(event.data)}".rstrip()
        case kinds.MessageDelivered():
            return f"got a message from {label(event.sender)}, which paid {format_coins(event.fee)}"
        case kinds.MessageFailed():
            return f"FAILED on a message from {label(event.sender)}, which paid {format_coins(event.fee)}"
        case kinds.JobEvent():
            return f"job {label(event.job_id)} {of_job(event, label)}"
        case kinds.TokenEvent():
            return of_token(event, label, tokens)
    assert_never(event)


def returned_by(event: Event, outputs: Mapping[bytes, FireOutput]) -> str:
    """What follows the description of a fire that has an output."""
    found = outputs.get(event.deliver_id) if isinstance(event, kinds.TimerFired) else None
    return f" -> {preview(found.output, found.codec)}" if found else ""


def news_of(events: Sequence[Event]) -> Iterator[str]:
    """What a transaction's sender is told of what it did, with whole ids."""
    planned = {event.timer_id for event in events if isinstance(event, kinds.TimerPlanned)}
    for event in events:
        if isinstance(event, kinds.TimerScheduled) and event.timer_id not in planned:
            when = f"due at {event.due_height:,}" if event.due_height else "watching"
            yield f"Timer {to_hex(event.timer_id)} {when}"
        elif isinstance(event, _NEWS):
            yield f"Timer {to_hex(event.timer_id)} {of_timer(event, short).removeprefix('is ')}"
        elif isinstance(event, kinds.JobRequested):
            yield f"Job {to_hex(event.job_id)} {of_job(event, short)}"
        elif isinstance(event, kinds.ValidatorChanged):
            yield f"Validator {format_validator(event.address)} {_of_validator(event)}"
        elif isinstance(event, kinds.ConfigCancelled):
            yield f"{settings_in_words(event.changes)} for block {event.effective_height:,} is called off"
        elif isinstance(event, kinds.TokenCreated):
            yield f"Token {to_hex(event.token_id)}, {preview(event.symbol.encode())}"


def settings_in_words(changes: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name} = {str(value).lower() if isinstance(value, bool) else value}"
        for name, value in changes.items()
    )


def _of_validator(event: kinds.ValidatorChanged) -> str:
    if event.power:
        return f"has power {event.power:,}"
    return "lost its power, on evidence against it" if event.cause == "evidence" else "was removed"

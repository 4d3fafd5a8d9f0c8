"""Events and bytes in words."""

from collections.abc import Callable
from typing import assert_never

from blocktimer.primitives import events as kinds
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.events import Event
from blocktimer.primitives.money import format_coins

Label = Callable[[bytes], str]
"""Gives an address or a timer id its name, or its first digits."""

_SHOWN_CHARACTERS = 100


def preview(data: bytes) -> str:
    """As text if it is text, else as hexadecimal, and cut to fit in a line."""
    start = data[: 4 * _SHOWN_CHARACTERS + 4]
    text = start.decode(errors="replace")[: _SHOWN_CHARACTERS + 1]
    if "\ufffd" in text or not text.isprintable():
        text = to_hex(start)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}... ({len(data):,} bytes)"


def subject(event: Event, label: Label) -> str:
    """Whom an event is about."""
    if isinstance(event, kinds.ConfigUpdated):
        return "governance"
    if isinstance(event, kinds.ScheduleChanged | kinds.ScheduleExecuted):
        return "cron"
    return label(event.actor)


def describe(event: Event, label: Label) -> str:
    match event:
        case kinds.TimerEvent():
            return f"timer {label(event.timer_id)} {_of_timer(event, label)}"
        case kinds.ConfigUpdated():
            changes = ", ".join(f"{name} = {value}" for name, value in event.changes.items())
            return f"{changes} from block {event.effective_height:,}"
        case kinds.ScheduleChanged():
            return f"schedule {event.schedule} {event.change}"
        case kinds.ScheduleExecuted():
            return (
                f"schedule {event.schedule} {'ran' if event.ok else 'FAILED'}, {event.cycles_used:,} cycles"
            )
        case kinds.AllowanceGranted():
            period = f" for each {event.per_blocks:,} blocks" if event.per_blocks else ""
            return f"sponsors {label(event.owner)} with {format_coins(event.limit)} coins{period}"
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
    assert_never(event)


def _of_timer(event: kinds.TimerEvent, label: Label) -> str:
    match event:
        case kinds.TimerScheduled():
            when = f"is due at {event.due_height:,}" if event.due_height else "is watching"
            return f"{when}, for {event.handler}"
        case kinds.WatchHit():
            return f"saw {preview(event.key)} change in {label(event.key_actor)}"
        case kinds.TimerUpdated():
            return f"has a new {', '.join(event.changed)}"
        case kinds.TimerExtended():
            return f"now expires at {event.expires_at:,}"
        case kinds.TimerFired():
            return _of_fire(event, label)
        case kinds.TimerCancelled():
            return f"cancelled by {'governance' if event.by_governance else label(event.by)}"
        case kinds.TimerExpired():
            return f"expired, as it was good only until {event.expires_at:,}"
        case kinds.TimerCancelledInsufficientFunds():
            needs, has = format_coins(event.required), format_coins(event.available)
            return f"dropped for lack of funds: {label(event.fee_payer)} has {has} of {needs} coins"
        case kinds.TimerDeadLettered():
            if event.cause == "retries":
                return f"dead-lettered after {event.retry_count:,} retries"
            return f"dead-lettered after waiting {event.skip_count:,} blocks"
        case kinds.BidAgentFailed():
            return f"got no bid, as agent {label(event.agent)} FAILED"
    return event.name


def _of_fire(fire: kinds.TimerFired, label: Label) -> str:
    late = fire.height - fire.due_height
    delay = f" {late:,} block{'s' * (late > 1)} late" if late > 0 else ""
    payer = "" if fire.fee_payer == fire.actor else f"{label(fire.fee_payer)} "
    tip = f" (tip {format_coins(fire.tip)})" if fire.tip else ""
    verb = "fired" if fire.ok else "FAILED in"
    return f"{verb} {fire.handler}{delay}, {payer}paid {format_coins(fire.fee)}{tip}"

"""`timers`, `schedules` and `events`: what a chain holds, from its folder or from a node."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from blocktimer.cli.addresses import find_address
from blocktimer.cli.describe import describe, subject
from blocktimer.cli.options import DataOption, JsonOption, NodeOption, open_reader
from blocktimer.cli.output import say, show, table, terminal_width, wrapped
from blocktimer.cron.schedules import Schedule, read_call
from blocktimer.insight.timers import TimerInfo
from blocktimer.primitives.address import TIMER_ID_BYTES, hex_digits, short
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.events import Event, TimerEvent

ActorOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Only those of this actor.")]
_PROSE_COLUMNS = ("what", "calls")


def register(app: typer.Typer) -> None:
    for command in (timers, schedules, events):
        app.command()(command)


def timers(
    data: DataOption = None, node: NodeOption = None, actor: ActorOption = None, as_json: JsonOption = False
) -> None:
    """List the live timers, soonest first."""
    with open_reader(data, node) as chain:
        found: list[TimerInfo] = chain.timers(_address(chain, actor, "--actor"))
    header = ("id", "due", "actor", "handler", "payer", "gas limit", "expires", "waited")
    rows = [
        (
            short(timer.id),
            timer.height if timer.is_scheduled else timer.status,
            f"0x{timer.actor.hex()}",
            timer.handler,
            "itself" if timer.fee_payer == timer.actor else short(timer.fee_payer),
            timer.gas_limit,
            timer.expires_at,
            timer.skip_count,
        )
        for timer in ([] if as_json else found)
    ]
    _print(found, header, rows, "No live timers.", as_json)


def schedules(data: DataOption = None, node: NodeOption = None, as_json: JsonOption = False) -> None:
    """List the cron schedules."""
    with open_reader(data, node) as chain:
        found: list[Schedule] = chain.schedules()
    rows = [
        (
            schedule.name,
            schedule.period,
            schedule.stage,
            schedule.next_height,
            ", ".join(f"{short(contract)}.{read_call(msg)[0]}" for contract, msg in schedule.msgs),
        )
        for schedule in found
    ]
    _print(found, ("name", "period", "stage", "next", "calls"), rows, "No schedules.", as_json)


def events(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="Such as TimerFired, or a label that an actor emits."),
    ] = None,
    data: DataOption = None,
    node: NodeOption = None,
    actor: ActorOption = None,
    owner: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Only timers with this owner.")] = None,
    timer: Annotated[
        str | None, typer.Option(metavar="ID", help="A timer's id, or its first digits.")
    ] = None,
    first: Annotated[int | None, typer.Option("--from", metavar="HEIGHT", help="The first block.")] = None,
    last: Annotated[int | None, typer.Option("--to", metavar="HEIGHT", help="The last block.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List what has happened, oldest first."""
    digits = None if timer is None else hex_digits(timer)
    if timer is not None and not (digits and len(digits) <= 2 * TIMER_ID_BYTES):
        raise InvalidInput(
            f"--timer must be a timer's id or its first hexadecimal digits, not {timer[:80]!r}"
        )
    if first is not None and last is not None and first > last:
        raise InvalidInput(f"--from {first} is after --to {last}; swap them")
    with open_reader(data, node) as chain:
        filters = {
            "actor": _address(chain, actor, "--actor"),
            "owner": _address(chain, owner, "--owner"),
            "timer_id": digits if digits and len(digits) == 2 * TIMER_ID_BYTES else None,
            "from_height": first,
            "to_height": last,
        }
        found: list[Event] = chain.events(name, **{key: v for key, v in filters.items() if v is not None})
    if digits:
        found = [
            one for one in found if isinstance(one, TimerEvent) and one.timer_id.hex().startswith(digits)
        ]
    rows = [
        (one.height, one.name, subject(one, short), _with_error(one)) for one in ([] if as_json else found)
    ]
    _print(found, ("block", "event", "who", "what"), rows, "No events match.", as_json)


def _address(chain: Any, text: str | None, option: str) -> bytes | None:
    return None if text is None else find_address(chain, text, option)


def _with_error(event: Event) -> str:
    cause = getattr(event, "error", "").partition("\n")[0]
    return describe(event, short) + (f": {cause}" if cause else "")


def _print(
    records: object, header: Sequence[str], rows: Sequence[Sequence[object]], if_none: str, as_json: bool
) -> None:
    if as_json:
        show(records, as_json)
    elif not rows:
        say(if_none)
    elif header[-1] in _PROSE_COLUMNS:
        lines = table(header, rows).split("\n")
        say("\n".join(wrapped(line, indent=lines[0].index(header[1]) + 2) for line in lines))
    else:
        say(table(header, rows, terminal_width()))

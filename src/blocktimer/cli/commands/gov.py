"""gov: governance of a running node's chain."""

from typing import Annotated

import typer

from blocktimer.cli.commands.client import KeyOption, Url, send, whole_or_none
from blocktimer.cli.commands.timers import CANCELLED, timer_on
from blocktimer.cli.options import JsonOption, parse_settings
from blocktimer.devchain import drafting
from blocktimer.files.numbers import parse_whole
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Receipt
from blocktimer.ledger.config import changes_to_json
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import InvalidInput

Messages = Annotated[
    list[str] | None,
    typer.Option("--msg", metavar="ACTOR=JSON", help="""As in 0x12..ab='{"accrue": {}}'. Repeat for more."""),
]
Period = typer.Option(metavar="BLOCKS", help="Blocks from one run to the next.")
Stage = typer.Option(help="begin or end: before the block's transactions, or after its timers.")


def register(app: typer.Typer) -> None:
    gov = typer.Typer(no_args_is_help=True, help="Govern a node's chain, with a key in system_deployers.")
    for action in (
        update_config,
        cancel_change,
        set_validator,
        cancel_timer,
        extend_timer,
        add_schedule,
        update_schedule,
        remove_schedule,
    ):
        gov.command()(action)
    app.add_typer(gov, name="gov")


def update_config(
    changes: Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE...")] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="spec or public: set all of its parameters.")
    ] = None,
    at_height: Annotated[
        str | None, typer.Option(metavar="HEIGHT", help="The next block by default. A new guest needs one.")
    ] = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Change the chain's parameters."""
    if not (settings := parse_settings(changes, preset)):
        raise InvalidInput("name what to change, as in lane_cycles=1000000 or --preset public")
    if settings.get("guest") and at_height is None:
        raise InvalidInput(
            "before a new guest takes effect, every node has to fetch it and compile the actors for it, or "
            "blocks stall on compiling that nobody pays for; give an --at-height that leaves time for that"
        )
    action = tx.UpdateConfig(changes_to_json(settings), whole_or_none(at_height, "--at-height"))
    send(action, node, key, as_json)


def cancel_change(
    change_id: Annotated[str, typer.Argument(metavar="ID", help="As `blocktimer changes` lists it.")],
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Call off a change that waits for its height."""
    send(tx.CancelChange(parse_whole(change_id, "the id")), node, key, as_json)


def set_validator(
    pub_key: Annotated[str, typer.Argument(help="What `cometbft show-validator` prints, or its value.")],
    power: Annotated[str, typer.Argument(help="Its new voting power. 0 removes it.")],
    fee_address: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Who gets its tips. By default, that stays as it is."),
    ] = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Add, change or remove a validator. The new set signs from two blocks later."""
    send(drafting.set_validator(pub_key, parse_whole(power, "the power"), fee_address), node, key, as_json)


def cancel_timer(
    timer_id: str, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Cancel anyone's timer."""

    send(tx.CancelTimer(timer_on(node, timer_id), by_governance=True), node, key, as_json, None, CANCELLED)


def extend_timer(
    timer_id: str,
    expires_at: str,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Give anyone's timer a later expiry."""
    action = tx.ExtendTimer(
        timer_on(node, timer_id), parse_whole(expires_at, "the expiry"), by_governance=True
    )
    send(action, node, key, as_json)


def add_schedule(
    name: str,
    period: Annotated[str, Period],
    msgs: Messages,
    stage: Annotated[str, Stage] = "end",
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Add a cron schedule."""
    send(
        tx.AddSchedule(name, parse_whole(period, "--period"), _messages(msgs or []), stage),
        node,
        key,
        as_json,
    )


def update_schedule(
    name: str,
    period: Annotated[str | None, Period] = None,
    msgs: Messages = None,
    stage: Annotated[str | None, Stage] = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Change what is given of a cron schedule."""
    action = tx.UpdateSchedule(
        name, whole_or_none(period, "--period"), _messages(msgs) if msgs else None, stage
    )
    send(action, node, key, as_json)


def remove_schedule(
    name: str, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Remove a cron schedule."""

    def outcome(receipt: Receipt) -> str:
        return "Removed" if receipt.events else "No schedule has that name"

    send(tx.RemoveSchedule(name), node, key, as_json, None, outcome)


def _messages(msgs: list[str]) -> tuple[tuple[Address, str], ...]:
    if not all("=" in msg for msg in msgs):
        raise InvalidInput("""each --msg is ACTOR=JSON, as in 0x12..ab='{"accrue": {}}'""")
    return drafting.cron_messages(msg.partition("=")[::2] for msg in msgs)

"""prove: check a timer against the headers that a network's validators signed."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blocktimer.cli.commands.client import Url
from blocktimer.cli.options import JsonOption, require_extra
from blocktimer.cli.output import show
from blocktimer.files.times import parse_span
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.primitives.address import parse_timer_id, to_hex
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.times import format_time

if TYPE_CHECKING:
    from blocktimer.node import TrustedState


def register(app: typer.Typer) -> None:
    app.command()(prove)


def prove(
    timer_id: Annotated[str, typer.Argument(help="The timer's whole id.")],
    rpc: Annotated[str, typer.Option(metavar="URL", help="CometBFT's RPC, on any node of the network.")],
    trust: Annotated[
        str | None, typer.Option(metavar="HEIGHT:HASH", help="Start from this block of CometBFT's.")
    ] = None,
    genesis: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from CometBFT's genesis.json.")
    ] = None,
    state: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the newest verified block here. Alone, start from it."),
    ] = None,
    trusting_period: Annotated[
        str, typer.Option(metavar="SPAN", help="How old the block to start from may be.")
    ] = "7d",
    max_age: Annotated[str, typer.Option(metavar="SPAN", help="How old the verdict may be.")] = "1m",
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Check that a timer is pending or not, by the signatures of a network's validators."""
    require_extra("node")
    from blocktimer.node import Client, LightClient

    wanted = parse_timer_id(timer_id)
    light = LightClient(
        rpc,
        _start(trust, genesis, state),
        trusting_period=timedelta(milliseconds=parse_span(trusting_period, "--trusting-period")),
        max_age=timedelta(milliseconds=parse_span(max_age, "--max-age")),
    )
    start = light.trusted
    try:
        with Client(node, light=light) as client:
            proven = client.proven_timer(wanted)
    finally:
        # After a failure too, so that the next try goes on from the headers that were verified.
        if state is not None and (light.trusted != start or not state.exists()):
            light.trusted.save(state)
    verdict = (
        f"Timer {to_hex(wanted)} was {'pending' if proven else 'not pending'} at the end of block "
        f"{proven.height:,}, so at least until {format_time(proven.time_ms)}."
    )
    show(proven if as_json else verdict, as_json)


def _start(trust: str | None, genesis: Path | None, state: Path | None) -> "TrustedState | str":
    from blocktimer.node import TrustedState

    if trust is not None and genesis is not None:
        raise InvalidInput("--trust and --genesis both say where to start; give one of them")
    if trust is not None:
        return trust
    if genesis is not None:
        return TrustedState.from_genesis(genesis)
    if state is None or not state.exists():
        raise InvalidInput(
            "say what to trust, with --trust HEIGHT:HASH, --genesis FILE, or a --state FILE of an earlier run"
        )
    return TrustedState.load(state)

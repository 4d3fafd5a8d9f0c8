"""`blocktimer run`."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from blocktimer.cli.options import (
    PAYLOAD_HELP,
    ExecutorOption,
    JsonOption,
    SettingsOption,
    parse_coins,
    parse_payload,
    parse_settings,
)
from blocktimer.cli.output import INTERRUPTED
from blocktimer.cli.running.resume import recover_names
from blocktimer.cli.running.session import Session, rehearse
from blocktimer.cli.running.single import Launch, plan_actor
from blocktimer.cli.scenario.plan import Plan, read_plan
from blocktimer.devchain.chain import Chain
from blocktimer.files.numbers import parse_whole
from blocktimer.ledger.genesis import Genesis
from blocktimer.ledger.machine import LAST_HEIGHT
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import InvalidInput
from blocktimer.state.folder import VERSION_FILE

DEFAULT_BLOCKS = 100


def register(app: typer.Typer) -> None:
    app.command()(run)


def _option(metavar: str, text: str, panel: str | None = None) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_ACTOR = "Starting one actor"


def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An actor (.py) or a scenario (.toml).")],
    blocks: Annotated[
        str | None, _option("N", "Blocks to run. Without it: 100, or up to a scenario's end.")
    ] = None,
    fund: Annotated[str | None, _option("COINS", "The actor's balance. Without it: 1,000.", _ACTOR)] = None,
    call: Annotated[str | None, _option("HANDLER", "A handler to call once it is deployed.", _ACTOR)] = None,
    payload: Annotated[
        str | None, _option("DATA", f"For --call if given, else for the constructor. {PAYLOAD_HELP}", _ACTOR)
    ] = None,
    init_payload: Annotated[
        str | None, _option("DATA", "For the constructor, beside --call.", _ACTOR)
    ] = None,
    policy: Annotated[str | None, _option("NAME", "fifo (the default), aging or auction.")] = None,
    settings: SettingsOption = None,
    executor: ExecutorOption = None,
    data: Annotated[
        Path | None, _option("DIR", "Keep the chain here, and go on from where it stopped.")
    ] = None,
    keep_blocks: Annotated[str | None, _option("N", "Keep the history of only the last N blocks.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Show every event, however often it repeats.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run an actor or a scenario, and show what its timers do."""
    params = parse_settings([*(settings or ()), *([] if policy is None else [f"policy={policy}"])])
    count, kept = _number(blocks, "--blocks", least=1), _number(keep_blocks, "--keep-blocks", least=0)
    launch = _launch(fund, call, payload, init_payload)
    is_scenario = file.suffix.lower() == ".toml"
    if is_scenario and launch != Launch(None, None, None, None):
        raise InvalidInput(
            "--fund, --call and payloads start one actor; in a scenario, write them in the file"
        )
    plan = (
        read_plan(file, params, executor)
        if is_scenario
        else Plan(file, Genesis(params=params, executor=executor))
    )

    with ExitStack() as stack:
        # Leaving a parameter out changes a scenario, but lets one actor go on with the chain's own.
        stored = _stored_chain(stack, data, plan, kept, {} if is_scenario else params)
        if not is_scenario:
            plan_actor(plan, launch, stored, data)
            count = count or DEFAULT_BLOCKS
        start, names = stored.height if stored else 0, plan.names
        until = max(start, plan.last_height) if count is None else start + count
        whole_number(until, "the last block", most=LAST_HEIGHT)
        if data is None:
            # The session counts what it needs, so a long run does not grow with its history.
            chain = Chain(genesis=plan.genesis, keep_blocks=kept or 0)
        elif stored is None:
            rehearse(plan, Chain(genesis=plan.genesis, keep_blocks=0), names, until)
            chain = stack.enter_context(Chain.open(data, genesis=plan.genesis, keep_blocks=kept))
        else:
            names = recover_names(plan, stored, data) if is_scenario else names
            rehearse(plan, stored.fork(), names, until)
            chain = stored
        session = Session(chain, names, until, as_json=as_json, full=full)
        session.run(plan)
        if session.interrupted:
            again = "; run it again to go on" if data else ""
            print(f"stopped after block {chain.height:,} of {until:,}{again}", file=sys.stderr)
            raise typer.Exit(INTERRUPTED)


def _stored_chain(
    stack: ExitStack, data: Path | None, plan: Plan, keep_blocks: int | None, same: dict[str, Any]
) -> Chain | None:
    """None if there is no chain there yet. One that lacks the `same` parameters is refused."""
    if data is None or not os.path.lexists(data / VERSION_FILE):
        return None
    return stack.enter_context(Chain.open(data, genesis=plan.genesis, keep_blocks=keep_blocks, **same))


def _number(text: str | None, option: str, *, least: int) -> int | None:
    return None if text is None else whole_number(parse_whole(text, option), option, least=least)


def _launch(fund: str | None, call: str | None, payload: str | None, init_payload: str | None) -> Launch:
    if call is None and payload is not None:
        if init_payload is not None:
            raise InvalidInput("without --call, --payload and --init-payload mean the same; give one of them")
        payload, init_payload = None, payload
    return Launch(
        fund=None if fund is None else parse_coins(fund, "--fund"),
        init_payload=None if init_payload is None else parse_payload(init_payload),
        handler=call,
        call_payload=None if payload is None else parse_payload(payload),
    )

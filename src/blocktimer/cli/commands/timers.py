"""Commands that set, change and sponsor timers on a running node."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blocktimer.cli.addresses import find_address, find_timer_id
from blocktimer.cli.commands.client import (
    Account,
    KeyOption,
    PayloadOption,
    Url,
    account_address,
    connect,
    find_account,
    find_recipient,
    send,
    whole_or_none,
)
from blocktimer.cli.decoding import interface_if_known
from blocktimer.cli.options import JsonOption, TimerArgument, parse_coins, parse_height, parse_payload
from blocktimer.cli.remedies import with_flags
from blocktimer.cli.terms import timer_options
from blocktimer.devchain import drafting
from blocktimer.devchain.sending import Reverted
from blocktimer.files.numbers import parse_whole
from blocktimer.files.times import parse_moment, parse_when
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Receipt
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.primitives.address import TimerId
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.money import format_coins
from blocktimer.timers import cron_expression, planning

if TYPE_CHECKING:
    from blocktimer.node import Client


def _option(metavar: str, text: str, panel: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_WHEN, _RUNS, _PRICE = "When", "Each run", "Paying"
Height = Annotated[str | None, _option("HEIGHT", "The first slot, or +N blocks from now.", _WHEN, "--height")]
At = Annotated[str | None, _option("DATE|SPAN", "The first slot, by the clock.", _WHEN)]
Every = Annotated[str | None, _option("N|SPAN", "Repeat so many blocks apart, or as in 6h.", _WHEN)]
Cron = Annotated[str | None, _option("FIELDS", 'Repeat as in "0 9 * * 1-5", in UTC.', _WHEN)]
Times = Annotated[str | None, _option("N", "End after so many runs.", _WHEN)]
Missed = Annotated[str | None, _option("WHICH", "Of slots that were missed, run the latest or all.", _WHEN)]
Grace = Annotated[str | None, _option("N|SPAN", "How long after its slot a run may start.", _WHEN)]
Cycles = Annotated[str | None, _option("CYCLES", "The most that a run may use.", _RUNS)]
Cells = Annotated[str | None, _option("CELLS", "The most that a run may write.", _RUNS)]
Retries = Annotated[str | None, _option("N", "Further tries after a failure.", _RUNS)]
RetryAfter = Annotated[str | None, _option("BLOCKS", "From a failure to the next try.", _RUNS)]
MaxFailures = Annotated[str | None, _option("N", "Pause after so many failed runs in a row.", _RUNS)]
Bid = Annotated[str | None, _option("N", "The bid under the policy aging.", _PRICE)]
MaxFee = Annotated[str | None, _option("UNITS", "The most to pay for a cycle in the auction.", _PRICE)]
Tip = Annotated[str | None, _option("UNITS", "The most to tip for a cycle in the auction.", _PRICE)]

_READERS: dict[str, Callable[[str, str], object]] = {
    **dict.fromkeys(
        (*tx.TimerChanges.__struct_fields__, "times", "max_failures", "client_nonce"), parse_whole
    ),
    "at": parse_moment,
    "every": parse_when,
    "grace": parse_when,
    "cron": lambda text, _: text,
    "missed": lambda text, _: text.strip().lower(),
    "max_premium": parse_coins,
    "payload": lambda text, _: parse_payload(text),
    "fee_payer": lambda text, _: account_address(text),
    "bid_agent": lambda text, _: account_address(text),
}


def register(app: typer.Typer) -> None:
    for command in (
        set_timer,
        update_timer,
        pause_timer,
        resume_timer,
        cancel_timer,
        sponsor,
        revoke_sponsor,
    ):
        app.command()(command)


def set_timer(
    context: typer.Context,
    actor: Annotated[str, typer.Argument(help="The actor's address, or its first digits.")],
    handler: str,
    payload: PayloadOption = None,
    height: Height = None,
    at: At = None,
    every: Every = None,
    cron: Cron = None,
    times: Times = None,
    missed: Missed = None,
    grace: Grace = None,
    gas_limit: Cycles = None,
    cell_limit: Cells = None,
    retries: Retries = None,
    retry_after: RetryAfter = None,
    max_failures: MaxFailures = None,
    booked: Annotated[
        bool, _option("", "Prepay, so that it is sure of its block.", _PRICE, "--booked")
    ] = False,
    max_premium: Annotated[str | None, _option("COINS", "Refuse a dearer booking.", _PRICE)] = None,
    fee_payer: Annotated[str | None, _option("ACCOUNT", "A sponsor of yours.", _PRICE)] = None,
    bid_fp: Bid = None,
    max_fee_per_cycle: MaxFee = None,
    max_priority_fee_per_cycle: Tip = None,
    bid_agent: Annotated[str | None, _option("ACTOR", "An actor that bids for it.", _PRICE)] = None,
    client_nonce: Annotated[
        str | None, typer.Option(metavar="N", help="With it, the same command again sets no second timer.")
    ] = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Set a timer that may repeat, go by the clock or be booked."""
    if (height, at, every, cron) == (None, None, None, None):
        raise InvalidInput("say when it runs, with --height, --at, --every or --cron")
    stated = _read(context.params) | {"booked": booked or None}
    with connect(node) as client:
        options = _for_the_chain(stated, client, height=height)
        target = find_address(client, actor, "the actor")
        options["payload"] = parse_payload(payload, interface_if_known(client, target).codec(handler))
    action = drafting.set_timer(target, handler, options.pop("payload"), options)
    with _naming_flags():
        send(
            action, node, key, as_json, None, lambda done: "" if done.events else "That timer is set already"
        )


def update_timer(
    context: typer.Context,
    timer_id: TimerArgument,
    payload: PayloadOption = None,
    height: Height = None,
    at: At = None,
    every: Every = None,
    cron: Cron = None,
    times: Times = None,
    missed: Missed = None,
    grace: Grace = None,
    gas_limit: Cycles = None,
    cell_limit: Cells = None,
    retries: Retries = None,
    retry_after: RetryAfter = None,
    max_failures: MaxFailures = None,
    bid_fp: Bid = None,
    max_fee_per_cycle: MaxFee = None,
    max_priority_fee_per_cycle: Tip = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Change what is given of a timer of yours."""
    if not (stated := _read(context.params)) and height is None:
        raise InvalidInput("nothing to change; give an option such as --every, --at or --gas-limit")
    with connect(node) as client:
        changes = _for_the_chain(stated, client, due_height=height)
        found = find_timer_id(client, timer_id)
        # The payload of a timer with no plan is an envelope, which names the handler itself.
        if payload is not None and (timer := client.timer(found)) and timer.slot is not None:
            codec = interface_if_known(client, timer.actor).codec(timer.handler)
            changes["payload"] = parse_payload(payload, codec)
        action = drafting.update_timer(found, changes)
    with _naming_flags():
        send(action, node, key, as_json)


def _read(arguments: Mapping[str, Any]) -> dict[str, object]:
    """Those of a command's arguments that are a timer's options, and were given."""
    return {
        "at_ms" if name == "at" else name: _READERS[name](text, f"--{name.replace('_', '-')}")
        for name, text in arguments.items()
        if name in _READERS and text is not None
    }


def _for_the_chain(stated: dict[str, object], client: "Client", **heights: str | None) -> dict[str, Any]:
    given = {
        name: parse_height(text, client, "--height") for name, text in heights.items() if text is not None
    }
    options = timer_options(stated | given, lambda: client.time_ms)
    # The chain would refuse these too, but for a fee.
    with _naming_flags():
        planning.kind_of(options)
        if "cron" in options:
            cron_expression.first_match(cron_expression.normalised(options["cron"]), client.time_ms)
    return options


@contextmanager
def _naming_flags() -> Iterator[None]:
    try:
        yield
    except (InvalidInput, Reverted) as refusal:
        raise InvalidInput(with_flags(str(refusal))) from None


def pause_timer(
    timer_id: TimerArgument, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Pause a timer of yours. Slots that pass meanwhile never run."""
    send(
        tx.PauseTimer(timer_on(node, timer_id)),
        node,
        key,
        as_json,
        None,
        _either("Paused", "It is paused already"),
    )


def resume_timer(
    timer_id: TimerArgument, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Resume a timer of yours, or anyone's that paused for lack of funds."""
    send(
        tx.ResumeTimer(timer_on(node, timer_id)),
        node,
        key,
        as_json,
        None,
        _either("Resumed", "It is not paused"),
    )


def cancel_timer(
    timer_id: TimerArgument, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Cancel a timer that you own or pay for."""
    send(tx.CancelTimer(timer_on(node, timer_id)), node, key, as_json, None, CANCELLED)


def sponsor(
    owner: Account,
    coins: Annotated[str, typer.Argument(help="The most that its timers may spend of yours.")],
    per_blocks: Annotated[
        str | None, typer.Option(metavar="BLOCKS", help="Allow that much in each such period, not in all.")
    ] = None,
    expires_at: Annotated[
        str | None, typer.Option(metavar="HEIGHT", help="The last block, or +N blocks from now.")
    ] = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Let an account's or an actor's timers name you as their payer."""
    with connect(node) as client:
        address = find_recipient(client, owner, "the owner")
        last = None if expires_at is None else parse_height(expires_at, client, "--expires-at")
    terms = (parse_coins(coins), whole_or_none(per_blocks, "--per-blocks"), last)
    allowed = f"Allowed {format_coins(terms[0])} coins" + (
        f" for each {terms[1]:,} blocks" if terms[1] else ""
    )
    send(drafting.sponsor(address, *terms), node, key, as_json, None, lambda _: allowed)


def revoke_sponsor(
    owner: Account, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """End an allowance that you gave."""
    with connect(node) as client:
        action = tx.RevokeSponsor(find_account(client, owner, "the owner"))
    send(action, node, key, as_json, None, _either("Revoked", "You gave it no allowance"))


def timer_on(url: str, text: str) -> TimerId:
    with connect(url) as client:
        return find_timer_id(client, text)


def _either(if_done: str, if_not: str) -> Callable[[Receipt], str]:
    return lambda receipt: if_done if receipt.output == b"\x01" else if_not


CANCELLED = _either("Cancelled", "No live timer has that id")

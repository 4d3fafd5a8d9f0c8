"""Commands that act on a running node."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blocktimer.cli.options import (
    PAYLOAD_HELP,
    DataOption,
    JsonOption,
    NodeOption,
    open_reader,
    parse_coins,
    parse_payload,
    parse_settings,
    require_extra,
)
from blocktimer.cli.output import say, show
from blocktimer.devchain.sending import Reverted
from blocktimer.ledger import drafting
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Receipt
from blocktimer.ledger.config import changes_to_json
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.node.keys import DEV_ACCOUNTS, Key
from blocktimer.primitives.address import Address, parse_address, parse_timer_id, to_hex
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.events import TimerScheduled
from blocktimer.primitives.money import format_coins
from blocktimer.primitives.numbers import parse_whole

if TYPE_CHECKING:
    from blocktimer.node import Client

Url = Annotated[str, typer.Option("--node", metavar="URL", help="The address of the node.")]
KeyOption = Annotated[
    str | None,
    typer.Option("--key", metavar="FILE", help="A key file, or a dev account; dev0 on a dev chain."),
]
GasLimit = Annotated[
    str | None, typer.Option(metavar="CYCLES", help="The most that the transaction may use.")
]
PayloadOption = Annotated[str | None, typer.Option(help=PAYLOAD_HELP)]
Account = Annotated[str, typer.Argument(help="An address, or a dev account such as dev1.")]
Messages = Annotated[
    list[str] | None,
    typer.Option("--msg", metavar="ACTOR=JSON", help="""As in 0x12..ab='{"accrue": {}}'. Repeat for more."""),
]
Period = typer.Option(metavar="BLOCKS", help="Blocks from one run to the next.")
Stage = typer.Option(help="begin or end: before the block's transactions, or after its timers.")


def register(app: typer.Typer) -> None:
    for command in (deploy, call, query, transfer, balance, faucet, mine):
        app.command()(command)
    gov = typer.Typer(no_args_is_help=True, help="Govern a node's chain, with a key in system_deployers.")
    for action in (update_config, cancel_timer, extend_timer, add_schedule, update_schedule, remove_schedule):
        gov.command()(action)
    app.add_typer(gov, name="gov")


def deploy(
    file: Annotated[Path, typer.Argument(help="The actor's source.")],
    payload: PayloadOption = None,
    fund: Annotated[
        str | None, typer.Option(metavar="COINS", help="For the actor; 1,000 on a dev chain, else 0.")
    ] = None,
    gas_limit: GasLimit = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Deploy an actor to a node, and print its address."""
    with _connect(node) as client:
        funds = client.default_funds() if fund is None else parse_coins(fund, "--fund")
    action = drafting.deploy(file, parse_payload(payload), funds)
    _send(action, node, key, as_json, gas_limit, lambda receipt: f"Actor {to_hex(receipt.output)}")


def call(
    actor: str,
    handler: str,
    payload: PayloadOption = None,
    value: Annotated[str, typer.Option(metavar="COINS", help="To send with the call.")] = "0",
    gas_limit: GasLimit = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Call an actor's handler in a transaction."""
    action = tx.Call(
        parse_address(actor, "the actor"), handler, parse_payload(payload), parse_coins(value, "--value")
    )
    _send(action, node, key, as_json, gas_limit, lambda receipt: _readable(receipt.output))


def query(
    actor: str,
    handler: str,
    payload: PayloadOption = None,
    data: DataOption = None,
    node: NodeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run an actor's handler read-only and free, and print what it returns."""
    with open_reader(data, node or (None if data else DEFAULT_URL)) as chain:
        output = chain.query(actor, handler, parse_payload(payload))
    show({"output": output} if as_json else _readable(output), as_json)


def transfer(
    to: Account, coins: str, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Send coins."""
    _send(tx.Transfer(_address(to, node), parse_coins(coins)), node, key, as_json)


def balance(
    account: Account, data: DataOption = None, node: NodeOption = None, as_json: JsonOption = False
) -> None:
    """Print a balance: in coins, or with --json in units."""
    with open_reader(data, node or (None if data else DEFAULT_URL)) as chain:
        units = chain.balance(_address(account))
    show({"balance": units} if as_json else format_coins(units), as_json)


def faucet(
    to: Account,
    coins: Annotated[str, typer.Argument()] = "1,000",
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Mint coins on a dev node."""
    with _connect(node) as client:
        _report(client.faucet(_address(to), parse_coins(coins)), as_json)


def mine(
    blocks: Annotated[str, typer.Argument()] = "1", node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Make blocks at once on a dev node."""
    with _connect(node) as client:
        client.advance(parse_whole(blocks, "the number of blocks"))
        show({"height": client.height} if as_json else f"Height {client.height:,}", as_json)


def update_config(
    changes: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...")],
    at_height: Annotated[
        str | None, typer.Option(metavar="HEIGHT", help="The next block by default.")
    ] = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Change the chain's parameters."""
    action = tx.UpdateConfig(changes_to_json(parse_settings(changes)), _number(at_height, "--at-height"))
    _send(action, node, key, as_json)


def cancel_timer(
    timer_id: str, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Cancel anyone's timer."""

    def outcome(receipt: Receipt) -> str:
        return "Cancelled" if receipt.output == b"\x01" else "No live timer has that id"

    _send(tx.CancelTimer(parse_timer_id(timer_id), by_governance=True), node, key, as_json, None, outcome)


def extend_timer(
    timer_id: str,
    expires_at: str,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Give anyone's timer a later expiry."""
    action = tx.ExtendTimer(
        parse_timer_id(timer_id), parse_whole(expires_at, "the expiry"), by_governance=True
    )
    _send(action, node, key, as_json)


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
    _send(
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
    action = tx.UpdateSchedule(name, _number(period, "--period"), _messages(msgs) if msgs else None, stage)
    _send(action, node, key, as_json)


def remove_schedule(
    name: str, key: KeyOption = None, node: Url = DEFAULT_URL, as_json: JsonOption = False
) -> None:
    """Remove a cron schedule."""

    def outcome(receipt: Receipt) -> str:
        return "Removed" if receipt.events else "No schedule has that name"

    _send(tx.RemoveSchedule(name), node, key, as_json, None, outcome)


def _connect(url: str, key: str | None = None) -> "Client":
    require_extra("node")
    from blocktimer.node import Client

    return Client(url, None if key is None else Key.named(key))


def _send(
    action: tx.Action,
    url: str,
    key: str | None,
    as_json: bool,
    gas_limit: str | None = None,
    outcome: Callable[[Receipt], str] = lambda _: "",
) -> None:
    with _connect(url, key) as client:
        receipt = client.wait(
            client.submit(client.draft(action, gas_limit=_number(gas_limit, "--gas-limit")))
        )
    if receipt.ok and not as_json and (headline := outcome(receipt)):
        say(headline)
    _report(receipt, as_json)


def _report(receipt: Receipt, as_json: bool) -> None:
    lines = [
        f"{'Done' if receipt.ok else 'Failed'} in block {receipt.height:,}: {receipt.cycles_used:,} cycles, "
        f"fee {format_coins(receipt.fee)} coins, transaction {to_hex(receipt.tx_hash)}"
    ]
    for event in receipt.events:
        if isinstance(event, TimerScheduled):
            when = f"due at {event.due_height:,}" if event.due_height else "watching"
            lines.append(f"Timer {to_hex(event.timer_id)} {when}")
    lines += [f"Warning: {warning}" for warning in receipt.warnings]
    show(receipt if as_json else "\n".join(lines), as_json)
    if not receipt.ok:
        raise Reverted(receipt)


def _readable(output: bytes) -> str:
    """Text as it is, and anything else as hexadecimal."""
    text = output.decode(errors="surrogateescape")
    return text if text.replace("\n", "").isprintable() else to_hex(output)


def _address(text: str, paid_on: str | None = None) -> Address:
    if text not in DEV_ACCOUNTS:
        return parse_address(text)
    require_extra("node")
    if paid_on:
        with _connect(paid_on) as client:
            if not client.info().dev:
                raise InvalidInput(
                    f"anyone has the key of {text}, and this is not a dev chain; give an address"
                )
    return Key.dev(text).address


def _number(text: str | None, what: str) -> int | None:
    return None if text is None else parse_whole(text, what)


def _messages(msgs: list[str]) -> tuple[tuple[Address, str], ...]:
    if not all("=" in msg for msg in msgs):
        raise InvalidInput("""each --msg is ACTOR=JSON, as in 0x12..ab='{"accrue": {}}'""")
    return drafting.cron_messages(msg.partition("=")[::2] for msg in msgs)

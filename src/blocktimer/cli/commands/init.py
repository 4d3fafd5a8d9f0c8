"""init: a live chain's genesis, and the keys and settings of a network's nodes."""

import shlex
import sys
import time
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from blocktimer.cli.commands.network import CometbftOption
from blocktimer.cli.options import SettingsOption, require_extra
from blocktimer.cli.output import say, table
from blocktimer.files.numbers import parse_whole
from blocktimer.ledger.genesis import Genesis, with_params
from blocktimer.ledger.validators import Validator
from blocktimer.primitives.address import parse_address, to_hex
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.money import format_coins
from blocktimer.primitives.text import printable
from blocktimer.primitives.times import format_span
from blocktimer.rules.params import Params
from blocktimer.vm.executors import agreed_executor, announcement

if TYPE_CHECKING:
    from blocktimer.abci.setup.cards import Endpoint

HomeArgument = Annotated[Path, typer.Argument(metavar="HOME", help="CometBFT's home folder for this node.")]


def register(app: typer.Typer) -> None:
    init = typer.Typer(no_args_is_help=True, help="Write a live chain's genesis, and set up its nodes.")
    for step in (keys, genesis, node):
        init.command()(step)
    app.add_typer(init, name="init")


def keys(
    home: HomeArgument,
    address: Annotated[
        str, typer.Option(metavar="HOST[:PORT]", help="Where other nodes reach this one. The port is 26656.")
    ],
    fee_address: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Gets the tips of this validator's blocks.")
    ] = None,
    cometbft: CometbftOption = None,
) -> None:
    """On each host of a network: make its keys, unless it has them, and print its public card."""
    require_extra("node")
    from blocktimer.abci.setup.cards import Card, Endpoint, Peer
    from blocktimer.abci.setup.cometbft import find_cometbft
    from blocktimer.abci.setup.home import CometHome
    from blocktimer.abci.setup.settings import PORTS_OF_A_NODE

    files, endpoint = CometHome(home), Endpoint.parse(address, ports=PORTS_OF_A_NODE)
    fees = None if fee_address is None else parse_address(fee_address, "--fee-address")
    if not (had_keys := files.has_keys()):
        files.make_keys(find_cometbft(cometbft))
    card = Card(files.pub_key(), Peer(files.node_id(), endpoint), fees).to_json()
    files.card_file.write_text(card)
    print(card, end="")
    advice = (
        f"{'Kept the' if had_keys else 'Made'} keys in {home / 'config'}. The card, which is also in "
        f"{files.card_file}, holds no secret.\n"
        "For a new network, send it to whoever writes the genesis. Once you have the genesis:\n"
        f"  {_command('blocktimer init node', home)} GENESIS"
    )
    print(printable(advice, keep_newlines=True), file=sys.stderr)


def genesis(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    validator: Annotated[
        list[str] | None,
        typer.Option(metavar="CARD[=POWER]", help="A card's file; power 10. With none, it is for one node."),
    ] = None,
    account: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS=COINS", help="A funded account. Repeat for more.")
    ] = None,
    governor: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="Who may govern. Repeat for more.")
    ] = None,
    chain_id: Annotated[str | None, typer.Option(metavar="N", help="Random, or the export's.")] = None,
    block_time: Annotated[str | None, typer.Option(metavar="TIME", help="Between blocks; 1s.")] = None,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="public (the default) or spec.")] = None,
    executor: Annotated[
        str | None, typer.Option(metavar="NAME", help="sandbox (the default) or inprocess.")
    ] = None,
    settings: SettingsOption = None,
    base: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A genesis to add to, for actors or many accounts.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start a new network from this export.")
    ] = None,
    skip_upgrade: Annotated[
        int | None, typer.Option(metavar="HEIGHT", help="Drop the upgrade in the block after the export.")
    ] = None,
) -> None:
    """Once: write the genesis, for one node or for the validators whose cards are given."""
    require_extra("node")
    from blocktimer.abci.setup import trial
    from blocktimer.abci.setup.home import check_is_new, write_new
    from blocktimer.abci.setup.network_genesis import network_genesis
    from blocktimer.cli import stating

    check_is_new(file)
    validators, now_ms = stating.read_validators(validator or []), time.time_ns() // 1_000_000
    stated = with_params(stating.read_base(base), stating.parse_params(settings, preset, governor))
    stated = stating.with_block_time(stating.with_accounts(stated, account or []), block_time)
    if export is None:
        if skip_upgrade is not None:
            raise InvalidInput(
                "a new chain has no upgrade to skip; give --export, or leave --skip-upgrade out"
            )
        name = agreed_executor(stated.executor, executor) or "sandbox"
        stated = trial.pinned(stating.as_new_chain(stated, now_ms), name, is_replicated=bool(validators))
    elif validators:
        stated = trial.continuing(replace(stated, executor=executor or stated.executor), export, skip_upgrade)
    else:
        raise InvalidInput(
            "give the new network's validators with --validator; one node goes on from an export with "
            f"`{_command('blocktimer import', export)} --data DIR`"
        )
    if chain_id is not None:
        stated = replace(stated, chain_id=parse_whole(chain_id, "--chain-id"))
    params = trial.try_out(stated, [*validators.values()] or None, export)
    content = network_genesis(stated, validators, now_ms) if validators else stated.to_json()
    write_new(file, content)
    say(f"Wrote {file}, with SHA-256 {sha256(content).hexdigest()}")
    say(_summary(stated, params, validators))
    if validators:
        say(f"Give {'it and the export' if export else 'it'} to each host, and there:")
        say(f"  blocktimer init node HOME {shlex.quote(file.name)}")
    else:
        say(f"Start it with:\n  {_command('blocktimer node --genesis', file)} --data DIR")


def node(
    home: HomeArgument,
    genesis: Annotated[Path, typer.Argument(metavar="GENESIS", help="The network's genesis file.")],
    peer: Annotated[
        list[str] | None,
        typer.Option(metavar="ID@HOST:PORT", help="A node to dial, in place of the genesis's validators."),
    ] = None,
    sync_from: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Join from a snapshot, trusting the CometBFT whose RPC is here."),
    ] = None,
) -> None:
    """On each host of a network: install the genesis, and write CometBFT's config.toml."""
    require_extra("node")
    from blocktimer.abci.setup.cards import Peer, read_card
    from blocktimer.abci.setup.home import CometHome
    from blocktimer.abci.setup.network_genesis import read_network_genesis
    from blocktimer.abci.setup.settings import node_settings, state_sync_settings

    if not ((files := CometHome(home)).card_file.exists() and files.has_keys()):
        raise InvalidInput(
            f"{home} lacks keys or a card; run `{_command('blocktimer init keys', home)} --address HOST`"
        )
    own = Peer(files.node_id(), read_card(files.card_file).peer.endpoint)
    network = read_network_genesis(genesis)
    if not (peers := [Peer.parse(one) for text in peer or () for one in text.split(",")] or network.peers):
        raise InvalidInput(f"{genesis} does not say where its validators are; name a node with --peer")
    settings = node_settings(own, peers, network.chain.block_time_ms)
    if sync_from:
        settings |= state_sync_settings(sync_from, network.name)
    files.install(network.content)
    kept = files.write_config(settings, "Written by `blocktimer init node`. It may be edited.", keep_old=True)
    say(f"Installed the genesis of {network.name}, with SHA-256 {sha256(network.content).hexdigest()}")
    say(f"Wrote {files.config_file}" + (f"; the one that was there is now {kept.name}" if kept else ""))
    if sync_from:
        say(f"It trusts block {settings['statesync.trust_height']}:{settings['statesync.trust_hash']}")
    needs_export = network.chain.export is not None and not sync_from
    say(f"Start both:\n  {_application_command(own.endpoint)}{' --export FILE' if needs_export else ''}")
    say(f"  {_command('cometbft start --home', home)}")


def _summary(stated: Genesis, params: Params, validators: dict[str, Validator]) -> str:
    start = f"from block {stated.export.height + 1:,}" if stated.export else f"preset {stated.preset}"
    lines = [
        f"Chain {stated.chain_id}: protocol {params.protocol_version}, {start}, "
        f"a block every {format_span(stated.block_time_ms)}",
        announcement("sandbox" if params.guest else "inprocess", params.guest),
    ]
    balances = {to_hex(parse_address(address)): units for address, units in stated.accounts.items()}
    for address in params.system_deployers:
        coins = "" if stated.export else f", with {format_coins(balances.get(address, 0))} coins"
        lines.append(f"Governor: {address}{coins}")
    if validators:
        rows = [
            (peer, one.power, to_hex(one.fee_address) if one.fee_address else "none")
            for peer, one in validators.items()
        ]
        lines += ["", table(("validator", "power", "fee address"), rows)]
    return "\n".join(lines) + "\n"


def _application_command(own: "Endpoint") -> str:
    from blocktimer.abci.setup.cards import PEER_PORT
    from blocktimer.abci.setup.settings import abci_of, rpc_of

    ports = "" if own.port == PEER_PORT else f" --abci {abci_of(own)} --rpc http://{rpc_of(own)}"
    return f"blocktimer abci --data DIR{ports}"


def _command(words: str, path: Path) -> str:
    return f"{words} {shlex.quote(str(path))}"

"""`blocktimer abci` and `blocktimer testnet`."""

import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from blocktimer.cli.commands.node import (
    RateLimitOption,
    StallAfterOption,
    TrustedProxyOption,
    parse_block_time,
    parse_stall_after,
    with_beat,
)
from blocktimer.cli.logs import LogFormat, LogFormatOption, LogLevel, LogLevelOption, logged
from blocktimer.cli.options import (
    BeatOption,
    PresetOption,
    SettingsOption,
    SkipUpgradeOption,
    parse_settings,
    require_extra,
)
from blocktimer.cli.output import say, table
from blocktimer.files.genesis import read_genesis
from blocktimer.ledger.genesis import Genesis, with_params
from blocktimer.node.hosts import DEFAULT_HOST, DEFAULT_PORT
from blocktimer.node.limits import RateLimit
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.text import printable
from blocktimer.vm.executors import announcement

if TYPE_CHECKING:
    from blocktimer.abci.testnet import Testnet

SnapshotInterval = Annotated[
    int,
    typer.Option(min=0, metavar="BLOCKS", help="How often to take a snapshot for state sync. 0 is never."),
]
KeepSnapshots = Annotated[int, typer.Option(min=1, max=10, metavar="N", help="How many snapshots to keep.")]
CometbftOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The program, if it is not on PATH or in .tools/bin.")
]


def register(app: typer.Typer) -> None:
    app.command("abci")(run_abci)
    app.command("testnet")(run_testnet)


def run_abci(
    data: Annotated[Path, typer.Option(metavar="DIR", help="This node's data folder, made if it is new.")],
    abci: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to listen for CometBFT: its proxy_app.")
    ] = "127.0.0.1:26658",
    rpc: Annotated[
        str, typer.Option(metavar="URL", help="CometBFT's RPC, which takes the API's transactions.")
    ] = "http://127.0.0.1:26657",
    host: Annotated[
        str, typer.Option(help="The address that the API and dashboard listen on.")
    ] = DEFAULT_HOST,
    port: Annotated[
        int, typer.Option(metavar="N", help="The API's port. 0 takes a free one.")
    ] = DEFAULT_PORT,
    snapshot_interval: SnapshotInterval = 1_000,
    keep_snapshots: KeepSnapshots = 3,
    keep_blocks: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Forget older blocks, here and in CometBFT.")
    ] = None,
    skip_upgrade: SkipUpgradeOption = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The export that the genesis starts from, if it names one."),
    ] = None,
    stall_after: StallAfterOption = None,
    rate_limit: RateLimitOption = None,
    trusted_proxy: TrustedProxyOption = None,
    log_level: LogLevelOption = LogLevel.INFO,
    log_format: LogFormatOption = LogFormat.TEXT,
) -> None:
    """Run the chain as CometBFT's application, with the API and dashboard beside it."""
    require_extra("node")
    from blocktimer.abci.replica import run_replica

    def announce(api_url: str, abci_port: int) -> None:
        say(f"API and dashboard: {api_url}\nWaiting for CometBFT on port {abci_port}")
        sys.stdout.flush()
        note_url(api_url)

    with logged(log_level, log_format) as note_url:
        run_replica(
            data,
            abci_address=_parse_host_and_port(abci),
            api_address=(host, port),
            rpc_url=rpc,
            snapshot_interval=snapshot_interval,
            keep_snapshots=keep_snapshots,
            keep_blocks=keep_blocks,
            skip_upgrades=skip_upgrade or (),
            export=export,
            stall_after=parse_stall_after(stall_after),
            limit=RateLimit.of(rate_limit, trusted_proxy or ()),
            on_ready=announce,
        )


def run_testnet(
    validators: Annotated[
        int | None, typer.Option(metavar="N", help="How many validators: 4, or as many as --data holds.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the network here, to start it again later.")
    ] = None,
    port: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="The first API's port; the others follow. 0 takes free ones."),
    ] = DEFAULT_PORT,
    block_time: Annotated[
        str | None, typer.Option(metavar="TIME", help="The pause after each block: 1s, or --block-time-ms.")
    ] = None,
    beat: BeatOption = None,
    genesis: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A genesis, to which accounts and validators are added."),
    ] = None,
    preset: PresetOption = None,
    settings: SettingsOption = None,
    executor: Annotated[
        str | None, typer.Option(metavar="NAME", help="sandbox where it is installed, else inprocess.")
    ] = None,
    cometbft: CometbftOption = None,
    snapshot_interval: SnapshotInterval = 1_000,
    rate_limit: RateLimitOption = None,
    log_level: LogLevelOption = LogLevel.INFO,
    log_format: LogFormatOption = LogFormat.TEXT,
) -> None:
    """Run a network of CometBFT validators on this machine, until Ctrl-C."""
    require_extra("node")
    from blocktimer.abci.testnet import Testnet
    from blocktimer.abci.testnet.layout import is_network
    from blocktimer.abci.testnet.supervision import run_until_signalled

    stated = _stated_genesis(
        genesis, parse_settings(settings, preset), beat, is_new=not (data and is_network(data))
    )
    seconds = None if block_time is None else parse_block_time(block_time)
    options = [f"--log-level={log_level}", f"--log-format={log_format}"]
    if rate_limit is not None:
        options.append(f"--rate-limit={rate_limit}")

    with ExitStack() as stack:

        def open_network() -> Testnet:
            path = data or Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="blocktimer-testnet-"))
            )
            return Testnet(
                path,
                validators,
                port=port,
                block_time=seconds,
                genesis=stated,
                executor=executor,
                program=cometbft,
                snapshot_interval=snapshot_interval,
                options=options,
            )

        run_until_signalled(open_network, _announce, lambda news: print(printable(news), file=sys.stderr))


def _announce(network: "Testnet") -> None:
    from blocktimer.node import Client

    nodes = [(node.home.path.name, node.api_url, node.rpc.url) for node in network.nodes]
    with Client(network.nodes[0].api_url) as client:
        params = client.params
    roles = {"governs": params.system_deployers, "answers jobs": params.runners}
    keys = [
        (name, address, network.key_file(name), ", ".join(role for role in roles if address in roles[role]))
        for name, address in ((name, to_hex(key.address)) for name, key in network.keys.items())
    ]
    say(table(("node", "API and dashboard", "CometBFT RPC"), nodes) + "\n")
    say(table(("funded account", "address", "key file", ""), keys) + "\n")
    say(announcement(network.executor, params.guest))
    say(f"The network is making blocks. Its files and logs are in {network.path}. Ctrl-C stops it.")
    sys.stdout.flush()


def _stated_genesis(
    path: Path | None, params: dict[str, object], beat: str | None, *, is_new: bool
) -> Genesis | None:
    if path is None and not params and beat is None:
        return None
    return with_params(with_beat(read_genesis(path, is_new=is_new) if path else Genesis(), beat), params)


def _parse_host_and_port(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit("//" + text.strip().removeprefix("tcp://"))
        if parts.hostname and parts.port is not None and not parts.path:
            return parts.hostname, parts.port
    raise InvalidInput(f"--abci must be a host and a port, such as 127.0.0.1:26658, not {text[:80]!r}")

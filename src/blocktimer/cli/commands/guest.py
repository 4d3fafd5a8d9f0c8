"""guest: build the sandbox's guest, or give a chain one that it lacks."""

from pathlib import Path
from typing import Annotated

import typer

from blocktimer.cli.commands.client import Url
from blocktimer.cli.options import JsonOption, require_extra
from blocktimer.cli.output import say, show
from blocktimer.ledger.folder import chain_in, is_replica_folder
from blocktimer.ledger.kept_guests import KeptGuests, read_guest
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.primitives.errors import InvalidInput
from blocktimer.rules.params import parse_guest
from blocktimer.state.folder import VERSION_FILE, refused_by_system
from blocktimer.vm.executors import executor_named
from blocktimer.vm.protocol import Sandboxed
from blocktimer.vm.sandbox import guests

# A list, as only that can be optional before another argument.
Folder = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="DATA_DIR", help="The data folder of a chain or a node. Without it, your cache alone."
    ),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Build the sandbox's guest, or add one to a chain.")
    for command in (build, add, fetch):
        group.command()(command)
    app.add_typer(group, name="guest")


def build(as_json: JsonOption = False) -> None:
    """Build this release's guest, and print its hash and its file."""
    if isinstance(executor := executor_named("sandbox"), Sandboxed):
        executor.start()
    file = guests.find(guests.CURRENT)
    show({"guest": guests.CURRENT, "file": str(file)} if as_json else f"{guests.CURRENT}\n{file}", as_json)


def add(
    *, data: Folder = None, file: Annotated[Path, typer.Argument(metavar="FILE", help="A .guest file.")]
) -> None:
    """Give a chain a guest from a file. Its node may be running."""
    chain = _find_chain(data)
    try:
        _store(chain, read_guest(file))
    except OSError as error:
        raise InvalidInput(f"{file}: cannot be read: {error.strerror}; check the path") from None
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {error}") from None


def fetch(
    *, data: Folder = None, guest: Annotated[str, typer.Argument(metavar="HASH")], node: Url = DEFAULT_URL
) -> None:
    """Give a chain a guest from another node, which need not be trusted."""
    require_extra("node")
    from blocktimer.node import Client

    chain = _find_chain(data)
    with Client(node) as client:
        _store(chain, client.guest(guest), parse_guest(guest))


def _find_chain(named: list[Path] | None) -> Path | None:
    """None means the cache alone."""
    if not named:
        return None
    data, *others = named
    if others:
        raise InvalidInput("name one data folder at a time, and one guest")
    try:
        if (data / VERSION_FILE).is_file():
            return data
        if is_replica_folder(data):
            # It has no chain until it has its genesis's guest.
            return chain_in(data) if (chain_in(data) / VERSION_FILE).is_file() else None
        inside = _data_folder_inside(data)
    except OSError as error:
        raise refused_by_system(data, error.errno) from None
    if inside:
        raise InvalidInput(f"{data} is not a chain's data folder; name one, such as {inside}")
    problem = "is not a chain's data folder" if data.exists() else "does not exist"
    raise InvalidInput(f"{data} {problem}; check the path, or leave it out if the chain has yet to start")


def _data_folder_inside(path: Path) -> Path | None:
    """A test network has its nodes' two levels down."""
    for inner in sorted([*path.glob("*/"), *path.glob("node*/*/")]):
        if is_replica_folder(inner) or (inner / VERSION_FILE).is_file():
            return inner
    return None


def _store(chain: Path | None, content: bytes, expected: str | None = None) -> None:
    say(f"Added guest {KeptGuests(chain).add(content, expected)} to {chain or 'your cache alone'}")

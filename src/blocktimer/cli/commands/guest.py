"""guest: build the sandbox's guest, or give a chain one that it lacks."""

from pathlib import Path
from typing import Annotated

import typer

from blocktimer.cli.commands.client import Url
from blocktimer.cli.options import JsonOption, require_extra
from blocktimer.cli.output import say, show
from blocktimer.ledger.kept_guests import KeptGuests, read_guest
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.primitives.errors import InvalidInput
from blocktimer.rules.params import parse_guest
from blocktimer.state.folder import VERSION_FILE
from blocktimer.vm.executors import executor_named
from blocktimer.vm.protocol import Sandboxed
from blocktimer.vm.sandbox import guests

Folder = Annotated[Path, typer.Argument(metavar="DATA_DIR", help="The data folder of a chain or a node.")]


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


def add(data: Folder, file: Annotated[Path, typer.Argument(metavar="FILE", help="A .guest file.")]) -> None:
    """Give a chain a guest from a file. Its node may be running."""
    try:
        _store(data, read_guest(file))
    except OSError as error:
        raise InvalidInput(f"{file}: cannot be read: {error.strerror}; check the path") from None
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {error}") from None


def fetch(
    data: Folder, guest: Annotated[str, typer.Argument(metavar="HASH")], node: Url = DEFAULT_URL
) -> None:
    """Give a chain a guest from another node, which need not be trusted."""
    require_extra("node")
    from blocktimer.node import Client

    with Client(node) as client:
        _store(data, client.guest(guest), parse_guest(guest))


def _store(data: Path, content: bytes, expected: str | None = None) -> None:
    # A replica keeps its chain one level down. A node that lacks its genesis's guest has no chain yet.
    chain = next((path for path in (data, data / "chain") if (path / VERSION_FILE).is_file()), None)
    guest = KeptGuests(chain).add(content, expected)
    say(f"Added guest {guest} to {chain or f'your cache alone, as {data} holds no chain yet'}")

"""`verify`, `export`, `import` and `rollback`: looking after a data folder."""

from pathlib import Path
from typing import Annotated

import typer

from blocktimer.cli.options import JsonOption
from blocktimer.cli.output import height_bar, say, show
from blocktimer.devchain.chain import Chain
from blocktimer.files.numbers import parse_whole
from blocktimer.ledger.folder import chain_in
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import InvalidInput

Folder = Annotated[Path, typer.Option("--data", metavar="DIR", help="The chain's data folder.")]


def register(app: typer.Typer) -> None:
    app.command()(verify)
    app.command()(export)
    app.command("import")(import_)
    app.command()(rollback)


def verify(data: Folder, as_json: JsonOption = False) -> None:
    """Replay the stored blocks, and compare every root and manifest."""
    with Chain.open(data, readonly=True) as chain, height_bar(0, chain.height, "Verifying") as on_block:
        verification = chain.verify(on_block)
    show(verification, as_json)


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    data: Folder,
    as_json: JsonOption = False,
) -> None:
    """Write the whole state of the last block to one file."""
    with Chain.open(data, readonly=True) as chain:
        if file.is_dir():
            raise InvalidInput(f"{file} is a folder; name a file, such as {file / 'chain.jsonl'}")
        if file.resolve().parent in (data.resolve(), chain_in(data).resolve()):
            raise InvalidInput(
                f"{file} is inside the data folder, whose files it could replace; put it outside"
            )
        chain.export(file)
        _report(chain, f"Exported {data} to {file}", as_json)


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that export wrote.")],
    data: Annotated[Path, typer.Option("--data", metavar="DIR", help="A new or empty folder.")],
    as_json: JsonOption = False,
) -> None:
    """Make a new data folder that goes on from an export."""
    with Chain.from_export(file, data) as chain:
        _report(chain, f"Imported {file} into {data}", as_json)


def rollback(
    blocks: Annotated[str, typer.Argument(metavar="BLOCKS", help="How many to undo: at most 1,000.")],
    data: Folder,
    as_json: JsonOption = False,
) -> None:
    """Undo the last blocks."""
    count = parse_whole(blocks, "the number of blocks")
    Chain.open(data, readonly=True).close()  # Opening it to write would make a chain where there is none.
    with Chain.open(chain_in(data)) as chain:
        before = chain.height
        chain.rollback(count)
        _report(chain, f"Rolled {data} back from height {before:,}", as_json)


def _report(chain: Chain, done: str, as_json: bool) -> None:
    if as_json:
        show({"height": chain.height, "state_root": chain.state_root}, as_json)
    else:
        say(f"{done}: height {chain.height:,}, state root {to_hex(chain.state_root)}")

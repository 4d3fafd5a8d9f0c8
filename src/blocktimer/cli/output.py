"""What commands print. Results go to standard output, and progress to standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len

from blocktimer.ledger.blocks import Block
from blocktimer.primitives.plain import to_json
from blocktimer.primitives.text import printable

INTERRUPTED = 130
"""The exit status after Ctrl-C."""
LONG_RUN_BLOCKS = 1_000


def say(text: str = "") -> None:
    """Print text that may hold a user's words, so that the terminal shows it and does not act on it."""
    print(printable(text, keep_newlines=True))


def show(record: object, as_json: bool) -> None:
    """A record as JSON, or as its own readable text."""
    if as_json:
        print(to_json(record))
    else:
        say(str(record))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Plain aligned columns, which `grep` and `cut` can read. Whole numbers get separators."""
    cells = [[f"{cell:,}" if type(cell) is int else printable(str(cell)) for cell in row] for row in rows]
    lines = [list(header), *cells]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        ).rstrip()
        for line in lines
    )


@contextmanager
def progress(total: int, description: str) -> Iterator[Callable[..., None]]:
    """Gives `advance(steps=1)`. The bar shows only in a terminal, and goes away at the end."""
    if not sys.stderr.isatty():
        yield lambda steps=1: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Lines printed meanwhile go above the bar, unless they are bound for a file or a pipe.
    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(printable(description)), total=total)
        yield lambda steps=1: bar.advance(task, steps)


@contextmanager
def height_bar(start: int, end: int, description: str) -> Iterator[Callable[[Block], None]]:
    """A function to call with each block. Short runs get no bar."""
    if end - start < LONG_RUN_BLOCKS:
        yield lambda _: None
        return
    with progress(end - start, description) as advance:

        def on_block(block: Block) -> None:
            nonlocal start
            advance(block.height - start)
            start = block.height

        yield on_block

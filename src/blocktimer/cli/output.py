"""What commands print. Results go to standard output, and progress to standard error."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from blocktimer.ledger.blocks import Block
from blocktimer.primitives.columns import aligned
from blocktimer.primitives.plain import to_json
from blocktimer.primitives.text import printable

INTERRUPTED = 130
"""The exit status after Ctrl-C."""
LONG_RUN_BLOCKS = 1_000
_NARROWEST_TEXT = 20


def say(text: str = "") -> None:
    """Print text that may hold a user's words, so that the terminal shows it and does not act on it."""
    print(printable(text, keep_newlines=True))


def show(record: object, as_json: bool, *, wrap: bool = False) -> None:
    """A record as JSON, or as its own readable text. `wrap` is for prose."""
    if as_json:
        print(to_json(record))
    else:
        say("\n".join(map(wrapped, str(record).split("\n"))) if wrap else str(record))


def terminal_width() -> int | None:
    """None for a file or a pipe, where a line stays whole for `grep`."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def wrapped(line: str, indent: int | None = None) -> str:
    """Broken between words to fit the terminal. The rest goes at `indent`, or just inside the line's own."""
    width = terminal_width()
    if indent is None:
        indent = len(line) - len(line.lstrip()) + 2
    if width is None or len(line) <= width or width - indent < _NARROWEST_TEXT:
        return line
    return textwrap.fill(
        line, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )


def table(header: Sequence[str], rows: Sequence[Sequence[object]], width: int | None = None) -> str:
    """Plain aligned columns, which `grep` and `cut` can read. Whole numbers get separators."""
    cells = [[f"{cell:,}" if type(cell) is int else printable(str(cell)) for cell in row] for row in rows]
    return aligned([header, *cells], width=width)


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
def busy(description: str) -> Iterator[Callable[[], None]]:
    """For work of unknown length, in a terminal. Gives a function that counts one more block."""
    if not sys.stderr.isatty():
        yield lambda: None
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    blocks = 0

    def count_block() -> None:
        nonlocal blocks
        blocks += 1
        spinner.update(task, description=f"{description}: {blocks:,} busy blocks")

    columns = (SpinnerColumn(), "{task.description}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as spinner:
        task = spinner.add_task(description, total=None)
        yield count_block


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

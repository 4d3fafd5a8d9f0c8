"""Showing the slow work that a machine does once."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def showing(work: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each step. A log gets one line, and a terminal a bar."""
    console = Console(stderr=True)
    if not console.is_terminal:
        print(f"{work}; the result is cached.", file=sys.stderr, flush=True)
    columns = (TextColumn(work), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(work, total=steps)
        yield lambda: bar.advance(task)
        bar.update(task, total=1, completed=1)

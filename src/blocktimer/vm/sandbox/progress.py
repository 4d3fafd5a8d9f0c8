"""Showing the slow work that a machine does once. A log gets one line for all of it, and a terminal a bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import NamedTuple

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table


class Stage(NamedTuple):
    words: str
    start: int
    end: int
    """Its part of the bar, in percent."""
    usual_seconds: int


LINKING = Stage("linking", 0, 20, 3)
COMPILING = Stage("compiling", 20, 80, 12)
BOOTING = Stage("booting", 80, 100, 4)
WAITING = Stage("waiting for another process", 0, 100, 20)

_TITLE = "Building the sandbox"


class _Bar:
    def __init__(self, stage: Stage) -> None:
        self._began = monotonic()
        self.enter(stage)

    def enter(self, stage: Stage) -> None:
        self._now = stage, monotonic()

    def __rich__(self) -> Table:
        stage, since = self._now
        # The compiler tells nothing of how far it is, so the bar nears a stage's end and never passes it.
        to_go = (stage.end - stage.start) / 4 ** min((monotonic() - since) / stage.usual_seconds, 10)
        line = Table.grid(padding=(0, 1))
        bar = ProgressBar(completed=stage.end - to_go, width=24)
        line.add_row(_TITLE, bar, f"{monotonic() - self._began:.0f} s", stage.words)
        return line


_shown = ContextVar[_Bar | None]("shown", default=None)


@contextmanager
def showing(stage: Stage) -> Iterator[None]:
    """Inside another, this moves that one's bar on."""
    if bar := _shown.get():
        bar.enter(stage)
        yield
        return
    console, token = Console(stderr=True), _shown.set(bar := _Bar(stage))
    try:
        if console.is_interactive:
            # Drawn inside the block, since a Ctrl-C while it opens would leave the cursor hidden.
            with Live(console=console, redirect_stdout=False) as live:
                live.update(bar, refresh=True)
                yield
                bar.enter(Stage("done, and cached", 100, 100, 1))
        else:
            why = stage.words if stage is WAITING else "this is done once, and can take a minute"
            print(f"{_TITLE}: {why}.", file=sys.stderr, flush=True)
            yield
    finally:
        _shown.reset(token)

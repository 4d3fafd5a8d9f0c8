"""A real node and a real browser, for the tests and for the screenshot."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from blocktimer.node.server import serving
from blocktimer.node.single import open_node

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NO_CHROMIUM = "Chromium is not on PATH; on Debian, run `apt-get install chromium`"


@contextmanager
def headless_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@contextmanager
def served(data: Path | None = None, port: int = 0) -> Iterator[str]:
    """The URL of a dev node that makes a block only when it is told to, or gets a transaction."""
    with (
        open_node(data, port=port, block_seconds=0) as node,
        serving(node.app, node.core, node.listener) as url,
    ):
        yield url

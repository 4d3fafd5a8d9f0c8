"""A real node, for the tests and for the screenshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from blocktimer.node.server import serving
from blocktimer.node.single import open_node


@contextmanager
def served(data: Path | None = None, port: int = 0) -> Iterator[str]:
    """The URL of a dev node that makes a block only when it is told to, or gets a transaction."""
    with (
        open_node(data, port=port, block_seconds=0) as node,
        serving(node.app, node.core, node.listener) as url,
    ):
        yield url

"""A genesis file."""

from pathlib import Path

from blocktimer.files.text import read_text
from blocktimer.ledger.genesis import Genesis, parse_genesis

MAX_GENESIS_BYTES = 64 * 1024 * 1024


def read_genesis(path: Path) -> Genesis:
    return parse_genesis(read_text(path, max_bytes=MAX_GENESIS_BYTES).encode(), str(path))

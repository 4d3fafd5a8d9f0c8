"""The reserved transaction that ends every block, and names the timers in its window."""

from collections.abc import Sequence

from blocktimer.ledger.blocks import encode_manifest, manifest_hash
from blocktimer.primitives.address import TIMER_ID_BYTES, TimerId
from blocktimer.primitives.codec import u64
from blocktimer.primitives.errors import InvalidBlock

TAG = b"\x00blocktimer manifest"
"""No transaction starts with a zero byte."""

MAX_LISTED_TIMERS = 16_384
"""A wider window goes by its hash, so that no parameters can make a manifest outgrow a block."""

_HASHED = b"\x02"
MAX_MANIFEST_BYTES = len(TAG) + 8 + len(encode_manifest([])) + MAX_LISTED_TIMERS * (8 + TIMER_ID_BYTES)


def manifest_transaction(height: int, timer_ids: Sequence[TimerId]) -> bytes:
    """The height gives each manifest its own hash in CometBFT's index."""
    listed = len(timer_ids) <= MAX_LISTED_TIMERS
    return TAG + u64(height) + (encode_manifest(timer_ids) if listed else _HASHED + manifest_hash(timer_ids))


def is_manifest(raw: bytes) -> bool:
    return raw.startswith(TAG)


def check_placement(height: int, txs: Sequence[bytes]) -> None:
    if (count := sum(map(is_manifest, txs))) != 1:
        raise InvalidBlock(f"block {height} has {count or 'no'} manifests, and needs exactly one")
    if not is_manifest(txs[-1]):
        raise InvalidBlock(f"the manifest of block {height} is not its last transaction")

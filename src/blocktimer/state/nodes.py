"""The bytes of trie nodes. Every state root depends on them.

A key's path is its hex digits and a terminator that sorts first, so paths sort as keys do.
A bucket is the MessagePack pair (keys, value hashes), whose first byte is 0x92.
A branch is 0x01, its count of keys, 17 child hashes, and the path prefix that its keys share.
"""

from binascii import hexlify
from hashlib import sha256

import msgspec

MAX_KEY_BYTES = 250  # A path has two digits a byte, and must itself fit in a stored key.
BUCKET_KEYS = 32
HASH_BYTES = 32

TERMINATOR = b"."
DIGITS = TERMINATOR + b"0123456789abcdef"
NO_CHILD = bytes(HASH_BYTES)

BRANCH_TAG = 0x01
COUNT = slice(1, 9)
CHILD = {
    digit: slice(COUNT.stop + number * HASH_BYTES, COUNT.stop + (number + 1) * HASH_BYTES)
    for number, digit in enumerate(DIGITS)
}
PREFIX_START = COUNT.stop + len(DIGITS) * HASH_BYTES

Bucket = tuple[list[bytes], list[bytes]]
encode_bucket = msgspec.msgpack.Encoder().encode
decode_bucket = msgspec.msgpack.Decoder(Bucket).decode

EMPTY_BUCKET = encode_bucket(([], []))
EMPTY_ROOT = sha256(EMPTY_BUCKET).digest()

# A node is stored under its position, its parent's prefix plus one digit, so a new version
# replaces the old one and nothing needs collecting.
ROOT_SLOT = b"root"


def path_of(key: bytes) -> bytes:
    return hexlify(key) + TERMINATOR


def childless_branch(prefix: bytes, count: int) -> bytearray:
    return bytearray((BRANCH_TAG,)) + count.to_bytes(8) + NO_CHILD * len(DIGITS) + prefix


def child_slots(branch: bytes | bytearray) -> list[bytes]:
    prefix = bytes(branch[PREFIX_START:])
    return [prefix + bytes((digit,)) for digit, place in CHILD.items() if branch[place] != NO_CHILD]


def step_towards(branch: bytes, path: bytes) -> tuple[bytes, bytes] | None:
    """The slot and hash of the child that `path` leads to, or None if it leads nowhere."""
    prefix = branch[PREFIX_START:]
    if len(prefix) >= len(path) or not path.startswith(prefix):
        return None
    child = branch[CHILD[path[len(prefix)]]]
    return None if child == NO_CHILD else (path[: len(prefix) + 1], child)


def shared_prefix(one: bytes, other: bytes) -> bytes:
    length = min(len(one), len(other))
    difference = int.from_bytes(one[:length]) ^ int.from_bytes(other[:length])
    return one[: length - (difference.bit_length() + 7) // 8]

"""The trie as the manual describes it, built from nothing each time. It shares no code with the engine."""

from hashlib import sha256

import msgspec


def naive_nodes(contents):
    """Every node of the trie, the root last."""
    keys = sorted(contents)
    if len(keys) <= 32:
        return [msgspec.msgpack.encode([keys, [sha256(contents[key]).digest() for key in keys]])]
    paths = {key: key.hex() + "." for key in keys}
    prefix = paths[keys[0]]
    while not all(path.startswith(prefix) for path in paths.values()):
        prefix = prefix[:-1]
    nodes, hashes = [], b""
    for digit in ".0123456789abcdef":
        if below := {key: contents[key] for key in keys if paths[key].startswith(prefix + digit)}:
            nodes += naive_nodes(below)
        hashes += sha256(nodes[-1]).digest() if below else bytes(32)
    return [*nodes, b"\1" + len(keys).to_bytes(8) + hashes + prefix.encode()]


def naive_root(contents):
    return sha256(naive_nodes(contents)[-1]).digest()

"""Proofs that a key has a value, or has none, checked against nothing but a root."""

from hashlib import sha256

import msgspec
from msgspec import Struct

from blocktimer.primitives.errors import InvalidInput, InvalidProof
from blocktimer.state import nodes
from blocktimer.state.nodes import BRANCH_TAG, MAX_KEY_BYTES
from blocktimer.state.store import Reader
from blocktimer.state.trie import damaged_trie

MAX_PROOF_NODES = 2 * MAX_KEY_BYTES + 2  # A branch for each digit and the terminator, then a bucket.
MAX_NODE_BYTES = 10_240  # A full bucket of the longest keys takes 9,159.
MAX_VALUE_BYTES = 64 << 20


class Proof(Struct, frozen=True, forbid_unknown_fields=True):
    key: bytes
    value: bytes | None
    nodes: tuple[bytes, ...]
    """From the root down to where the key is, or would be."""


def build_proof(read_node: Reader, key: bytes, value: bytes | None) -> Proof:
    if not 0 < len(key) <= MAX_KEY_BYTES:
        raise InvalidInput(f"a state key has 1 to {MAX_KEY_BYTES} bytes, not {len(key)}")
    path = nodes.path_of(key)
    trail = [node := read_node(nodes.ROOT_SLOT) or nodes.EMPTY_BUCKET]
    while node[0] == BRANCH_TAG and (step := nodes.step_towards(node, path)):
        slot, expected = step
        trail.append(node := read_node(slot) or b"")
        if sha256(node).digest() != expected:
            raise damaged_trie()
    return Proof(key, value, tuple(trail))


def verify_proof(root: bytes, proof: Proof) -> bytes | None:
    """The value of `proof.key` under `root`, or None if it has none. Check that it is the key you want."""
    _check_shape(proof)
    claimed = None if proof.value is None else sha256(proof.value).digest()
    if _proven_hash(root, proof) != claimed:
        raise InvalidProof("the proof's value is not the one that its nodes commit to")
    return proof.value


def _check_shape(proof: object) -> None:
    if not (
        isinstance(proof, Proof)
        and isinstance(proof.key, bytes)
        and isinstance(proof.value, bytes | None)
        and isinstance(proof.nodes, tuple | list)
    ):
        raise InvalidProof("this is not a proof: it needs a key, a value or None, and a list of nodes")
    if not 0 < len(proof.key) <= MAX_KEY_BYTES:
        raise InvalidProof(f"a proof's key has 1 to {MAX_KEY_BYTES} bytes, not {len(proof.key)}")
    if len(proof.value or b"") > MAX_VALUE_BYTES:
        raise InvalidProof(f"a proof's value has at most {MAX_VALUE_BYTES:,} bytes")
    if not 0 < len(proof.nodes) <= MAX_PROOF_NODES:
        raise InvalidProof(f"a proof has 1 to {MAX_PROOF_NODES} nodes, not {len(proof.nodes)}")
    if not all(isinstance(node, bytes) and 0 < len(node) <= MAX_NODE_BYTES for node in proof.nodes):
        raise InvalidProof(f"each node of a proof has 1 to {MAX_NODE_BYTES:,} bytes")


def _proven_hash(root: bytes, proof: Proof) -> bytes | None:
    path, expected = nodes.path_of(proof.key), root
    for number, node in enumerate(proof.nodes, start=1):
        if sha256(node).digest() != expected:
            above = "its parent" if number > 1 else "the root; is the proof from another block?"
            raise InvalidProof(f"node {number} of the proof does not match {above}")
        is_branch = node[0] == BRANCH_TAG
        if is_branch and len(node) < nodes.PREFIX_START:
            raise InvalidProof(f"node {number} of the proof is too short for a branch")
        if is_branch and (step := nodes.step_towards(node, path)):
            _, expected = step
        elif number < len(proof.nodes):
            raise InvalidProof("the proof goes on after its key's path has ended")
        else:
            return None if is_branch else _hash_in_bucket(node, proof.key)
    raise InvalidProof("the proof stops before its key's path does")


def _hash_in_bucket(node: bytes, key: bytes) -> bytes | None:
    try:
        return dict(zip(*nodes.decode_bucket(node), strict=True)).get(key)
    except (msgspec.DecodeError, ValueError):
        raise InvalidProof("the proof's last node is neither a branch nor a bucket") from None

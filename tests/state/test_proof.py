from hashlib import sha256

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from blocktimer.primitives.codec import Decoder, encode
from blocktimer.primitives.errors import InvalidInput, InvalidProof
from blocktimer.state import EMPTY_ROOT, MAX_KEY_BYTES, MemoryStore, Proof, State, verify_proof
from blocktimer.state.proof import MAX_NODE_BYTES, MAX_PROOF_NODES, MAX_VALUE_BYTES
from tests.state.support import commit

CONTENTS = {b"key%d" % number: b"value%d" % number for number in range(300)} | {b"key": b""}
STATE = State(MemoryStore())
ROOT = commit(STATE, CONTENTS).root
PROOF = STATE.prove(b"key123")
ABSENT = [b"a", b"ke", b"key\xff", b"key1234"]


def test_every_key_is_proven_present():
    assert {key: verify_proof(ROOT, STATE.prove(key)) for key in CONTENTS} == CONTENTS


@pytest.mark.parametrize("key", ABSENT)
def test_absent_key_is_proven_absent_and_cannot_be_given_a_value(key):
    assert verify_proof(ROOT, STATE.prove(key)) is None
    with pytest.raises(InvalidProof):
        verify_proof(ROOT, replace(STATE.prove(key), value=b""))


def test_proof_ignores_pending_writes(state):
    state.set(b"k", b"v")
    assert verify_proof(EMPTY_ROOT, state.prove(b"k")) is None


def test_largest_bucket_fits_in_a_proof(state):
    contents = {bytes([number]) * MAX_KEY_BYTES: b"v" for number in range(32)}
    assert verify_proof(commit(state, contents).root, state.prove(bytes(MAX_KEY_BYTES))) == b"v"


@pytest.mark.parametrize("key", [b"key7", b"key", b"absent"])
def test_proof_survives_the_codec_and_json(key):
    proof = STATE.prove(key)
    assert Decoder(Proof).decode_untrusted(encode(proof), "a proof") == proof
    assert msgspec.json.decode(msgspec.json.encode(proof), type=Proof) == proof


@pytest.mark.parametrize(
    ("forgery", "message"),
    [
        ({"value": b"other"}, "value is not"),
        ({"value": None}, "value is not"),
        ({"key": b"key124"}, "value is not"),
        ({"key": b"key223", "value": None}, "does not match its parent"),
        ({"nodes": PROOF.nodes[:-1], "value": None}, "stops before"),
        ({"nodes": PROOF.nodes + PROOF.nodes[-1:]}, "goes on after"),
        ({"nodes": PROOF.nodes[1:]}, "does not match the root"),
        ({"nodes": ()}, "1 to 502 nodes"),
        ({"nodes": (b"x",) * (MAX_PROOF_NODES + 1)}, "1 to 502 nodes"),
        ({"nodes": (bytes(MAX_NODE_BYTES + 1),)}, "each node"),
        ({"nodes": (b"",)}, "each node"),
        ({"nodes": (7,)}, "each node"),
        ({"key": bytes(MAX_KEY_BYTES + 1)}, "1 to 250 bytes"),
        ({"key": "text"}, "not a proof"),
    ],
)
def test_forged_or_malformed_proof_is_refused(forgery, message):
    with pytest.raises(InvalidProof, match=message):
        verify_proof(ROOT, replace(PROOF, **forgery))


def test_oversized_value_is_refused():
    with pytest.raises(InvalidProof, match="at most"):
        verify_proof(ROOT, replace(PROOF, value=bytes(MAX_VALUE_BYTES + 1)))


def test_no_flipped_byte_goes_unnoticed():
    data = encode(PROOF)
    for position in range(len(data)):
        flipped = data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]
        with pytest.raises((InvalidInput, InvalidProof)):
            verify_proof(ROOT, Decoder(Proof).decode_untrusted(flipped, "a proof"))


@given(st.sampled_from([b"", b"\x92", b"\x92\x91\xc4\1k", b"\1", b"\1" + bytes(552)]), st.binary())
def test_arbitrary_node_proves_no_value_even_under_its_own_hash(head, tail):
    with pytest.raises(InvalidProof):
        verify_proof(sha256(head + tail).digest(), Proof(b"k", b"v", (head + tail,)))


@pytest.mark.parametrize("length", [0, MAX_KEY_BYTES + 1])
def test_impossible_key_is_not_proven(state, length):
    with pytest.raises(InvalidInput, match="1 to 250 bytes"):
        state.prove(bytes(length))

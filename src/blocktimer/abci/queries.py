"""ABCI queries, and the check of their proofs against an app hash."""

from collections.abc import Sequence
from typing import Any

from blocktimer.abci.schema import Message
from blocktimer.fees.allowances import allowance_key
from blocktimer.ledger.blocks import Header
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import ADDRESS_BYTES, parse_timer_id
from blocktimer.primitives.codec import Decoder, encode
from blocktimer.primitives.errors import InvalidInput, InvalidProof, NotFound
from blocktimer.state import Proof, verify_proof
from blocktimer.timers.record import timer_key

TRIE_STEP, HEADER_STEP = "blocktimer:trie", "blocktimer:header"

_proofs: Decoder[Proof] = Decoder(Proof)
_headers: Decoder[Header] = Decoder(Header)


def answer_query(sealed: Ledger, request: Message) -> dict[str, Any]:
    if request.height not in (0, sealed.height):
        raise InvalidInput(f"only the last block, now {sealed.height}, can be queried; ask for height 0")
    proof = sealed.state.prove(key := state_key(request.path.decode(errors="replace"), request.data))
    answer = {"key": key, "value": proof.value or b"", "height": sealed.height}
    if request.prove:
        steps = [
            {"type": TRIE_STEP, "key": key, "data": encode(proof)},
            {"type": HEADER_STEP, "data": encode(sealed.head.header)},
        ]
        answer["proof_ops"] = {"ops": steps}
    return answer


def state_key(path: str, data: bytes) -> bytes:
    if path == "/timer":
        return timer_key(parse_timer_id(data))
    if path == "/allowance":
        if len(data) != 2 * ADDRESS_BYTES:
            raise InvalidInput(
                f"an allowance is named by 40 bytes, not {len(data):,}; "
                "give the sponsor's address, then the owner's"
            )
        return allowance_key(data[:ADDRESS_BYTES], data[ADDRESS_BYTES:])
    if path == "/store":
        return data
    raise NotFound(
        f"there is no query {path[:80]!r}; use /timer with a timer's id, "
        "/allowance with two addresses, or /store with a key"
    )


def verify_query(app_hash: bytes, path: str, data: bytes, steps: Sequence[tuple[str, bytes]]) -> bytes | None:
    """The record that a query's proof commits to, or None if there is none. Else raises `InvalidProof`.

    `steps` has each operation's type and data. The app hash of height H is in CometBFT's header H + 1.
    """
    if [kind for kind, _ in steps] != [TRIE_STEP, HEADER_STEP]:
        raise InvalidProof(f"a proof has two operations, {TRIE_STEP} and {HEADER_STEP}; ask with prove=true")
    try:
        proof = _proofs.decode_untrusted(steps[0][1], "a proof")
        header = _headers.decode_untrusted(steps[1][1], "a header")
    except InvalidInput as error:
        raise InvalidProof(str(error)) from None
    if header.digest != app_hash:
        raise InvalidProof("the proof is for another app hash; use the header after the query's height")
    if proof.key != state_key(path, data):
        raise InvalidProof("the proof is about something other than what was asked")
    return verify_proof(header.state_root, proof)

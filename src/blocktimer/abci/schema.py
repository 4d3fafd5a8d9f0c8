"""The part of ABCI 2.0 that the application reads and writes. Protobuf skips the fields that are left out."""

from enum import IntEnum
from typing import Any, TypeAlias

from blocktimer.node.light.protobuf import Fields, message_classes

Message: TypeAlias = Any
"""The classes are built at import, so that no generated code ties us to one protobuf release."""

Answer: TypeAlias = dict[str, Any]
"""The fields of a response."""

_BLOCK: Fields = {
    "txs": (1, "[bytes]"),
    "misbehavior": (3, "[Misbehavior]"),
    "height": (5, "int64"),
    "time": (6, "Timestamp"),
    "next_validators_hash": (7, "bytes"),
    "proposer_address": (8, "bytes"),
}
_VERDICT: Fields = {"code": (1, "uint32"), "log": (3, "string")}

_PARTS: dict[str, Fields] = {
    "Timestamp": {"seconds": (1, "int64"), "nanos": (2, "int32")},
    "BlockParams": {"max_bytes": (1, "int64")},
    "PublicKey": {"ed25519": (1, "bytes")},
    "ValidatorUpdate": {"pub_key": (1, "PublicKey"), "power": (2, "int64")},
    "Validator": {"address": (1, "bytes")},
    "Misbehavior": {"validator": (2, "Validator")},
    "ValidatorParams": {"pub_key_types": (1, "[string]")},
    "ConsensusParams": {"block": (1, "BlockParams"), "validator": (3, "ValidatorParams")},
    "Attribute": {"key": (1, "string"), "value": (2, "string"), "index": (3, "bool")},
    "Event": {"type": (1, "string"), "attributes": (2, "[Attribute]")},
    "TxResult": {
        **_VERDICT,
        "data": (2, "bytes"),
        "gas_wanted": (5, "int64"),
        "gas_used": (6, "int64"),
        "events": (7, "[Event]"),
        "codespace": (8, "string"),
    },
    "ProofOp": {"type": (1, "string"), "key": (2, "bytes"), "data": (3, "bytes")},
    "ProofOps": {"ops": (1, "[ProofOp]")},
    "Snapshot": {
        "height": (1, "uint64"),
        "format": (2, "uint32"),
        "chunks": (3, "uint32"),
        "hash": (4, "bytes"),
        "metadata": (5, "bytes"),
    },
    "Exception": {"error": (1, "string")},
}

# Each call has a number in the request's envelope, and the next one in the response's.
_CALLS: dict[str, tuple[int, Fields, Fields]] = {
    "echo": (1, {"message": (1, "string")}, {"message": (1, "string")}),
    "flush": (2, {}, {}),
    "info": (
        3,
        {},
        {
            "data": (1, "string"),
            "version": (2, "string"),
            "last_block_height": (4, "int64"),
            "last_block_app_hash": (5, "bytes"),
        },
    ),
    "init_chain": (
        5,
        {
            "consensus_params": (3, "ConsensusParams"),
            "validators": (4, "[ValidatorUpdate]"),
            "app_state_bytes": (5, "bytes"),
            "initial_height": (6, "int64"),
        },
        {"app_hash": (3, "bytes")},
    ),
    "query": (
        6,
        {"data": (1, "bytes"), "path": (2, "bytes"), "height": (3, "int64"), "prove": (4, "bool")},
        {
            **_VERDICT,
            "key": (6, "bytes"),
            "value": (7, "bytes"),
            "proof_ops": (8, "ProofOps"),
            "height": (9, "int64"),
            "codespace": (10, "string"),
        },
    ),
    "check_tx": (
        8,
        {"tx": (1, "bytes")},
        {**_VERDICT, "gas_wanted": (5, "int64"), "codespace": (8, "string")},
    ),
    "commit": (11, {}, {"retain_height": (3, "int64")}),
    "list_snapshots": (12, {}, {"snapshots": (1, "[Snapshot]")}),
    "offer_snapshot": (13, {"snapshot": (1, "Snapshot"), "app_hash": (2, "bytes")}, {"result": (1, "int32")}),
    "load_snapshot_chunk": (
        14,
        {"height": (1, "uint64"), "format": (2, "uint32"), "chunk": (3, "uint32")},
        {"chunk": (1, "bytes")},
    ),
    "apply_snapshot_chunk": (
        15,
        {"index": (1, "uint32"), "chunk": (2, "bytes"), "sender": (3, "string")},
        {"result": (1, "int32"), "refetch_chunks": (2, "[uint32]"), "reject_senders": (3, "[string]")},
    ),
    "prepare_proposal": (
        16,
        {**_BLOCK, "max_tx_bytes": (1, "int64"), "txs": (2, "[bytes]"), "misbehavior": (4, "[Misbehavior]")},
        {"txs": (1, "[bytes]")},
    ),
    "process_proposal": (17, _BLOCK, {"status": (1, "int32")}),
    "extend_vote": (18, {}, {}),
    "verify_vote_extension": (19, {"vote_extension": (4, "bytes")}, {"status": (1, "int32")}),
    "finalize_block": (
        20,
        _BLOCK,
        {
            "events": (1, "[Event]"),
            "tx_results": (2, "[TxResult]"),
            "validator_updates": (3, "[ValidatorUpdate]"),
            "app_hash": (5, "bytes"),
        },
    ),
}
# A query's path is text upstream. Anyone can send one that is not UTF-8, so it is read as bytes above.

CALLS = tuple(_CALLS)


class Status(IntEnum):
    ACCEPT = 1
    REJECT = 2


class OfferResult(IntEnum):
    ACCEPT = 1
    REJECT = 3
    REJECT_FORMAT = 4


class ChunkResult(IntEnum):
    ACCEPT = 1
    RETRY = 3
    REJECT_SNAPSHOT = 5


def _build_envelopes() -> tuple[Any, Any]:
    messages = dict(_PARTS)
    requests: Fields = {}
    responses: Fields = {"exception": (1, "Exception")}
    for call, (number, asked, answered) in _CALLS.items():
        messages[f"Request_{call}"], messages[f"Response_{call}"] = asked, answered
        requests[call], responses[call] = (number, f"Request_{call}"), (number + 1, f"Response_{call}")
    envelopes = {"Request": requests, "Response": responses}
    classes = message_classes(messages | envelopes, one_of=envelopes)
    return classes["Request"], classes["Response"]


Request, Response = _build_envelopes()

"""The bytes that CometBFT hashes and signs."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from blocktimer.ledger.validators import address_of
from blocktimer.node.light.answers import BlockId, Commit, Header
from blocktimer.node.light.protobuf import message_classes

_CLASSES = message_classes(
    {
        "PublicKey": {"ed25519": (1, "bytes")},
        "Validator": {"pub_key": (1, "PublicKey"), "power": (2, "int64")},
        "Bytes": {"value": (1, "bytes")},
        "Number": {"value": (1, "int64")},
        "Version": {"block": (1, "uint64"), "app": (2, "uint64")},
        "Timestamp": {"seconds": (1, "int64"), "nanos": (2, "int32")},
        "PartSet": {"total": (1, "uint32"), "hash": (2, "bytes")},
        "BlockId": {"hash": (1, "bytes"), "parts": (2, "PartSet")},
        "Vote": {
            "type": (1, "int32"),
            "height": (2, "sfixed64"),
            "round": (3, "sfixed64"),
            "block_id": (4, "BlockId"),
            "timestamp": (5, "Timestamp"),
            "chain_id": (6, "string"),
        },
    }
)
_PRECOMMIT = 2


def _encode(message: str, **fields: object) -> bytes:
    return bytes(_CLASSES[message](**fields).SerializeToString())


def merkle_root(leaves: Sequence[bytes]) -> bytes:
    """As in RFC 6962."""
    if len(leaves) < 2:
        return sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    split = 1 << ((len(leaves) - 1).bit_length() - 1)
    return sha256(b"\1" + merkle_root(leaves[:split]) + merkle_root(leaves[split:])).digest()


def in_voting_order(validators: Iterable[tuple[bytes, int]]) -> list[tuple[bytes, int]]:
    """The order of a set's hash and of a commit's signatures: most power first, then by address."""
    return sorted(validators, key=lambda validator: (-validator[1], address_of(validator[0])))


def validators_hash(validators: Iterable[tuple[bytes, int]]) -> bytes:
    """Of pairs of an Ed25519 public key and its power, given in any order."""
    ordered = in_voting_order(validators)
    return merkle_root(
        [_encode("Validator", pub_key={"ed25519": key}, power=power) for key, power in ordered]
    )


def header_hash(header: Header) -> bytes:
    """The hash of its block."""
    hashes = (
        header.last_commit_hash,
        header.data_hash,
        header.validators_hash,
        header.next_validators_hash,
        header.consensus_hash,
        header.app_hash,
        header.last_results_hash,
        header.evidence_hash,
        header.proposer_address,
    )
    return merkle_root(
        [
            _encode("Version", block=header.version.block, app=header.version.app),
            _encode("Bytes", value=header.chain_id.encode()),
            _encode("Number", value=header.height),
            _encode("Timestamp", **_timestamp(header.time)),
            _encode("BlockId", **_block_id(header.last_block_id)),
            *(_encode("Bytes", value=bytes(value)) for value in hashes),
        ]
    )


def vote_bytes(chain_id: str, commit: Commit, time_ns: int) -> bytes:
    """What a validator signed when it voted for the commit's block at that time."""
    vote = _encode(
        "Vote",
        type=_PRECOMMIT,
        height=commit.height,
        round=commit.round,
        block_id=_block_id(commit.block_id),
        timestamp=_timestamp(time_ns),
        chain_id=chain_id,
    )
    # The vote goes behind its length, as a field of bytes does after its one byte of tag.
    return _encode("Bytes", value=vote)[1:]


def _timestamp(time_ns: int) -> dict[str, int]:
    return {"seconds": time_ns // 10**9, "nanos": time_ns % 10**9}


def _block_id(block: BlockId) -> dict[str, object]:
    return {"hash": bytes(block.hash), "parts": {"total": block.parts.total, "hash": bytes(block.parts.hash)}}

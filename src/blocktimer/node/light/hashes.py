"""The bytes that CometBFT hashes and signs."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from blocktimer.node.light.protobuf import message_classes

_CLASSES = message_classes(
    {
        "PublicKey": {"ed25519": (1, "bytes")},
        "Validator": {"pub_key": (1, "PublicKey"), "power": (2, "int64")},
    }
)


def _encode(message: str, **fields: object) -> bytes:
    return bytes(_CLASSES[message](**fields).SerializeToString())


def merkle_root(leaves: Sequence[bytes]) -> bytes:
    """As in RFC 6962."""
    if len(leaves) < 2:
        return sha256(b"".join(b"\0" + leaf for leaf in leaves)).digest()
    split = 1 << ((len(leaves) - 1).bit_length() - 1)
    return sha256(b"\1" + merkle_root(leaves[:split]) + merkle_root(leaves[split:])).digest()


def validator_address(pub_key: bytes) -> bytes:
    return sha256(pub_key).digest()[:20]


def in_voting_order(validators: Iterable[tuple[bytes, int]]) -> list[tuple[bytes, int]]:
    """The order of a set's hash and of a commit's signatures: most power first, then by address."""
    return sorted(validators, key=lambda validator: (-validator[1], validator_address(validator[0])))


def validators_hash(validators: Iterable[tuple[bytes, int]]) -> bytes:
    """Of pairs of an Ed25519 public key and its power, given in any order."""
    ordered = in_voting_order(validators)
    return merkle_root(
        [_encode("Validator", pub_key={"ed25519": key}, power=power) for key, power in ordered]
    )

"""secp256k1 signatures. They need the `node` extra, so its library is imported on first use."""

from importlib.util import find_spec

from msgspec.structs import replace

from blocktimer.ledger.transactions import Transaction, Verifier
from blocktimer.primitives.address import ADDRESS_BYTES, Address
from blocktimer.primitives.hashing import keccak256

SIGNATURE_BYTES = 65
CURVE_ORDER = 0xFFFFFFFF_FFFFFFFF_FFFFFFFF_FFFFFFFE_BAAEDCE6_AF48A03B_BFD25E8C_D0364141


def address_of(private_key: bytes) -> Address:
    from coincurve import PrivateKey

    return _address(PrivateKey(private_key).public_key.format(compressed=False))


def sign(transaction: Transaction, private_key: bytes) -> Transaction:
    from coincurve import PrivateKey

    return replace(
        transaction, signature=PrivateKey(private_key).sign_recoverable(transaction.hash, hasher=None)
    )


def is_signed_by_sender(transaction: Transaction) -> bool:
    from coincurve import PublicKey

    if len(transaction.signature) != SIGNATURE_BYTES:
        return False
    try:
        signer = PublicKey.from_signature_and_message(transaction.signature, transaction.hash, hasher=None)
    except ValueError:
        return False
    return _address(signer.format(compressed=False)) == transaction.sender


def has_low_s(signature: bytes) -> bool:
    """Anyone can turn a signature (r, s) into a valid twin (r, order - s). This holds for one of the two."""
    return int.from_bytes(signature[32:64], "big") <= CURVE_ORDER // 2


def installed_verifier() -> Verifier | None:
    return is_signed_by_sender if find_spec("coincurve") else None


def _address(public_key: bytes) -> Address:
    return keccak256(public_key[1:])[-ADDRESS_BYTES:]

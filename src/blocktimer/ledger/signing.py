"""secp256k1 signatures. They need the `node` extra, so its library is imported on first use."""

from functools import lru_cache
from importlib.util import find_spec

from msgspec.structs import replace

from blocktimer.ledger.transactions import Transaction, Verifier
from blocktimer.primitives.address import ADDRESS_BYTES, Address
from blocktimer.primitives.hashing import keccak256

SIGNATURE_BYTES = 65
REMEMBERED_SIGNERS = 16_384
"""More than a full mempool, so that a block does not repeat the work of admitting its transactions."""
CURVE_ORDER = 0xFFFFFFFF_FFFFFFFF_FFFFFFFF_FFFFFFFE_BAAEDCE6_AF48A03B_BFD25E8C_D0364141


def address_of(private_key: bytes) -> Address:
    """Raises `ValueError` for bytes that are not a key."""
    from btclib_secp256k1 import keys

    return _address(keys.pubkey_from_prvkey(private_key, compressed=False))


def sign(transaction: Transaction, private_key: bytes) -> Transaction:
    """A signature is r, s and a recovery id. It is always the same one, in its low-S form."""
    from btclib_secp256k1 import recovery

    r_and_s, recovery_id = recovery.sign(transaction.hash, private_key)
    return replace(transaction, signature=r_and_s + bytes([recovery_id]))


def signer_of(digest: bytes, signature: bytes) -> Address | None:
    """None if no key fits. A high S passes, as blocks of protocol 1 may hold one."""
    return _recover(digest, signature) if len(signature) == SIGNATURE_BYTES else None


def forget_signers() -> None:
    """For timing a signature that this process has met before."""
    _recover.cache_clear()


@lru_cache(REMEMBERED_SIGNERS)
def _recover(digest: bytes, signature: bytes) -> Address | None:
    from btclib_secp256k1 import recovery

    try:
        return _address(recovery.recover(digest, signature[:-1], signature[-1], compressed=False))
    except ValueError:
        return None


def is_signed_by_sender(transaction: Transaction) -> bool:
    return signer_of(transaction.hash, transaction.signature) == transaction.sender


def has_low_s(signature: bytes) -> bool:
    """Anyone can turn a signature (r, s) into a valid twin (r, order - s). This holds for one of the two."""
    return int.from_bytes(signature[32:64], "big") <= CURVE_ORDER // 2


def installed_verifier() -> Verifier | None:
    return is_signed_by_sender if find_spec("btclib_secp256k1") else None


def _address(public_key: bytes) -> Address:
    return keccak256(public_key[1:])[-ADDRESS_BYTES:]

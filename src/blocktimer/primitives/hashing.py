"""Keccak-256, which names timers, addresses and transactions. It is not SHA3-256."""

import sys

if sys.platform == "linux":
    from sha3 import keccak_256

    def keccak256(data: bytes) -> bytes:
        digest: bytes = keccak_256(data).digest()
        return digest

else:
    from Crypto.Hash import keccak

    def keccak256(data: bytes) -> bytes:
        return keccak.new(data=data, digest_bits=256).digest()


ZERO_HASH = bytes(32)

"""Private keys and their files. No message or repr ever shows a key."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Self

from blocktimer.files.text import read_text
from blocktimer.ledger.signing import address_of, sign
from blocktimer.ledger.transactions import Transaction
from blocktimer.primitives.address import hex_digits, to_hex
from blocktimer.primitives.checks import name_text
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.hashing import keccak256

KEY_BYTES = 32
DEV_ACCOUNTS = ("dev0", "dev1", "dev2", "dev3", "dev4")
_MAX_FILE_BYTES = 4_096


class Key:
    """A secp256k1 private key."""

    def __init__(self, secret: bytes) -> None:
        if not isinstance(secret, bytes) or len(secret) != KEY_BYTES:
            raise InvalidInput(f"a private key is {KEY_BYTES} bytes; make one with `blocktimer keys new`")
        try:
            self.address = address_of(secret)
        except ValueError:
            raise InvalidInput(
                "this is not a secp256k1 private key; make one with `blocktimer keys new`"
            ) from None
        self.secret = secret

    def __repr__(self) -> str:
        return f"<Key of {to_hex(self.address)}>"

    @classmethod
    def generate(cls) -> Self:
        return cls(secrets.token_bytes(KEY_BYTES))

    @classmethod
    def dev(cls, name: str = DEV_ACCOUNTS[0]) -> Self:
        """A key that anyone can derive from its name, so only for dev chains."""
        return cls(keccak256(b"blocktimer dev key " + name_text(name, "an account's name").encode()))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From a file of 64 hexadecimal digits."""
        digits = hex_digits(read_text(_key_path(path), max_bytes=_MAX_FILE_BYTES))
        if digits is None or len(digits) != 2 * KEY_BYTES:
            raise InvalidInput(f"{path}: not a key file, which holds 64 hexadecimal digits and nothing else")
        return cls(bytes.fromhex(digits))

    @classmethod
    def named(cls, name: str) -> Self:
        """A key file or, if there is none of that name, a well-known dev account."""
        return cls.dev(name) if name in DEV_ACCOUNTS and not os.path.lexists(name) else cls.load(name)

    def save(self, path: str | Path) -> None:
        """To a new file that only its owner can read. An existing file is never replaced."""
        target, created = _key_path(path), False
        try:
            descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            created = True
            with os.fdopen(descriptor, "w") as file:
                file.write(to_hex(self.secret) + "\n")
                file.flush()
                os.fsync(descriptor)
        except FileExistsError:
            raise InvalidInput(
                f"{path} exists, and a key file is never replaced; choose another name"
            ) from None
        except OSError as error:
            if created:
                with suppress(OSError):
                    target.unlink()
            raise InvalidInput(f"{path}: cannot be written: {error.strerror}; choose another place") from None

    def sign(self, transaction: Transaction) -> Transaction:
        return sign(transaction, self.secret)


def _key_path(path: str | Path) -> Path:
    # A key pasted in place of its file's name would otherwise come back in "no such file".
    if len(hex_digits(str(path)) or "") > KEY_BYTES and not os.path.lexists(path):
        raise InvalidInput(
            "this looks like a key, not the name of a key file; put it in a file and name that"
        )
    return Path(path)

"""CometBFT's home folder. Keys and a genesis that are there are never replaced."""

import json
import os
from base64 import b64decode
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from blocktimer.abci.setup import cometbft
from blocktimer.abci.setup.settings import Settings
from blocktimer.files.pub_keys import parse_pub_key
from blocktimer.ledger.validators import PUB_KEY_BYTES, address_of
from blocktimer.primitives.errors import InvalidInput, StorageError
from blocktimer.state import folder

_VALIDATOR_KEY, _NODE_KEY = "priv_validator_key.json", "node_key.json"


@dataclass(frozen=True)
class CometHome:
    path: Path

    @property
    def genesis_file(self) -> Path:
        return self.path / "config" / "genesis.json"

    @property
    def config_file(self) -> Path:
        return self.path / "config" / "config.toml"

    @property
    def card_file(self) -> Path:
        return self.path / "card.json"

    def has_keys(self) -> bool:
        return all((self.path / "config" / name).exists() for name in (_VALIDATOR_KEY, _NODE_KEY))

    def make_keys(self, program: Path) -> None:
        """Those that are missing."""
        folder.require_folder(self.path, create=True)
        # CometBFT also writes these, for a network of this node alone.
        unwanted = [file for file in (self.genesis_file, self.config_file) if not file.exists()]
        cometbft.run(program, "init", "--home", self.path.absolute())
        for file in unwanted:
            file.unlink()

    def pub_key(self) -> bytes:
        return self._public_half(_VALIDATOR_KEY)

    def node_id(self) -> str:
        return address_of(self._public_half(_NODE_KEY)).hex()

    def install(self, genesis: bytes) -> None:
        if not self.genesis_file.exists():
            write_new(self.genesis_file, genesis)
        elif self.genesis_file.read_bytes() != genesis:
            raise InvalidInput(
                f"{self.genesis_file} is another genesis, and is never replaced; use a new home or, if this "
                "node has never run, delete that file"
            )

    def write_config(self, settings: Settings, notice: str, *, keep_old: bool = False) -> Path | None:
        """Gives the file to which a different config.toml was moved."""
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()]
        content, kept = f"# {notice}\n{''.join(lines)}".encode(), None
        if keep_old and self.config_file.exists() and self.config_file.read_bytes() != content:
            names = (self.config_file.with_name(f"config.toml.{number}") for number in count(1))
            kept = self.config_file.rename(next(name for name in names if not name.exists()))
        self.config_file.write_bytes(content)
        return kept

    def _public_half(self, name: str) -> bytes:
        file = self.path / "config" / name
        try:
            key: Any = json.loads(file.read_bytes())
            # An Ed25519 private key ends with the public one.
            return parse_pub_key(key.get("pub_key") or b64decode(key["priv_key"]["value"])[PUB_KEY_BYTES:])
        except (InvalidInput, ValueError, LookupError, TypeError, AttributeError):
            raise StorageError(f"{file} holds no Ed25519 key; restore it, or use a new home") from None


def check_is_new(file: Path) -> None:
    if os.path.lexists(file):
        raise InvalidInput(f"{file} exists, and a genesis is never replaced; choose another name")


def write_new(file: Path, content: bytes) -> None:
    with file.open("xb") as opened:
        try:
            opened.write(content)
            opened.flush()
            os.fsync(opened.fileno())
        except BaseException:
            file.unlink()
            raise

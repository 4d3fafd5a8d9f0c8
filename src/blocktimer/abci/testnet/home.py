"""One node's folder in a test network."""

from dataclasses import dataclass
from pathlib import Path

from blocktimer.abci.setup.home import CometHome
from blocktimer.ledger.validators import address_of, format_validator


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def cometbft(self) -> Path:
        return self.path / "cometbft"

    @property
    def data(self) -> Path:
        return self.path / "blocktimer"

    @property
    def files(self) -> CometHome:
        return CometHome(self.cometbft)

    def validator_address(self) -> str:
        """As CometBFT writes it."""
        return format_validator(address_of(self.files.pub_key()))

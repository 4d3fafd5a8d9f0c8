"""Governance's changes that wait for their height."""

from typing import Any

import msgspec

from blocktimer.ledger import config, upgrades
from blocktimer.ledger.machine import Ledger


class PendingChange(msgspec.Struct, frozen=True, kw_only=True):
    id: int
    height: int
    changes: dict[str, Any]
    missing: list[str]
    """What this node lacks to run it, in words."""


def listed(ledger: Ledger) -> list[PendingChange]:
    """In the order in which they will apply."""
    return [
        PendingChange(id=number, height=height, changes=changes, missing=_missing(ledger, changes))
        for height, number, changes in config.pending_changes(ledger.state)
    ]


def _missing(ledger: Ledger, changes: dict[str, Any]) -> list[str]:
    guest = changes.get("guest")
    lacks_guest = guest is not None and not ledger.guests.has(guest)
    return [*upgrades.lacking(changes, ledger.actors.executor), *[f"guest {guest}"] * lacks_guest]

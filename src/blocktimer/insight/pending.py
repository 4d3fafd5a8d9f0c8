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
    waiting = list(config.pending_changes(ledger.state))
    final = {(one.height, name): value for one in waiting for name, value in one.changes.items()}
    return [
        PendingChange(
            id=one.number, height=one.height, changes=one.changes, missing=_missing(ledger, one, final)
        )
        for one in waiting
    ]


def _missing(ledger: Ledger, pending: config.Pending, final: dict[tuple[int, str], Any]) -> list[str]:
    """A version is not needed if a later change for the same height replaces it."""
    changes = {name: value for name, value in pending.changes.items() if value == final[pending.height, name]}
    guest = changes.get("guest")
    lacks_guest = guest is not None and not ledger.guests.has(guest)
    return [*upgrades.lacking(changes, ledger.actors.executor), *[f"guest {guest}"] * lacks_guest]

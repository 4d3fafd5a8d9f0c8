"""Sponsors' allowances as users see them."""

from itertools import chain

import msgspec

from blocktimer.fees import allowances
from blocktimer.fees.allowances import Allowance
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address


class AllowanceInfo(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    sponsor: Address
    owner: Address
    limit: int
    per_blocks: int | None
    expires_at: int | None
    """The last height at which it stands."""
    granted_at: int
    left: int
    """What the next block may spend. 0 once it has expired."""
    renews_at: int | None
    """The height at which its next period begins."""


def describe(ledger: Ledger, allowance: Allowance) -> AllowanceInfo:
    copied = ("sponsor", "owner", "limit", "per_blocks", "expires_at", "granted_at")
    return AllowanceInfo(
        left=allowance.left_at(ledger.height + 1),
        renews_at=allowance.renews_after(ledger.height + 1),
        **{name: getattr(allowance, name) for name in copied},
    )


def find(ledger: Ledger, sponsor: Address, owner: Address) -> AllowanceInfo | None:
    allowance = allowances.find(ledger.state, sponsor, owner)
    return None if allowance is None else describe(ledger, allowance)


def listed(ledger: Ledger, account: Address | None = None) -> list[AllowanceInfo]:
    """Those that `account` has given and then those that it has been given, or all."""
    given = allowances.granted_by(ledger.state, account or b"")
    received = allowances.granted_to(ledger.state, account) if account else ()
    return [describe(ledger, allowance) for allowance in chain(given, received)]

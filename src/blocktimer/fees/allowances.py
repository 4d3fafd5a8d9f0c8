"""What a sponsor lets an owner's timers spend. Money is claimed before a run, and the rest given back."""

from collections.abc import Iterator

import msgspec

from blocktimer.fees.block import OpenBlock
from blocktimer.primitives.address import ADDRESS_BYTES, Address, is_reserved, parse_address
from blocktimer.primitives.checks import MAX_AMOUNT, whole_number
from blocktimer.primitives.codec import Decoder, encode
from blocktimer.primitives.errors import invariant
from blocktimer.primitives.events import AllowanceGranted, AllowanceRevoked
from blocktimer.rules import plan_refusals
from blocktimer.state import State, keys

GRANT_CELLS = 128
"""About what a grant stores."""


class Allowance(msgspec.Struct, array_like=True, gc=False):
    sponsor: Address
    owner: Address
    limit: int
    per_blocks: int | None
    expires_at: int | None
    """The last height at which it stands."""
    granted_at: int
    serial: int
    """Tells it from the grant that it replaced."""
    period: int = 0
    """The one that `spent` is of."""
    spent: int = 0

    def period_at(self, height: int) -> int:
        return (height - self.granted_at) // self.per_blocks if self.per_blocks else 0

    def stands_at(self, height: int) -> bool:
        return self.expires_at is None or height <= self.expires_at

    def left_at(self, height: int) -> int:
        if not self.stands_at(height):
            return 0
        return self.limit - self.spent if self.period_at(height) == self.period else self.limit

    def renews_after(self, height: int) -> int | None:
        """The height at which the next period begins, if one does."""
        if not self.per_blocks:
            return None
        renewal = self.granted_at + (self.period_at(height) + 1) * self.per_blocks
        return renewal if self.stands_at(renewal) else None


class Claim(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Which grant and period some money was counted against. Only they can get it back."""

    serial: int
    period: int


_allowances: Decoder[Allowance] = Decoder(Allowance)


def allowance_key(sponsor: Address, owner: Address) -> bytes:
    return keys.ALLOWANCE + sponsor + owner


def decode_allowance(record: bytes) -> Allowance:
    return _allowances.decode(record)


def find(state: State, sponsor: Address, owner: Address) -> Allowance | None:
    record = state.get(allowance_key(sponsor, owner))
    return None if record is None else decode_allowance(record)


def standing(block: OpenBlock, sponsor: Address, owner: Address) -> Allowance | None:
    allowance = find(block.state, sponsor, owner)
    return allowance if allowance and allowance.stands_at(block.height) else None


def left(block: OpenBlock, sponsor: Address, owner: Address) -> int:
    allowance = find(block.state, sponsor, owner)
    return allowance.left_at(block.height) if allowance else 0


def granted_by(state: State, sponsor: Address = b"") -> Iterator[Allowance]:
    """Those of one sponsor, or all. Expired ones stay until they are revoked or replaced."""
    return (decode_allowance(record) for _, record in state.scan_prefix(keys.ALLOWANCE + sponsor))


def granted_to(state: State, owner: Address) -> Iterator[Allowance]:
    sponsors = (key[-ADDRESS_BYTES:] for key, _ in state.scan_prefix(keys.ALLOWANCE_BY_OWNER + owner))
    return filter(None, (find(state, sponsor, owner) for sponsor in sponsors))


def grant(
    block: OpenBlock, sponsor: Address, owner: object, limit: object, per_blocks: object, expires_at: object
) -> None:
    spender = parse_address(owner, "the owner")
    if spender == sponsor:
        raise plan_refusals.sponsors_itself()
    if is_reserved(sponsor):
        raise plan_refusals.reserved_sponsor(sponsor)
    terms = (
        whole_number(limit, "the limit, in units,", least=1, most=MAX_AMOUNT),
        None if per_blocks is None else whole_number(per_blocks, "per_blocks, if given,", least=1),
        None if expires_at is None else whole_number(expires_at, "expires_at", least=block.height + 1),
    )
    _save(block.state, Allowance(sponsor, spender, *terms, block.height, block.take_numbers(b"grant")))
    block.state.set(keys.ALLOWANCE_BY_OWNER + spender + sponsor, b"\1")
    block.events.append(AllowanceGranted(block.height, sponsor, spender, *terms))


def revoke(block: OpenBlock, sponsor: Address, owner: object) -> bool:
    """Whether there was an allowance."""
    spender = parse_address(owner, "the owner")
    if block.state.get(key := allowance_key(sponsor, spender)) is None:
        return False
    block.state.delete(key)
    block.state.delete(keys.ALLOWANCE_BY_OWNER + spender + sponsor)
    block.events.append(AllowanceRevoked(block.height, sponsor, spender))
    return True


def claim(block: OpenBlock, sponsor: Address, owner: Address, amount: int) -> Claim | None:
    """Count money that the caller has found to be `left`."""
    if (allowance := find(block.state, sponsor, owner)) is None:
        invariant(amount == 0, "money was claimed without an allowance")
        return None
    invariant(amount <= allowance.left_at(block.height), "more was claimed than a sponsor allowed")
    if (period := allowance.period_at(block.height)) != allowance.period:
        allowance.period, allowance.spent = period, 0
    allowance.spent += amount
    _save(block.state, allowance)
    return Claim(allowance.serial, period)


def is_current(block: OpenBlock, sponsor: Address, owner: Address, claimed: Claim) -> bool:
    """Whether money that is given back could be claimed again now."""
    allowance = standing(block, sponsor, owner)
    return allowance is not None and claimed == Claim(allowance.serial, allowance.period_at(block.height))


def give_back(state: State, sponsor: Address, owner: Address, claimed: Claim, amount: int) -> None:
    allowance = find(state, sponsor, owner)
    if allowance and claimed == Claim(allowance.serial, allowance.period):
        allowance.spent -= amount
        _save(state, allowance)


def _save(state: State, allowance: Allowance) -> None:
    state.set(allowance_key(allowance.sponsor, allowance.owner), encode(allowance))

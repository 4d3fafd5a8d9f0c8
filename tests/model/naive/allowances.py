"""What sponsors have allowed, and what a payer can spend."""

from collections import Counter
from dataclasses import dataclass, field

from tests.model.naive.world import INVALID, refuse_if

GRANT_CELLS = 128


@dataclass
class Allowance:
    limit: int
    per_blocks: int | None
    expires_at: int | None
    granted_at: int
    number: int
    spent: Counter = field(default_factory=Counter)
    """In each period."""

    def period(self, height):
        return (height - self.granted_at) // self.per_blocks if self.per_blocks else 0

    def left(self, height):
        return self.limit - self.spent[self.period(height)]


def grant(world, sponsor, owner, limit, per_blocks=None, expires_at=None):
    refuse_if(
        (owner == sponsor or limit == 0 or per_blocks == 0, INVALID),
        (expires_at is not None and expires_at <= world.height, INVALID),
    )
    world.allowances[sponsor, owner] = Allowance(limit, per_blocks, expires_at, world.height, world.tick())
    terms = {"limit": limit, "per_blocks": per_blocks, "expires_at": expires_at}
    world.emit("AllowanceGranted", sponsor=sponsor, owner=owner, **terms)


def revoke(world, sponsor, owner):
    if revoked := world.allowances.pop((sponsor, owner), None):
        world.emit("AllowanceRevoked", sponsor=sponsor, owner=owner)
    return bool(revoked)


def standing(world, sponsor, owner):
    allowance = world.allowances.get((sponsor, owner))
    if allowance and (allowance.expires_at is None or world.height <= allowance.expires_at):
        return allowance
    return None


def describe(world, sponsor, owner):
    if not (allowance := standing(world, sponsor, owner)):
        return None
    renews_at = world.height + 1 if allowance.per_blocks else None
    while renews_at and allowance.period(renews_at) == allowance.period(world.height):
        renews_at += 1
    if renews_at and allowance.expires_at and renews_at > allowance.expires_at:
        renews_at = None
    terms = {name: getattr(allowance, name) for name in ("limit", "per_blocks", "expires_at")}
    return terms | {"left": allowance.left(world.height), "renews_at": renews_at}


def funds_for(world, timer):
    balance = world.balance(timer.fee_payer)
    if not timer.on_allowance:
        return balance
    allowance = standing(world, timer.fee_payer, timer.owner)
    return min(balance, allowance.left(world.height)) if allowance else 0


def take(world, timer, amount):
    """Returns the source of the coins, for `give_back`."""
    world.credit(timer.fee_payer, -amount)
    if not (timer.on_allowance and (allowance := standing(world, timer.fee_payer, timer.owner))):
        return timer.fee_payer, timer.owner, None, None
    allowance.spent[allowance.period(world.height)] += amount
    return timer.fee_payer, timer.owner, allowance.number, allowance.period(world.height)


def give_back(world, source, amount):
    payer, owner, number, period = source
    world.credit(payer, amount)
    if (allowance := world.allowances.get((payer, owner))) and allowance.number == number:
        allowance.spent[period] -= amount

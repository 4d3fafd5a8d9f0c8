"""Tokens. A supply is not kept: it is whatever the holders have."""

from collections import Counter
from dataclasses import dataclass, field

from blocktimer.primitives.hashing import keccak256
from tests.model.naive.world import INVALID, QUOTA, UNAUTHORIZED, refuse_if

MOST = 10**30


@dataclass
class Token:
    creator: bytes
    max_supply: int | None
    held: Counter = field(default_factory=Counter)
    approved: Counter = field(default_factory=Counter)
    """By owner and spender."""

    @property
    def room(self):
        return (MOST if self.max_supply is None else self.max_supply) - self.held.total()


def create(world, creator, name, symbol, decimals, supply, max_supply):
    token = Token(creator, max_supply)
    refuse_if((decimals > 18 or token.room > MOST or supply > token.room, INVALID))
    token_id = keccak256(creator + symbol.encode() + len(world.tokens).to_bytes(8))
    world.tokens[token_id] = token
    terms = {"token_name": name, "symbol": symbol, "decimals": decimals, "max_supply": max_supply}
    world.emit("TokenCreated", token_id=token_id, actor=creator, **terms)
    if supply:
        mint(world, creator, token_id, creator, supply)
    return token_id


def find(world, token_id):
    refuse_if((token_id not in world.tokens, "ERR_NOT_FOUND"))
    return world.tokens[token_id]


def mint(world, caller, token_id, to, amount):
    token = find(world, token_id)
    refuse_if((caller != token.creator, UNAUTHORIZED), (amount > token.room, QUOTA))
    token.held[to] += amount
    world.emit("TokenMint", token_id=token_id, actor=caller, recipient=to, amount=amount)


def burn(world, caller, token_id, amount):
    token = find(world, token_id)
    refuse_if((amount > token.held[caller], "ERR_INSUFFICIENT_FUNDS"))
    token.held[caller] -= amount
    world.emit("TokenBurn", token_id=token_id, actor=caller, amount=amount)


def approve(world, caller, token_id, spender, amount):
    find(world, token_id).approved[caller, spender] = amount
    world.emit("TokenApproval", token_id=token_id, actor=caller, spender=spender, amount=amount)


def transfer(world, caller, token_id, owner, to, amount, *, by_approval):
    token = find(world, token_id)
    refuse_if(
        (by_approval and amount > token.approved[owner, caller], UNAUTHORIZED),
        (amount > token.held[owner], "ERR_INSUFFICIENT_FUNDS"),
    )
    token.held[owner] -= amount
    token.held[to] += amount
    if by_approval and amount:
        token.approved[owner, caller] -= amount
        world.notes.add("tokens spent on an approval")
    world.emit("TokenTransfer", token_id=token_id, actor=caller, owner=owner, recipient=to, amount=amount)

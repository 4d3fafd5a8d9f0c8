"""Sponsors' allowances as users see them, and proofs about them."""

from itertools import chain

import msgspec

from blocktimer.fees import allowances
from blocktimer.fees.allowances import Allowance
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import InvalidProof
from blocktimer.state import Proof, verify_proof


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


def describe(allowance: Allowance, sealed_height: int) -> AllowanceInfo:
    copied = ("sponsor", "owner", "limit", "per_blocks", "expires_at", "granted_at")
    return AllowanceInfo(
        left=allowance.left_at(sealed_height + 1),
        renews_at=allowance.renews_after(sealed_height + 1),
        **{name: getattr(allowance, name) for name in copied},
    )


def find(ledger: Ledger, sponsor: Address, owner: Address) -> AllowanceInfo | None:
    allowance = allowances.find(ledger.state, sponsor, owner)
    return None if allowance is None else describe(allowance, ledger.height)


def listed(ledger: Ledger, account: Address | None = None) -> list[AllowanceInfo]:
    """Those that `account` has given and then those that it has been given, or all."""
    given = allowances.granted_by(ledger.state, account or b"")
    received = allowances.granted_to(ledger.state, account) if account else ()
    return [describe(allowance, ledger.height) for allowance in chain(given, received)]


class AllowanceProof(msgspec.Struct, frozen=True):
    """What a sponsor allows an owner, or that it allows nothing, at the end of a sealed block."""

    sponsor: Address
    owner: Address
    height: int
    proof: Proof

    def verify(self, state_root: bytes) -> AllowanceInfo | None:
        """The allowance under this root, None if there is none, or raise `InvalidProof`.

        No root covers a height, so check `height` too before you rely on `left`.
        """
        if self.proof.key != allowances.allowance_key(self.sponsor, self.owner):
            raise InvalidProof("the proof is about something other than this allowance")
        record = verify_proof(state_root, self.proof)
        return None if record is None else describe(allowances.decode_allowance(record), self.height)


def prove(ledger: Ledger, sponsor: Address, owner: Address) -> AllowanceProof:
    proof = ledger.state.prove(allowances.allowance_key(sponsor, owner))
    return AllowanceProof(sponsor, owner, ledger.height, proof)

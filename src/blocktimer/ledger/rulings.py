"""What the validators decide for a block, beside its transactions, time and proposer.

Each ruling that changes anything leaves a hashed event, so a replay reads it back from the block.
"""

from collections.abc import Sequence
from typing import NamedTuple

from blocktimer.fees.block import OpenBlock
from blocktimer.ledger import validators
from blocktimer.ledger.identity import Identity
from blocktimer.ledger.validators import Seat
from blocktimer.primitives.errors import InvalidBlock, Rejected
from blocktimer.primitives.events import ConfigCancelled, Event, ValidatorChanged


class Rulings(NamedTuple):
    skips_upgrade: bool = False
    """The versions that governance named for this block do not take effect."""
    adopted: tuple[Seat, ...] = ()
    """The validators of a chain that does not hold them yet."""
    offenders: tuple[bytes, ...] = ()
    """The addresses of those that there is evidence against."""


def read_back(begin_events: Sequence[Event]) -> Rulings:
    changes = [event for event in begin_events if type(event) is ValidatorChanged]
    return Rulings(
        skips_upgrade=any(type(event) is ConfigCancelled for event in begin_events),
        adopted=tuple((one.pub_key, one.power) for one in changes if one.cause == "adopted"),
        offenders=tuple(one.address for one in changes if one.cause == "evidence"),
    )


def apply_to_validators(block: OpenBlock, identity: Identity, rulings: Rulings) -> None:
    if rulings.adopted:
        if not block.rules.keeps_validators:
            raise InvalidBlock(f"block {block.height} brings a validator set, which its protocol cannot keep")
        try:
            validators.adopt(block, identity, rulings.adopted)
        except Rejected as refusal:
            raise InvalidBlock(f"block {block.height} brings a validator set, but {refusal}") from None
    validators.punish(block, rulings.offenders)

"""A reserved transaction that may open a block, with the rulings that CometBFT's own messages cannot carry.

It is in the block, so a node that joins later follows it without being told.
"""

from collections.abc import Sequence
from typing import NamedTuple

from blocktimer.ledger.validators import Seat
from blocktimer.primitives.codec import Decoder, encode
from blocktimer.primitives.errors import InvalidBlock, InvalidInput

TAG = b"\x00blocktimer preamble"


class Preamble(NamedTuple):
    height: int
    """It gives each preamble its own hash in CometBFT's index."""
    skips_upgrade: bool = False
    adopted: tuple[Seat, ...] = ()

    def transactions(self) -> list[bytes]:
        """None for nearly every block."""
        return [TAG + encode(self)] if self.skips_upgrade or self.adopted else []


_preambles: Decoder[Preamble] = Decoder(Preamble)


def read_preamble(height: int, txs: Sequence[bytes]) -> Preamble:
    """One that is not first is refused later, as an invalid transaction."""
    if not txs or not txs[0].startswith(TAG):
        return Preamble(height)
    try:
        preamble = _preambles.decode_untrusted(txs[0].removeprefix(TAG), "a preamble")
    except InvalidInput as error:
        raise InvalidBlock(f"block {height} opens badly: {error}") from None
    if preamble.height != height or not preamble.transactions():
        raise InvalidBlock(f"the preamble of block {height} is empty, or is another block's")
    return preamble

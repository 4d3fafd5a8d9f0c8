"""Which preamble this node proposes, and which it votes for. A decided block is followed whatever it has."""

import logging
from collections.abc import Callable

from blocktimer.abci.preamble import Preamble
from blocktimer.ledger import validators
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.validators import Seat
from blocktimer.node.errors import Unavailable
from blocktimer.node.light.hashes import validators_hash
from blocktimer.primitives.errors import InvalidBlock

_log = logging.getLogger(__name__)


class Voter:
    def __init__(self, ask_cometbft: Callable[[], list[Seat]] = list) -> None:
        """`ask_cometbft` gives the set that CometBFT has. Only a chain that has yet to adopt one needs it."""
        self._ask_cometbft = ask_cometbft
        self._has_warned = False

    def propose(self, ledger: Ledger, next_validators_hash: bytes) -> Preamble:
        height, seats = ledger.height + 1, tuple[Seat, ...]()
        if not validators.is_known(ledger.state) and ledger.next_block().rules.keeps_validators:
            seats = self._seats(next_validators_hash)
        return Preamble(height, ledger.own_rulings(height).skips_upgrade, seats)

    def check(self, ledger: Ledger, preamble: Preamble, next_validators_hash: bytes) -> None:
        height = preamble.height
        is_told_to_skip = ledger.own_rulings(height).skips_upgrade
        if preamble.skips_upgrade and not is_told_to_skip:
            raise InvalidBlock(
                f"it skips an upgrade; to agree, start this node with `--skip-upgrade {height}`"
            )
        if is_told_to_skip and not preamble.skips_upgrade:
            raise InvalidBlock(f"it runs the upgrade at block {height}, which this node was told to skip")
        if preamble.adopted and not _is_the_set(preamble.adopted, next_validators_hash):
            raise InvalidBlock(f"block {height} brings other validators than CometBFT's")

    def _seats(self, next_validators_hash: bytes) -> tuple[Seat, ...]:
        """None if they cannot be had. The block is good without them, and a later one can bring them."""
        try:
            if _is_the_set(seats := tuple(sorted(self._ask_cometbft())), next_validators_hash):
                return seats
            problem = "CometBFT's RPC gave another set than this network's, or not all its keys are Ed25519"
        except Unavailable as error:
            problem = str(error)
        if not self._has_warned:
            self._has_warned = True
            _log.warning("The chain has no validator set yet, and this node cannot bring it: %s", problem)
        return ()


def _is_the_set(seats: tuple[Seat, ...], expected_hash: bytes) -> bool:
    is_well_formed = all(
        len(pub_key) == validators.PUB_KEY_BYTES and 0 < power <= validators.MAX_TOTAL_POWER
        for pub_key, power in seats
    )
    return bool(seats) and is_well_formed and validators_hash(seats) == expected_hash

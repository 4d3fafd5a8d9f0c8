"""Counting the power behind a header."""

from collections.abc import Mapping

from Crypto.Signature import eddsa

from blocktimer.ledger.validators import address_of
from blocktimer.node.light.answers import SignedHeader
from blocktimer.node.light.hashes import vote_bytes

_FOR_THE_BLOCK = 2


class Votes:
    """A commit's votes for its block: one for each validator, and each checked once at most."""

    def __init__(self, signed: SignedHeader) -> None:
        self._chain_id, self._commit = signed.header.chain_id, signed.commit
        self._by_address = {
            bytes(vote.validator_address): vote
            for vote in signed.commit.signatures
            if vote.block_id_flag == _FOR_THE_BLOCK
        }
        self._checked: dict[bytes, bool] = {}

    def exceed(self, validators: Mapping[bytes, int], *, thirds: int) -> bool:
        """Whether more than so many thirds of the power signed. `validators` has each public key's power."""
        needed, signed = sum(validators.values()) * thirds // 3 + 1, 0
        for pub_key, power in validators.items():
            if pub_key not in self._checked:
                self._checked[pub_key] = self._is_signed_by(pub_key)
            if self._checked[pub_key] and (signed := signed + power) >= needed:
                return True
        return False

    def _is_signed_by(self, pub_key: bytes) -> bool:
        vote = self._by_address.get(address_of(pub_key))
        if vote is None or vote.signature is None:
            return False
        message = vote_bytes(self._chain_id, self._commit, vote.timestamp)
        try:
            eddsa.new(eddsa.import_public_key(pub_key), "rfc8032").verify(message, vote.signature)
        except ValueError:
            # CometBFT takes some encodings that RFC 8032 does not, so one odd vote must not spoil a commit.
            return False
        return True

"""The part of `Client` that fetches proofs, and checks them against an app hash."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from blocktimer.devchain.drafting import AddressLike
from blocktimer.insight.allowances import AllowanceInfo
from blocktimer.insight.timers import TimerInfo
from blocktimer.node.client.reading import ClientReader
from blocktimer.node.errors import Unavailable
from blocktimer.node.records import AnchoredAllowanceProof, AnchoredProof, Proven
from blocktimer.primitives.address import parse_address, parse_timer_id, to_hex
from blocktimer.primitives.errors import InvalidInput, InvalidProof, NotFound

if TYPE_CHECKING:
    from blocktimer.node.light.client import LightClient

_ATTEMPTS = 3
_POLL_SECONDS = 0.2

T = TypeVar("T")


class ClientProver(ClientReader):
    _light: "LightClient | None"
    _timeout: float

    def prove(self, timer_id: bytes | str, *, app_hash: bytes | None = None) -> AnchoredProof:
        """A proof at the node's last block, or at a recent `app_hash`. It is not yet checked."""
        wanted = parse_timer_id(timer_id)
        proof = self._node.get(AnchoredProof, f"/timer/{to_hex(wanted)}/proof", app_hash=app_hash)
        if proof.timer_id != wanted:
            raise InvalidProof("the node's proof is about another timer")
        return proof

    def prove_allowance(
        self, sponsor: AddressLike, owner: AddressLike, *, app_hash: bytes | None = None
    ) -> AnchoredAllowanceProof:
        """A proof at the node's last block, or at a recent `app_hash`. It is not yet checked."""
        sponsor, owner = parse_address(sponsor), parse_address(owner)
        path = f"/allowance/{to_hex(sponsor)}/{to_hex(owner)}/proof"
        proof = self._node.get(AnchoredAllowanceProof, path, app_hash=app_hash)
        if (proof.sponsor, proof.owner) != (sponsor, owner):
            raise InvalidProof("the node's proof is about another allowance")
        return proof

    def verify_timer(self, timer_id: bytes | str, *, app_hash: bytes | None = None) -> bool:
        """Whether the timer was pending at an app hash that you trust, or else at the light client's newest.

        A lie raises `InvalidProof`.
        """
        if app_hash is None:
            return bool(self.proven_timer(timer_id))
        return self.prove(timer_id, app_hash=app_hash).verify_app_hash(app_hash)

    def proven_timer(self, timer_id: bytes | str) -> Proven[TimerInfo]:
        """The timer without its payload, or that there is none, under the newest signed header."""
        wanted = parse_timer_id(timer_id)

        def check(app_hash: bytes, height: int) -> TimerInfo | None:
            return replace(self.prove(wanted, app_hash=app_hash), height=height).terms_at_app_hash(app_hash)

        return self._proven(check)

    def proven_allowance(self, sponsor: AddressLike, owner: AddressLike) -> Proven[AllowanceInfo]:
        """The allowance, or that there is none, under the newest signed header."""
        parties = parse_address(sponsor, "the sponsor"), parse_address(owner)

        def check(app_hash: bytes, height: int) -> AllowanceInfo | None:
            proof = self.prove_allowance(*parties, app_hash=app_hash)
            return replace(proof, height=height).verify_app_hash(app_hash)

        return self._proven(check)

    def _proven(self, check: Callable[[bytes, int], T | None]) -> Proven[T]:
        """`check` gets the signed height too: empty blocks share an app hash, so no proof covers its own."""
        if self._light is None:
            raise InvalidInput(
                "this needs an app hash that can be trusted; make the client with light=LightClient(...), "
                "or give verify_timer an app_hash"
            )
        # A transaction that this node has answered for must be in the verdict.
        min_height = self.height
        for _ in range(_ATTEMPTS):
            signed = self._light.latest(min_height=min_height)
            self._wait_for_block(signed.height)
            try:
                value = check(signed.app_hash, signed.height)
            except (NotFound, InvalidInput) as refusal:
                # A new block has come, and the node cannot go back to the last busy one before it.
                min_height, cause = signed.height + 1, str(refusal).partition(";")[0][:200]
            else:
                self._light.require_fresh(signed)
                return Proven(value, signed.height, signed.time_ms, signed.app_hash)
        raise Unavailable(
            f"{self._node.url} has no proof for the signed block {signed.height:,} ({cause!r}); "
            "ask a node that keeps recent blocks, and check that it and the RPC are of one network"
        )

    def _wait_for_block(self, height: int) -> None:
        deadline = time.monotonic() + self._timeout
        while (reached := self.height) < height:
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"{self._node.url} is at block {reached:,}, the network at {height:,}; ask another node"
                )
            time.sleep(_POLL_SECONDS)

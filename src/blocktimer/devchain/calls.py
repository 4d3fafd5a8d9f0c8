"""A method for each kind of transaction that anyone may send. `Chain` and `node.Client` share them."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Generic, TypeVar

from blocktimer.devchain import drafting
from blocktimer.devchain.drafting import (
    AddressLike,
    JobLike,
    Payload,
    TokenLike,
    WatchKeys,
    as_bytes,
    token_amount,
    token_id,
)
from blocktimer.fees.tokens import TokenId
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Receipt
from blocktimer.ledger.replies import GAVE_UP
from blocktimer.primitives.address import Address, TimerId, parse_address, parse_timer_id

SenderT = TypeVar("SenderT")
"""What may name a sender: an address, and for a client also a key."""


class Calls(ABC, Generic[SenderT]):
    @abstractmethod
    def _send(self, action: tx.Action, sender: SenderT | None, gas_limit: int | None = None) -> Receipt:
        """Get the action into a block. Raises `Reverted` if it fails there."""

    @abstractmethod
    def _default_funds(self) -> int: ...

    def deploy(
        self,
        source: str | Path,
        payload: Payload = b"",
        *,
        sender: SenderT | None = None,
        fund: int | None = None,
        gas_limit: int | None = None,
    ) -> Address:
        """Deploy an actor's text, file or folder, with `fund` of the sender's units. Its constructor runs.

        Without `fund`, the actor gets 1,000 coins, or none from a node whose money is real.
        """
        action = drafting.deploy(source, payload, self._default_funds() if fund is None else fund)
        return self._send(action, sender, gas_limit).output

    def call(
        self,
        actor: AddressLike,
        handler: str,
        payload: Payload = b"",
        *,
        sender: SenderT | None = None,
        gas_limit: int | None = None,
        value: int = 0,
    ) -> Receipt:
        return self._send(tx.Call(parse_address(actor), handler, as_bytes(payload), value), sender, gas_limit)

    def transfer(self, to: AddressLike, amount: int, *, sender: SenderT | None = None) -> Receipt:
        return self._send(tx.Transfer(parse_address(to), amount), sender)

    def set_timeout(
        self,
        target: AddressLike,
        due_height: int,
        payload: Payload = b"",
        gas_limit: int | None = None,
        bid_fp: int | None = None,
        *,
        sender: SenderT | None = None,
        **options: object,
    ) -> TimerId:
        """A timer on an actor. The sender owns it, pays for it, and is the sender that its handler sees."""
        action = drafting.set_timeout(
            target, due_height, payload, {"gas_limit": gas_limit, "bid_fp": bid_fp, **options}
        )
        return self._send(action, sender).output

    def set_state_watch(
        self,
        target: AddressLike,
        watch_keys: WatchKeys,
        payload: Payload = b"",
        gas_limit: int | None = None,
        bid_fp: int | None = None,
        *,
        sender: SenderT | None = None,
        **options: object,
    ) -> TimerId:
        """Each key is a prefix in the target's own storage, or a pair (actor, prefix)."""
        action = drafting.set_state_watch(
            target, watch_keys, payload, {"gas_limit": gas_limit, "bid_fp": bid_fp, **options}
        )
        return self._send(action, sender).output

    def set_timer(
        self,
        target: AddressLike,
        handler: str,
        payload: Payload = b"",
        *,
        sender: SenderT | None = None,
        **options: object,
    ) -> TimerId:
        """A timer that may repeat, go by the clock or be booked. The sender owns it.

        `at_ms` may be an aware datetime, and `every_ms` and `grace_ms` timedeltas.
        """
        return self._send(drafting.set_timer(target, handler, payload, options), sender).output

    def pause_timer(self, timer_id: bytes | str, *, sender: SenderT | None = None) -> bool:
        """False if its owner had paused it already."""
        return self._send(tx.PauseTimer(parse_timer_id(timer_id)), sender).output == b"\x01"

    def resume_timer(self, timer_id: bytes | str, *, sender: SenderT | None = None) -> bool:
        """False if it was not paused."""
        return self._send(tx.ResumeTimer(parse_timer_id(timer_id)), sender).output == b"\x01"

    def sponsor(
        self,
        owner: AddressLike,
        limit: int,
        per_blocks: int | None = None,
        expires_at: int | None = None,
        *,
        sender: SenderT | None = None,
    ) -> Receipt:
        """Let `owner`'s timers spend `limit` of the sender's units: in all, or in each `per_blocks`."""
        return self._send(drafting.sponsor(owner, limit, per_blocks, expires_at), sender)

    def revoke_sponsor(self, owner: AddressLike, *, sender: SenderT | None = None) -> bool:
        """False if the sender had given `owner` no allowance."""
        return self._send(tx.RevokeSponsor(parse_address(owner, "the owner")), sender).output == b"\x01"

    def update_timer(
        self, timer_id: bytes | str, *, sender: SenderT | None = None, **changes: object
    ) -> Receipt:
        """Change `payload`, `due_height`, the limits, the bid, the retries or the repeat."""
        return self._send(drafting.update_timer(timer_id, changes), sender)

    def extend_timer(
        self, timer_id: bytes | str, expires_at: int, *, sender: SenderT | None = None
    ) -> Receipt:
        return self._send(tx.ExtendTimer(parse_timer_id(timer_id), expires_at), sender)

    def cancel_timer(
        self, first: bytes | str, second: bytes | str | None = None, /, *, sender: SenderT | None = None
    ) -> bool:
        """`cancel_timer(id)` or `cancel_timer(target, id)`. Returns whether it removed a timer."""
        target, timer_id = (None, first) if second is None else (parse_address(first, "the target"), second)
        return self._send(tx.CancelTimer(parse_timer_id(timer_id), target), sender).output == b"\x01"

    def reply(
        self, job: JobLike, result: object, *, sender: SenderT | None = None, gas_limit: int | None = None
    ) -> Receipt:
        """Resume a job's actor with a plain value. If the actor then fails, the job stays open."""
        return self._send(drafting.reply(job, result), sender, gas_limit)

    def fail(
        self,
        job: JobLike,
        reason: str = GAVE_UP,
        *,
        sender: SenderT | None = None,
        gas_limit: int | None = None,
    ) -> Receipt:
        """Resume a job's actor with a failure. People see the reason in the event."""
        return self._send(drafting.fail(job, reason), sender, gas_limit)

    def token_create(
        self,
        name: str,
        symbol: str,
        decimals: int = 0,
        initial_supply: int = 0,
        max_supply: int | None = None,
        *,
        metadata_uri: str | None = None,
        sender: SenderT | None = None,
    ) -> TokenId:
        """The sender gets the initial supply, and alone can mint more."""
        action = drafting.create_token(name, symbol, decimals, initial_supply, max_supply, metadata_uri)
        return self._send(action, sender).output

    def token_transfer(
        self, token: TokenLike, to: AddressLike, amount: int, *, sender: SenderT | None = None
    ) -> Receipt:
        return self._send(tx.TransferToken(token_id(token), parse_address(to), token_amount(amount)), sender)

    def token_transfer_from(
        self,
        token: TokenLike,
        owner: AddressLike,
        to: AddressLike,
        amount: int,
        *,
        sender: SenderT | None = None,
    ) -> Receipt:
        """Spend what `owner` has approved the sender for."""
        action = tx.TransferToken(
            token_id(token), parse_address(to), token_amount(amount), parse_address(owner)
        )
        return self._send(action, sender)

    def token_approve(
        self, token: TokenLike, spender: AddressLike, amount: int, *, sender: SenderT | None = None
    ) -> Receipt:
        """It replaces the earlier allowance, so 0 revokes that."""
        return self._send(
            tx.ApproveToken(token_id(token), parse_address(spender), token_amount(amount)), sender
        )

    def token_mint(
        self, token: TokenLike, to: AddressLike, amount: int, *, sender: SenderT | None = None
    ) -> Receipt:
        return self._send(tx.MintToken(token_id(token), parse_address(to), token_amount(amount)), sender)

    def token_burn(self, token: TokenLike, amount: int, *, sender: SenderT | None = None) -> Receipt:
        return self._send(tx.BurnToken(token_id(token), token_amount(amount)), sender)

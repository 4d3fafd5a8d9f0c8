"""Every call that an actor can make to the chain, declared once with its arguments and its price.

Only bytes, integers, text, None and lists of them cross, and every check is on the chain's side.
`pvm_host` makes its functions from these declarations, and the ledger charges by them.
"""

from collections.abc import Callable
from inspect import Signature, signature
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

Value: TypeAlias = "bytes | int | str | list[Value] | None"
Pairs: TypeAlias = list[list[Any]]
"""A dict, as [name, value] pairs."""
_Method = TypeVar("_Method", bound=Callable[..., Any])


class HostCall(NamedTuple):
    signature: Signature
    price: str | None
    """Its field of the rules' `Costs`. Bytes are paid for on top."""
    writes: bool
    """Whether it is refused in a query or a bid, unless the rules have it dropped there."""


HOST_CALLS: dict[str, HostCall] = {}


def _call(price: str | None, *, writes: bool = False) -> Callable[[_Method], _Method]:
    def declare(method: _Method) -> _Method:
        HOST_CALLS[method.__name__] = HostCall(signature(method), price, writes)
        return method

    return declare


class Host(Protocol):
    """What a running actor can ask of the chain.

    Each call checks its own arguments and charges the frame's meter. It raises `Rejected` when it
    refuses, having changed nothing, and `OutOfGas` when the meter runs out.
    """

    @_call("read")
    def get_state(self, key: Value) -> bytes | None: ...
    @_call("write", writes=True)
    def set_state(self, key: Value, value: Value) -> None: ...
    @_call("write", writes=True)
    def delete_state(self, key: Value) -> None: ...
    @_call("write", writes=True)
    def set_reserved_state(self, key: Value, value: Value) -> None: ...
    @_call("write", writes=True)
    def delete_reserved_state(self, key: Value) -> None: ...
    @_call("read")
    def scan_state_prefix(self, prefix: Value, limit: Value, after: Value = None) -> list[list[bytes]]:
        """Up to `limit` (at most 1,000) [key, value] pairs in key order, past the key `after`."""

    @_call("event", writes=True)
    def emit_event(self, name: Value, data: Value) -> int:
        """Return the event's number within this transaction or fire, from 1."""

    @_call("send", writes=True)
    def send_message(self, target: Value, payload: Value = b"") -> None: ...
    @_call("call")
    def call_actor(self, target: Value, handler: Value, payload: Value, cycles: Value) -> bytes | None:
        """Run another frame with at most `cycles` (None: all that is left). Raises `CallFailed`."""

    @_call("read")
    def balance(self, address: Value = None) -> int:
        """The balance of `address`, or of the running actor if that is None."""

    @_call("transfer", writes=True)
    def transfer_balance(self, to: Value, amount: Value) -> None: ...
    @_call("timer_request", writes=True)
    def schedule_timer(self, height: Value, payload: Value, **options: Value) -> bytes:
        """Options: fee_payer, gas_limit, expires_at, max_fee_per_cycle, max_priority_fee_per_cycle,
        bid_fp, bid_agent, retries, retry_after, cell_limit, client_nonce, access_limit."""

    @_call("timer_request", writes=True)
    def set_timeout(self, target: Value, height: Value, payload: Value, **options: Value) -> bytes: ...
    @_call("timer_request", writes=True)
    def set_state_watch(self, target: Value, keys: Value, payload: Value, **options: Value) -> bytes:
        """Each key is a prefix in the target's own storage, or [actor, prefix]."""

    @_call("timer_request", writes=True)
    def update_timer(self, timer_id: Value, **changes: Value) -> None:
        """Changes: payload, due_height, the limits, the bid, the retries, and the options of a plan."""

    @_call("timer_request", writes=True)
    def extend_timer(self, timer_id: Value, expires_at: Value) -> None: ...
    @_call("timer_request", writes=True)
    def cancel_timer(self, timer_id: Value, target: Value = None) -> bool: ...
    @_call("timer_request", writes=True)
    def remove_schedule(self, name: Value) -> None: ...
    @_call("hash")
    def randomness(self, domain: Value = b"") -> bytes: ...
    @_call("hash")
    def keccak256(self, data: Value) -> bytes: ...
    @_call(None)
    def charge_gas(self, cycles: Value) -> None: ...
    @_call("timer_request", writes=True)
    def set_timer(
        self, handler: Value, payload: Value, target: Value, height: Value, **options: Value
    ) -> bytes:
        """Options: those of `schedule_timer` but expires_at, and at_ms, every, every_ms, cron, times,
        missed, grace, grace_ms, max_failures, booked, max_premium."""

    @_call("timer_request", writes=True)
    def pause_timer(self, timer_id: Value) -> bool: ...
    @_call("timer_request", writes=True)
    def resume_timer(self, timer_id: Value) -> bool: ...
    @_call("timer_request")
    def timer(self, timer_id: Value) -> Pairs | None: ...
    @_call("timer_request")
    def next_runs(self, timer_id: Value, count: Value = 1) -> list[int]: ...
    @_call("timer_request")
    def quote(self, height: Value, gas_limit: Value, cell_limit: Value) -> Pairs: ...
    @_call("timer_request", writes=True)
    def sponsor(
        self, owner: Value, limit: Value, per_blocks: Value = None, expires_at: Value = None
    ) -> None: ...
    @_call("timer_request", writes=True)
    def revoke_sponsor(self, owner: Value) -> bool: ...
    @_call("timer_request")
    def allowance(self, sponsor: Value, owner: Value) -> Pairs | None: ...
    @_call("send", writes=True)
    def submit_job(self, payload: Value) -> bytes:
        """The same as a message to the runners' address, but it returns the job's id."""

    @_call("token_write", writes=True)
    def token_create(
        self,
        name: Value,
        symbol: Value,
        decimals: Value,
        initial_supply: Value,
        max_supply: Value = None,
        transfer_hook: Value = None,
        metadata_uri: Value = None,
    ) -> bytes: ...
    @_call("token_write", writes=True)
    def token_mint(self, token_id: Value, to: Value, amount: Value) -> None: ...
    @_call("token_write", writes=True)
    def token_burn(self, token_id: Value, amount: Value) -> None: ...
    @_call("token_write", writes=True)
    def token_transfer(self, token_id: Value, to: Value, amount: Value) -> None: ...
    @_call("token_write", writes=True)
    def token_transfer_from(self, token_id: Value, owner: Value, to: Value, amount: Value) -> None: ...
    @_call("token_write", writes=True)
    def token_approve(self, token_id: Value, spender: Value, amount: Value) -> None: ...
    @_call("token_read")
    def token_total_supply(self, token_id: Value) -> int | None:
        """This and the next two give None if there is no such token."""

    @_call("token_read")
    def token_balance_of(self, token_id: Value, owner: Value) -> int | None: ...
    @_call("token_read")
    def token_allowance(self, token_id: Value, owner: Value, spender: Value) -> int | None: ...

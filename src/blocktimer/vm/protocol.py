"""The seam between the ledger and whatever runs actors.

Only bytes, integers, text, None and lists of them cross to the host, and every check lives on
the host's side, so that an executor for another language can take the Python one's place.
"""

from typing import Protocol, TypeAlias, TypeVar

from msgspec import Struct

from blocktimer.fees.meter import Meter
from blocktimer.primitives.address import Address
from blocktimer.primitives.execution import Outcome, Trigger

Value: TypeAlias = "bytes | int | str | list[Value] | None"

MAX_SOURCE_BYTES = 200_000
MAX_CALL_DEPTH = 32


class Context(Struct, frozen=True, gc=False):
    """The facts of one frame."""

    actor: Address
    sender: Address
    deployer: Address
    block_height: int
    timestamp_ms: int
    tx_hash: bytes
    """The transaction's hash, or a fire's `deliver_id`."""
    chain_id: int
    chain_instance_id: bytes
    value: int
    """Units that came with the call."""
    trigger: Trigger | None
    """Set in the first frame of a fire."""
    creating: bool
    """True only in the frame that deploys the actor: the one place where its constructor may run."""


class Host(Protocol):
    """What a running actor can ask of the chain.

    Each call checks its own arguments and charges the frame's meter. It raises `Rejected` when it
    refuses, having changed nothing, and `OutOfGas` when the meter runs out.
    """

    def get_state(self, key: Value) -> bytes | None: ...
    def set_state(self, key: Value, value: Value) -> None: ...
    def delete_state(self, key: Value) -> None: ...
    def set_reserved_state(self, key: Value, value: Value) -> None: ...
    def delete_reserved_state(self, key: Value) -> None: ...
    def scan_state_prefix(self, prefix: Value, limit: Value, after: Value = None) -> list[list[bytes]]:
        """Up to `limit` (at most 1,000) [key, value] pairs in key order, past the key `after`."""

    def emit_event(self, name: Value, data: Value) -> int:
        """Return the event's number within this transaction or fire, from 1."""

    def send_message(self, target: Value, payload: Value) -> None: ...
    def call_actor(self, target: Value, handler: Value, payload: Value, cycles: Value) -> bytes | None:
        """Run another frame with at most `cycles` (None: all that is left). Raises `CallFailed`."""

    def balance(self, address: Value) -> int:
        """The balance of `address`, or of the running actor if that is None."""

    def transfer_balance(self, to: Value, amount: Value) -> None: ...
    def schedule_timer(self, height: Value, payload: Value, **options: Value) -> bytes:
        """Options: fee_payer, gas_limit, expires_at, max_fee_per_cycle, max_priority_fee_per_cycle,
        bid_fp, bid_agent, retries, client_nonce, access_limit."""

    def set_timeout(self, target: Value, height: Value, payload: Value, **options: Value) -> bytes: ...
    def set_state_watch(self, target: Value, keys: Value, payload: Value, **options: Value) -> bytes:
        """Each key is a prefix in the target's own storage, or [actor, prefix]."""

    def update_timer(self, timer_id: Value, **changes: Value) -> None:
        """Changes: payload, gas_limit, due_height, bid_fp, max_fee_per_cycle, max_priority_fee_per_cycle."""

    def extend_timer(self, timer_id: Value, expires_at: Value) -> None: ...
    def cancel_timer(self, timer_id: Value, target: Value = None) -> bool: ...
    def remove_schedule(self, name: Value) -> None: ...
    def randomness(self, domain: Value) -> bytes: ...
    def keccak256(self, data: Value) -> bytes: ...
    def charge_gas(self, cycles: Value) -> None: ...


class Code(Protocol):
    """Prepared source."""

    @property
    def handlers(self) -> frozenset[str]:
        """The names that can be called after deployment, as far as the source shows them."""

    @property
    def self_only_handlers(self) -> frozenset[str]:
        """Those of `handlers` that refuse every sender but the actor itself. Used for warnings only."""

    @property
    def constructor(self) -> str | None:
        """`init`, `deploy` or None."""

    @property
    def uses_sdk(self) -> bool: ...


CodeT = TypeVar("CodeT", bound=Code)


class Executor(Protocol[CodeT]):
    @property
    def fingerprint(self) -> str:
        """Names the cycle schedule and semantics. A chain only runs on the one in its genesis."""

    @property
    def sdk_version(self) -> str | None:
        """The installed actor SDK's version, if there is one."""

    def prepare(self, source: str, filename: str = "actor.py") -> CodeT:
        """Check and compile, or raise `InvalidActor`. The file name appears only in messages."""

    def invoke(
        self, code: CodeT, handler: str | None, payload: bytes, context: Context, host: Host, limits: Meter
    ) -> Outcome:
        """Run one frame, charging `limits`. Whatever the actor does, the result is an `Outcome`.

        With no handler, only the module's body runs: the deployment of an actor without a constructor.
        The caller rolls back a failed frame, and charges for the payload and the output.
        """

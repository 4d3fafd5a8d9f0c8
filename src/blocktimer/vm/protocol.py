"""The seam between the ledger and whatever runs actors."""

from collections.abc import Mapping
from typing import Any, Protocol, Self, TypeVar, runtime_checkable

from msgspec import Struct

from blocktimer.fees.meter import Meter
from blocktimer.primitives.address import Address
from blocktimer.primitives.execution import Outcome, Trigger
from blocktimer.rules.versions import NEWEST, PROTOCOL_1, Rules
from blocktimer.vm.actor.host import Host, Value
from blocktimer.vm.actor.syntax.codecs import Codec

__all__ = [
    "MAX_CALL_DEPTH",
    "MAX_SOURCE_BYTES",
    "Code",
    "Codec",
    "Context",
    "Executor",
    "Host",
    "Sandboxed",
    "SavesCode",
    "Value",
    "codec_of",
    "storage_codec_of",
]

MAX_SOURCE_BYTES = NEWEST.limits.source_bytes
MAX_CALL_DEPTH = NEWEST.limits.call_depth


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
    rules: Rules = PROTOCOL_1
    """`rules.text_for_actors(refusal)` is all that the actor may learn of a refusal's message."""
    ends_job: bool = False
    """True in the first frame of a job's answer, whose handler the actor named and which may be private."""


class Code(Protocol):
    """Prepared source. It may also have `codecs` and `stores_cbor`; without them, all its bytes are raw."""

    @property
    def handlers(self) -> frozenset[str]:
        """The names that can be called after deployment, as far as the source shows them."""

    @property
    def self_only_handlers(self) -> frozenset[str]:
        """Those of `handlers` that refuse every sender but the actor itself. The chain guards
        `handle_timer` if it is here, and the rest are for warnings."""

    @property
    def constructor(self) -> str | None:
        """`init`, `deploy` or None."""

    @property
    def uses_sdk(self) -> bool: ...


def codec_of(code: Code, handler: str) -> Codec:
    """How a handler takes its payload and gives its output."""
    codecs: Mapping[str, Codec] = getattr(code, "codecs", {})
    return codecs.get(handler, "raw")


def storage_codec_of(code: Code) -> Codec:
    return "cbor" if getattr(code, "stores_cbor", False) else "raw"


CodeT = TypeVar("CodeT", bound=Code)
CodeT_co = TypeVar("CodeT_co", bound=Code, covariant=True)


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


@runtime_checkable
class SavesCode(Protocol[CodeT]):
    """An executor whose `prepare` is slow can offer these, and the chain then keeps its results."""

    @property
    def code_format(self) -> bytes:
        """Changes with anything that could change what `prepare` makes."""

    def save(self, code: CodeT) -> bytes: ...

    def restore(self, saved: bytes, source: str, filename: str) -> CodeT:
        """What `prepare` would give. `saved` is whole, of this source and of this format."""


@runtime_checkable
class Sandboxed(Protocol[CodeT_co]):
    """An executor that strangers may use. Actors run inside a guest, which the parameter `guest` names."""

    @property
    def guest(self) -> str:
        """The guest's hash, in hexadecimal."""

    def with_guest(self, guest: str) -> Self: ...

    def size_of(self, code: Any) -> int:
        """The bytes of memory that prepared code holds. A stranger can make it far more than the source."""

    def start(self) -> None:
        """Load the guest now, or raise `Incompatible`. Otherwise its first use does."""

    def prepare_paid(self, source: str, filename: str, meter: Meter) -> CodeT_co:
        """`prepare`, charging the meter also for source that it refuses. May raise `OutOfGas`."""

    def prepare_deployed(self, source: str, filename: str) -> CodeT_co:
        """For source that a chain has accepted. If this guest refuses it, each of its frames fails."""

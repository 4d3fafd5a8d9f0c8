"""What a chain fixes at genesis. It lies in the state, so exports and state sync carry it."""

import sys
from typing import Any

import msgspec

from blocktimer.primitives.address import Address
from blocktimer.primitives.codec import Decoder, encode
from blocktimer.primitives.errors import Incompatible, StorageError
from blocktimer.primitives.hashing import keccak256
from blocktimer.primitives.times import DEFAULT_BLOCK_TIME_MS
from blocktimer.rules.params import Params
from blocktimer.rules.versions import rules_for
from blocktimer.state import State, keys
from blocktimer.vm.executors import executor_name
from blocktimer.vm.protocol import Executor, Sandboxed

PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


class Identity(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    chain_id: int
    genesis_time_ms: int
    dev: bool
    """A dev chain has a faucet, and its blocks may hold unsigned transactions."""
    executor: str
    fee_recipient: Address
    """Gets the tips of a block that names nobody else."""
    validators: tuple[tuple[bytes, Address], ...] = ()
    """Each validator's consensus address, with its fee address, until the state holds the set."""
    python_version: str | None = None
    block_time_ms: int = DEFAULT_BLOCK_TIME_MS

    def __post_init__(self) -> None:
        # msgspec knows a default by identity, so an equal copy of it would be encoded, and change the root.
        if self.block_time_ms == DEFAULT_BLOCK_TIME_MS:
            msgspec.structs.force_setattr(self, "block_time_ms", DEFAULT_BLOCK_TIME_MS)

    @property
    def executor_name(self) -> str:
        return executor_name(self.executor)

    def instance_id(self) -> bytes:
        return keccak256(encode(self))


_identities: Decoder[Identity] = Decoder(Identity)


def save_identity(state: State, identity: Identity) -> None:
    state.set(keys.IDENTITY, encode(identity))


def load_identity(state: State) -> Identity:
    if (record := state.get(keys.IDENTITY)) is None:
        raise StorageError("the state holds no chain; restore it from an export or a backup")
    return _identities.decode(record)


def check_can_run(identity: Identity, params: Params, executor: Executor[Any]) -> None:
    rules_for(params)
    if identity.executor != executor.fingerprint:
        raise Incompatible(
            f"the chain runs on executor {identity.executor_name!r}, "
            f"not {executor_name(executor.fingerprint)!r}; open it with the executor that made it"
        )
    if isinstance(executor, Sandboxed) != (params.guest is not None):
        raise Incompatible(
            f"the chain's parameter guest does not go with executor {identity.executor_name!r}; "
            "open it with the executor that made it"
        )
    if identity.python_version not in (None, PYTHON_VERSION):
        raise Incompatible(
            f"the chain runs on Python {identity.python_version}, not {PYTHON_VERSION}; use that version"
        )

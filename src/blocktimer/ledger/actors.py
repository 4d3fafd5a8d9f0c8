"""Deployed actors: their records, their prepared code and their storage."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from blocktimer.primitives.address import ADDRESS_BYTES, Address, short
from blocktimer.primitives.errors import DamagedRecord, Incompatible, InvalidActor
from blocktimer.primitives.hashing import keccak256
from blocktimer.state import State, keys, prefix_end
from blocktimer.vm.protocol import Code, Executor

MAX_KEY_BYTES = 1_024
INLINE_KEY_BYTES = 64
_CACHED_ACTORS = 4_096


class Actors:
    def __init__(
        self, state: State, executor: Executor[Any], find_filename: Callable[[Address], str | None]
    ) -> None:
        self._state = state
        self.executor = executor
        self._find_filename = find_filename
        self.new_filenames: dict[Address, str] = {}
        """Those of the open block's deployments. History has the rest."""
        self.prepare: Callable[[str, str], Code] = lru_cache(_CACHED_ACTORS // 4)(executor.prepare)
        self._loaded = lru_cache(_CACHED_ACTORS)(self._load)

    def exists(self, address: Address) -> bool:
        return self._state.get(keys.ACTOR + address) is not None

    def addresses(self, *, start: Address = b"") -> Iterator[Address]:
        return (key[1:] for key, _ in self._state.scan(keys.ACTOR + start, prefix_end(keys.ACTOR)))

    def place(self, address: Address, deployer: Address, source: str, filename: str) -> None:
        code_hash = keccak256(text := source.encode())
        self._state.set(keys.CODE + code_hash, text)
        self._state.set(keys.ACTOR + address, deployer + code_hash)
        self.new_filenames[address] = filename

    def find(self, address: Address) -> tuple[Code, Address] | None:
        """An actor's code and its deployer."""
        record = self._state.get(keys.ACTOR + address)
        return None if record is None else self._loaded(address, record)

    def source(self, address: Address) -> str | None:
        if (record := self._state.get(keys.ACTOR + address)) is None:
            return None
        text = self._state.get(keys.CODE + (code_hash := record[ADDRESS_BYTES:]))
        if text is None or keccak256(text) != code_hash:
            raise DamagedRecord(f"the code of actor {short(address)} does not match its hash")
        return text.decode(errors="replace")

    def filename(self, address: Address) -> str:
        return self.new_filenames.get(address) or self._find_filename(address) or "actor.py"

    def _load(self, address: Address, record: bytes) -> tuple[Code, Address]:
        try:
            return self.prepare(self.source(address) or "", self.filename(address)), record[:ADDRESS_BYTES]
        except InvalidActor as error:
            raise Incompatible(
                f"actor {short(address)} is deployed, but does not load here: {error}"
            ) from None


def _slot(actor: Address, key: bytes) -> bytes:
    name = key if len(key) <= INLINE_KEY_BYTES else key[:INLINE_KEY_BYTES] + keccak256(key)
    return keys.ACTOR_STORAGE + actor + name


def _split(stored: bytes) -> tuple[bytes, bytes]:
    """A long key is stored ahead of its value, as its slot holds only the first bytes."""
    end = 2 + int.from_bytes(stored[:2])
    return stored[2:end], stored[end:]


def read_storage(state: State, actor: Address, key: bytes) -> bytes | None:
    if len(key) <= INLINE_KEY_BYTES:
        return state.get(keys.ACTOR_STORAGE + actor + key)
    stored = state.get(_slot(actor, key))
    return None if stored is None else _split(stored)[1]


def write_storage(state: State, actor: Address, key: bytes, value: bytes | None) -> None:
    if value is None:
        state.delete(_slot(actor, key))
    else:
        state.set(
            _slot(actor, key), value if len(key) <= INLINE_KEY_BYTES else len(key).to_bytes(2) + key + value
        )


def scan_storage(
    state: State, actor: Address, prefix: bytes = b"", after: bytes | None = None
) -> Iterator[tuple[bytes, bytes]]:
    """(key, value) in key order; keys that share their first 64 bytes go by hash. `prefix` has at most 64."""
    start, skipped = _slot(actor, prefix), len(_slot(actor, b""))
    for slot, stored in state.scan(
        start if after is None else max(start, _slot(actor, after) + b"\0"), prefix_end(start)
    ):
        yield (slot[skipped:], stored) if len(slot) - skipped <= INLINE_KEY_BYTES else _split(stored)

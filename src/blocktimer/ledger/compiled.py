"""Prepared code, in memory and on disk. Nobody pays for preparing an actor again, so it has to be rare.

No result depends on what is kept here.
"""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, NamedTuple, cast

from blocktimer.fees.meter import Meter
from blocktimer.ledger.history import COMPILED, Records
from blocktimer.primitives.bounded import BoundedCache
from blocktimer.primitives.errors import BrokenInvariant
from blocktimer.state import Store, Table
from blocktimer.vm.protocol import Code, CodeT, Executor, Sandboxed, SavesCode

MAX_LOADED_BYTES = 32 * 1024 * 1024
"""With `OVERHEAD_BYTES` for each. Outside a sandbox the source is counted, and code is several times that."""
OVERHEAD_BYTES = 4_096
_SEAL_BYTES = 32

CodeKey = tuple[bytes, str, str]
"""The hash of a source, the name of its file, and the guest that it is prepared for, if any."""


class Payment(NamedTuple):
    """Who pays for compiling a deployment."""

    meter: Meter
    prepaid: int
    """The cycles that the source's bytes have already cost."""


class CompiledCode:
    """That of one executor, and so of one guest."""

    def __init__(self, executor: Executor[Any], store: Store) -> None:
        self.executor, self._store = executor, store
        self.sandbox: Sandboxed[Any] | None = executor if isinstance(executor, Sandboxed) else None
        self.guest = self.sandbox.guest if self.sandbox else ""
        self.saver: SavesCode[Any] | None = executor if isinstance(executor, SavesCode) else None
        self.loaded = BoundedCache[CodeKey, Code](MAX_LOADED_BYTES)
        """A ledger shares it with its forks, whichever guest each is in."""
        self._prepare = self.sandbox.prepare_deployed if self.sandbox else executor.prepare
        self._unsaved: dict[bytes, Code] = {}
        self._on_trial: dict[CodeKey, tuple[Code, int]] = {}
        """The open block's sandboxed deployments. A free estimate must push nothing out of `loaded`."""

    def in_guest(self, guest: str) -> "CompiledCode":
        if self.sandbox is None:
            raise BrokenInvariant("a chain without a sandbox names a guest")
        moved = CompiledCode(cast(Executor[Any], self.sandbox.with_guest(guest)), self._store)
        moved.loaded, moved.saver = self.loaded, self.saver and moved.saver
        return moved

    def deploy(self, key: CodeKey, source: str, payment: Payment | None) -> Code:
        """A sandbox compiles each deployment afresh, so that its cycles never show what is kept."""
        if self.sandbox is None:
            return self.load(key, source)
        code_hash, filename, _ = key
        code: Code = (
            _prepare_paid(self.sandbox, source, filename, payment)
            if payment
            else self.executor.prepare(source, filename)
        )
        self._unsaved[code_hash], self._on_trial[key] = code, (code, self._size(code, source))
        return code

    def load(self, key: CodeKey, source: str) -> Code:
        """Outside a sandbox, raises `InvalidActor` if the source cannot be prepared."""
        if key in self._on_trial:
            return self._on_trial[key][0]
        code_hash, filename, _ = key
        code, saved = self.loaded.get(key), self._saved(code_hash)
        if code is None:
            if self.saver and saved is not None:
                code = self.saver.restore(saved, source, filename)
            else:
                code = self._prepare(source, filename)
            self.loaded.keep(key, code, self._size(code, source))
        if self.saver and saved is None:
            self._unsaved[code_hash] = code
        return code

    def lacks(self, code_hash: bytes) -> bool:
        return self.saver is not None and self._saved(code_hash) is None

    def take_records(self, is_deployed: Callable[[bytes], bool]) -> Records:
        """What to write beside the next block. A deployment that failed leaves nothing."""
        unsaved, self._unsaved = self._unsaved, {}
        records: Records = {}
        for code_hash, code in unsaved.items():
            if self.saver and is_deployed(code_hash):
                saved = self.saver.save(code)
                records[self._place(code_hash)] = _seal(self.saver, code_hash, saved) + saved
        for key, (code, size) in self._on_trial.items():
            if is_deployed(key[0]):
                self.loaded.keep(key, code, size)
        return records

    def block_closed(self) -> None:
        self._on_trial.clear()

    def _size(self, code: Code, source: str) -> int:
        return OVERHEAD_BYTES + (self.sandbox.size_of(code) if self.sandbox else len(source))

    def _place(self, code_hash: bytes) -> bytes:
        """Each guest has its own, so that a node can prepare for the next one while it runs the last."""
        return COMPILED + code_hash + bytes.fromhex(self.guest)

    def _saved(self, code_hash: bytes) -> bytes | None:
        """None also for a record that is damaged, or that another release or Python made."""
        if self.saver is None or (record := self._store.get(Table.HISTORY, self._place(code_hash))) is None:
            return None
        seal, saved = record[:_SEAL_BYTES], record[_SEAL_BYTES:]
        return saved if seal == _seal(self.saver, code_hash, saved) else None


def _prepare_paid(sandbox: Sandboxed[CodeT], source: str, filename: str, payment: Payment) -> CodeT:
    """Only what goes beyond the prepayment is charged, whether the source is accepted or not."""
    inner = Meter(payment.prepaid + payment.meter.cycles_left, 0)
    try:
        return sandbox.prepare_paid(source, filename, inner)
    finally:
        # If the inner meter ran out, this is more than the payer has left, so that one runs out too.
        payment.meter.charge(max(0, payment.meter.cycles_left - inner.cycles_left))


def _seal(saver: SavesCode[Any], code_hash: bytes, saved: bytes) -> bytes:
    return sha256(saver.code_format + code_hash + saved).digest()

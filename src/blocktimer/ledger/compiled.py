"""Prepared code, in memory and on disk. Nobody pays for preparing an actor again, so it has to be rare.

No result depends on what is kept here.
"""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

from blocktimer.ledger.history import COMPILED, Records
from blocktimer.primitives.bounded import BoundedCache
from blocktimer.state import Store, Table
from blocktimer.vm.protocol import Code, Executor, SavesCode

MAX_LOADED_BYTES = 32 * 1024 * 1024
"""Counted in source, with `OVERHEAD_BYTES` for each. Loaded code is several times larger."""
OVERHEAD_BYTES = 4_096
_SEAL_BYTES = 32

CodeKey = tuple[bytes, str]
"""The hash of a source, and the name of its file."""


class CompiledCode:
    def __init__(self, executor: Executor[Any], store: Store) -> None:
        self._executor, self._store = executor, store
        self.saver: SavesCode[Any] | None = executor if isinstance(executor, SavesCode) else None
        self.loaded = BoundedCache[CodeKey, Code](MAX_LOADED_BYTES)
        """A ledger shares it with its forks."""
        self._unsaved: dict[bytes, Code] = {}

    def load(self, key: CodeKey, source: str) -> Code:
        """Raises `InvalidActor` if the source cannot be prepared."""
        code_hash, filename = key
        code, saved = self.loaded.get(key), self._saved(code_hash)
        if code is None:
            if self.saver and saved is not None:
                code = self.saver.restore(saved, source, filename)
            else:
                code = self._executor.prepare(source, filename)
            self.loaded.keep(key, code, len(source) + OVERHEAD_BYTES)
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
                records[COMPILED + code_hash] = _seal(self.saver, code_hash, saved) + saved
        return records

    def _saved(self, code_hash: bytes) -> bytes | None:
        """None also for a record that is damaged, or that another release or Python made."""
        if self.saver is None or (record := self._store.get(Table.HISTORY, COMPILED + code_hash)) is None:
            return None
        seal, saved = record[:_SEAL_BYTES], record[_SEAL_BYTES:]
        return saved if seal == _seal(self.saver, code_hash, saved) else None


def _seal(saver: SavesCode[Any], code_hash: bytes, saved: bytes) -> bytes:
    return sha256(saver.code_format + code_hash + saved).digest()

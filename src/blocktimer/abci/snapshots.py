"""The snapshots that a node serves. Each is an export, with the hashes of its chunks in a second file."""

import logging
import os
import threading
from hashlib import sha256
from pathlib import Path
from typing import Any

from blocktimer.ledger.export import export_lines
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.errors import StorageError

FORMAT = 1
CHUNK_BYTES = 4 * 1024 * 1024
HASH_BYTES = 32
SNAPSHOT_INTERVAL = 1_000
KEEP_SNAPSHOTS = 3

_log = logging.getLogger(__name__)


class Snapshots:
    def __init__(self, path: Path, interval: int = SNAPSHOT_INTERVAL, keep: int = KEEP_SNAPSHOTS) -> None:
        self._path, self._interval, self._keep = path, interval, keep
        self._writer: threading.Thread | None = None
        self._closing = False

    def after_commit(self, ledger: Ledger) -> None:
        """Forking takes constant time, and the rest happens beside consensus. A busy writer skips a turn."""
        if self._interval and ledger.height % self._interval == 0 and not self._is_writing():
            fork = ledger.fork(sealed_only=True)
            self._writer = threading.Thread(target=self._take, args=(fork,), name="snapshot", daemon=True)
            self._writer.start()

    def descriptions(self) -> list[dict[str, Any]]:
        described = []
        for height in self._heights():
            try:
                hashes = self._file(height, "hashes").read_bytes()
            except OSError:  # Pruned just now.
                continue
            chunks, digest = len(hashes) // HASH_BYTES, sha256(hashes).digest()
            described.append(
                {"height": height, "format": FORMAT, "chunks": chunks, "hash": digest, "metadata": hashes}
            )
        return described

    def chunk(self, height: int, index: int) -> bytes:
        """Empty if there is no such chunk, which sends the peer to another node."""
        try:
            with self._file(height, "jsonl").open("rb") as file:
                file.seek(index * CHUNK_BYTES)
                return file.read(CHUNK_BYTES)
        except OSError:
            return b""

    def oldest_height(self) -> int | None:
        """Of those that are served or being written."""
        return min(self._heights("jsonl"), default=None)

    def wait(self) -> None:
        if self._writer:
            self._writer.join()

    def close(self) -> None:
        self._closing = True
        self.wait()

    def _is_writing(self) -> bool:
        return self._writer is not None and self._writer.is_alive()

    def _take(self, fork: Ledger) -> None:
        try:
            try:
                self._write(fork)
            finally:
                fork.close()
                self._prune()
        except (OSError, StorageError) as error:
            _log.warning("No snapshot of height %d was kept: %s", fork.height, error)

    def _write(self, fork: Ledger) -> None:
        with self._file(fork.height, "jsonl").open("w+b") as file:
            for line in export_lines(fork, only_agreed=True):
                if self._closing:
                    return
                file.write(line)
            file.seek(0)
            os.fsync(file.fileno())
            hashes = b"".join(sha256(chunk).digest() for chunk in iter(lambda: file.read(CHUNK_BYTES), b""))
        # The hashes appear last and at once: an export without them is never offered.
        with (partial := self._file(fork.height, "partial")).open("wb") as file:
            file.write(hashes)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self._file(fork.height, "hashes"))
        fields = {"height": fork.height, "chunks": len(hashes) // HASH_BYTES}
        _log.info("Wrote a snapshot of height %(height)d; chunks: %(chunks)d", fields)

    def _prune(self) -> None:
        kept = self._heights()[: self._keep]
        for suffix in ("hashes", "jsonl", "partial"):
            for height in set(self._heights(suffix)).difference(kept):
                self._file(height, suffix).unlink()

    def _heights(self, suffix: str = "hashes") -> list[int]:
        stems = (file.stem for file in self._path.glob(f"*.{suffix}"))
        return sorted((int(stem) for stem in stems if stem.isascii() and stem.isdigit()), reverse=True)

    def _file(self, height: int, suffix: str) -> Path:
        return self._path / f"{height}.{suffix}"

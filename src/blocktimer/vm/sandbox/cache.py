"""The folder that keeps guests and their native code. A file in it is whole or absent."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from blocktimer.primitives.errors import StorageError
from blocktimer.vm.sandbox import progress

VARIABLE = "BLOCKTIMER_CACHE"
_QUIET_SECONDS = 2


def folder(name: str) -> Path:
    return Path(os.environ.get(VARIABLE) or user_cache_path("blocktimer", appauthor=False)) / name


@contextmanager
def writing(name: str) -> Iterator[None]:
    """One process at a time may add to a folder, and the others wait and find its work."""
    path = folder(name)
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _locked(FileLock(path / "lock")):
            yield
    except OSError as error:
        raise unusable(f"cannot write to the cache {path}: {error.strerror}") from None


@contextmanager
def _locked(lock: FileLock) -> Iterator[None]:
    try:
        try:
            lock.acquire(timeout=_QUIET_SECONDS)
        except Timeout:
            with progress.showing(progress.WAITING):
                lock.acquire()
        yield
    finally:
        lock.release()


def put(path: Path, data: bytes) -> None:
    """Only while `writing`. The next write takes the place of one that was killed."""
    unfinished = path.with_name("unfinished")
    try:
        unfinished.write_bytes(data)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def require_private(path: Path) -> None:
    """Whoever can write native code here can run it as this user."""
    if sys.platform == "win32":
        return
    found = path.stat()
    if found.st_uid not in (0, os.getuid()) or found.st_mode & stat.S_IWOTH:
        raise unusable(f"another user can write to the cache {path}, which holds native code")


def unusable(why: str) -> StorageError:
    return StorageError(f"{why}; set {VARIABLE} to a folder of your own with 100 MB free")

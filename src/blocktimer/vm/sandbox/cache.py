"""The folder that keeps guests and their native code. A file in it is whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from blocktimer.primitives.errors import StorageError

_VARIABLE = "BLOCKTIMER_CACHE"


def folder(name: str) -> Path:
    return Path(os.environ.get(_VARIABLE) or user_cache_path("blocktimer", appauthor=False)) / name


@contextmanager
def writing(name: str) -> Iterator[None]:
    """One process at a time may add to a folder, and the others wait and find its work."""
    path = folder(name)
    try:
        # Native code is loaded from here, so nobody else may write to it.
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path / "lock"):
            yield
    except OSError as error:
        why = f"cannot write to the cache {path}: {error.strerror}"
        raise StorageError(f"{why}; make room there, or set {_VARIABLE} to another folder") from None


def put(path: Path, data: bytes) -> None:
    """Only while `writing`. The next write takes the place of one that was interrupted."""
    unfinished = path.with_name("unfinished")
    unfinished.write_bytes(data)
    unfinished.replace(path)

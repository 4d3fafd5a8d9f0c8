"""Reading a data folder without the right to write to it.

LMDB keeps a writer off the pages of a reader that has signed its table of readers. One that may not sign
has to keep writers out, or else read a copy.
"""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from blocktimer.primitives.errors import StorageError
from blocktimer.state import data_file
from blocktimer.state.folder import DATA_FILE, READERS_FILE

_TRIES = 5


def is_outsider(path: Path) -> bool:
    table = path / READERS_FILE
    return not os.access(table if table.exists() else path, os.W_OK)


def still_folder(path: Path, descriptor: int, resources: ExitStack) -> Path:
    """A folder whose data file nobody changes until the descriptor and the resources are closed."""
    import fcntl  # Not at the top: chains in memory also run where there is no such module.

    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return _copy(path, Path(resources.enter_context(TemporaryDirectory(prefix="blocktimer-"))))
    return path


def _copy(path: Path, scratch: Path) -> Path:
    for _ in range(_TRIES):
        try:
            shutil.copyfile(path / DATA_FILE, scratch / DATA_FILE)
        except PermissionError:
            raise
        except OSError as error:
            raise _cannot_copy(path, f"{scratch.parent} cannot hold one ({error.strerror})") from None
        # LMDB leaves the pages of the last two commits alone, and the copy takes its head first.
        if data_file.last_commit(path) <= data_file.last_commit(scratch) + 1:
            return scratch
    raise _cannot_copy(path, "it changes too fast for that")


def _cannot_copy(path: Path, cause: str) -> StorageError:
    return StorageError(
        f"a node is writing to {path}, so this user has to read a copy, and {cause}; read through the "
        f"node's API, or let this user write to {path / READERS_FILE}, which holds no data"
    )

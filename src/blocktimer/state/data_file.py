"""The LMDB file of a data folder: making it, opening it safely, growing it, and naming its faults.

The file is always lengthened before its map is. A file shorter than the map it records has
therefore lost its tail, and is refused before a read of the missing pages could kill the process.
"""

from pathlib import Path

import lmdb

from blocktimer.primitives.errors import StorageError
from blocktimer.state.folder import DATA_FILE, damaged, extend_data_file, refused_by_system
from blocktimer.state.store import Table

FIRST_MAP_BYTES = 256 << 10
MAX_GROWTH_BYTES = 256 << 20
# A writer takes two places at each commit, so the table is far larger than live readers will fill.
MAX_READERS = 1_024
TABLE_NAMES = [table.name.lower().encode() for table in Table]

_DAMAGE = (
    lmdb.CorruptedError,
    lmdb.IncompatibleError,
    lmdb.InvalidError,
    lmdb.NotFoundError,
    lmdb.PageNotFoundError,
    lmdb.VersionMismatchError,
)


def create_data_file(path: Path) -> None:
    with lmdb.open(str(path), map_size=FIRST_MAP_BYTES, max_dbs=len(Table)) as environment:
        for name in TABLE_NAMES:
            environment.open_db(name)
    extend_data_file(path, FIRST_MAP_BYTES)


def open_data_file(path: Path, *, readonly: bool, signs: bool = True) -> lmdb.Environment:
    """A reader that does not sign the table of readers is not kept safe from a writer."""
    # A map size of 0 adopts the recorded one. Reading ahead only hurts lookups of random keys.
    environment = lmdb.open(
        str(path),
        map_size=0,
        max_dbs=len(Table),
        max_readers=MAX_READERS,
        readonly=readonly,
        lock=signs,
        create=False,
        readahead=False,
    )
    expected, found = environment.info()["map_size"], (path / DATA_FILE).stat().st_size
    if found < expected:
        environment.close()
        raise damaged(path, f"its data file {DATA_FILE} is truncated to {found:,} of {expected:,} bytes")
    environment.reader_check()  # A process that was killed has not given up its place among the readers.
    return environment


def last_commit(path: Path) -> int:
    """Safe beside a writer, as it reads only the file's head."""
    with lmdb.open(str(path), map_size=0, readonly=True, lock=False, create=False) as environment:
        return environment.info()["last_txnid"]


def begin_snapshot(environment: lmdb.Environment) -> "lmdb.Transaction[bytes]":
    while True:
        try:
            return environment.begin()
        except lmdb.MapResizedError:  # The writer grew the map just after this reader opened it.
            environment.set_mapsize(0)


def grow(environment: lmdb.Environment, path: Path) -> None:
    """No transaction may be open."""
    size = environment.info()["map_size"]
    size += min(size, MAX_GROWTH_BYTES)
    extend_data_file(path, size)
    environment.set_mapsize(size)


def explain(path: Path, error: lmdb.Error | OSError) -> StorageError:
    if isinstance(error, _DAMAGE):
        return damaged(path, f"its data file {DATA_FILE} is truncated or holds something else")
    if isinstance(error, OSError):
        return refused_by_system(path, error.errno)
    if isinstance(error, lmdb.ReadersFullError):
        return StorageError(f"the data folder {path} has too many readers at once; close some of them")
    if error.code > 0:
        return refused_by_system(path, error.code)
    return StorageError(f"cannot use the data folder {path} ({error}); close it and open it again")

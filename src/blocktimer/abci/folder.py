"""A replica's data folder: the chain, the snapshots that it serves, and a scratch area for a restore."""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from blocktimer.ledger.folder import (
    REPLICA_CHAIN,
    REPLICA_MARKER,
    create_folder,
    is_replica_folder,
    open_ledger,
)
from blocktimer.ledger.identity import PYTHON_VERSION
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.signing import is_signed_by_sender
from blocktimer.primitives.errors import Incompatible, StorageError
from blocktimer.state import State, folder


class ReplicaFolder:
    def __init__(self, path: Path, keep_blocks: int | None = None, skip_upgrades: Iterable[int] = ()) -> None:
        self.path, self.keep_blocks, self._skip_upgrades = path, keep_blocks, frozenset(skip_upgrades)
        self.chain, self.snapshots, self.scratch = path / REPLICA_CHAIN, path / "snapshots", path / "scratch"
        try:
            folder.require_folder(path, create=True)
            self._check_is_ours()
            self._lock = folder.lock_for_writing(path)
            (path / REPLICA_MARKER).touch()
            self.snapshots.mkdir(exist_ok=True)
            self.clear_scratch()
        except OSError as error:
            raise folder.refused_by_system(path, error.errno) from None

    def _check_is_ours(self) -> None:
        """The scratch area gets cleared, so it must not be something of the user's that shares its name."""
        if (name := foreign_entry(self.path)) and not is_replica_folder(self.path):
            raise StorageError(
                f"{self.path} holds {name!r}, and is not a data folder of `blocktimer abci`; "
                "name a new or empty folder"
            )

    def open_chain(self) -> Ledger | None:
        if not self.chain.exists():
            return None
        ledger = open_ledger(self.chain, verifier=is_signed_by_sender, keep_blocks=self.keep_blocks)
        try:
            self._check(ledger)
            ledger.make_ready()
        except BaseException:
            ledger.close()
            raise
        return ledger

    def draft_chain(self, fill: Callable[[State], object]) -> None:
        """Build a chain aside. Until `adopt_draft`, a crash or a refusal leaves nothing of it."""

        def fill_and_check(state: State) -> None:
            fill(state)
            self._check(Ledger(state))

        create_folder(self.scratch / "draft", fill_and_check)

    def _check(self, ledger: Ledger) -> None:
        ledger.skipped_upgrades = self._skip_upgrades
        check_can_replicate(ledger)

    def adopt_draft(self) -> None:
        if self.chain.exists():
            self.chain.rename(self.scratch / "replaced")
        (self.scratch / "draft").rename(self.chain)
        folder.sync(self.path)
        self.clear_scratch()

    def clear_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)

    def close(self) -> None:
        os.close(self._lock)


def foreign_entry(path: Path) -> str | None:
    """The name of something in a folder that should be empty."""
    names = {entry.name for entry in path.iterdir()}
    return min(names - {"lost+found", ".DS_Store"}, default=None)


def check_can_replicate(ledger: Ledger) -> None:
    if ledger.identity.dev:
        raise Incompatible('a dev chain takes unsigned transactions; leave "dev" out of a network\'s genesis')
    if ledger.identity.python_version is None and ledger.params.guest is None:
        raise Incompatible(
            f'all nodes of a network run one Python version; add "python_version": "{PYTHON_VERSION}" '
            'to its genesis, or use "executor": "sandbox"'
        )
    # The next block's, so that a node which stopped for an upgrade can start with the new version.
    ledger.check_sdk(ledger.next_block())

"""Getting ready for a guest that governance has named, beside the blocks that come before its height.

A move makes every actor's stored code useless, and nobody pays for compiling it again. Left to the
blocks after the move, one of them could have to compile hundreds of actors.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from blocktimer.ledger import config
from blocktimer.node.core import Core
from blocktimer.primitives.errors import BlocktimerError
from blocktimer.state import Table

POLL_SECONDS = 2.0
_STOPPING_SECONDS = 2.0

_log = logging.getLogger(__name__)


class GuestPreparer:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._seen: dict[str, set[bytes]] = defaultdict(set)
        """By guest, the sources that need no more work."""
        self._settled: str | None = None
        """Under the guest in force, each new deployment stores its own code, so one pass is enough."""
        self._warned: set[str] = set()
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="next guest", daemon=True)
        thread.start()
        try:
            yield
        finally:
            with self._core.lock:
                self._stopping.set()
            # Loading a guest cannot be cut short, and writes nothing to the chain.
            thread.join(_STOPPING_SECONDS)

    def prepare(self) -> None:
        """One pass over the guest in force and those to come."""
        if (ledger := self._core.ledger) is None or ledger.params.guest is None:
            return
        with self._core.view() as sealed:
            in_force, coming = sealed.params.guest, config.coming_guests(sealed.state)
        if in_force and in_force != self._settled and self._try(in_force):
            self._settled = in_force
            del self._seen[in_force]
        for guest in coming:
            self._try(guest)

    def _run(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self.prepare()
            except BlocktimerError:
                continue  # The chain is being replaced or closed.

    def _try(self, guest: str) -> bool:
        try:
            self._compile_for(guest)
        except BlocktimerError as error:
            if guest not in self._warned and not self._stopping.is_set():
                self._warned.add(guest)
                _log.warning("This node is not ready for a change of guest: %s", error)
            return False
        return True

    def _compile_for(self, guest: str) -> None:
        with self._core.view() as fork:
            fork.guests.keep(guest)
            fork.start_guest(guest)
            for records in fork.actors.missing_code(self._seen[guest]):
                with self._core.lock:
                    if self._stopping.is_set():
                        return
                    self._core.require_ledger().state.store.write({Table.HISTORY: records})

"""Child processes that do not outlive this one, even if it is killed."""

import subprocess
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from blocktimer.abci.setup.cometbft import environment

_GRACE_SECONDS = 20
_TAIL_BYTES = 8_192
# The guardian leads the children's process group. Its input ends when we do, and then it ends the group.
_GUARDIAN = "trap '' TERM HUP; read _; kill -s TERM 0; sleep 5; kill -s KILL 0"

Child = subprocess.Popen[bytes]


class Children:
    """They have a process group of their own, so Ctrl-C reaches only us, and we stop them in order."""

    def __init__(self) -> None:
        self._guardian = subprocess.Popen(
            ["/bin/sh", "-c", _GUARDIAN],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._started: list[Child] = []

    def start(self, command: Sequence[str | Path], log: Path) -> Child:
        with log.open("ab") as output:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment(),
                process_group=self._guardian.pid,
            )
        self._started.append(child)
        return child

    def close(self) -> None:
        stop(self._started)
        self._guardian.kill()
        self._guardian.communicate()


def stop(children: Iterable[Child]) -> None:
    """Ask them all to end, and kill those that take too long."""
    running = [child for child in children if child.poll() is None]
    for child in running:
        child.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in running:
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(0, deadline - time.monotonic()))
        child.kill()
        child.wait()


def last_words(log: Path) -> str:
    """The line that names the cause: Go prints it before its traceback, and Python after."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").strip().splitlines() or ["nothing"]
    return next((line for line in reversed(lines) if line.startswith("panic:")), lines[-1])[:500]

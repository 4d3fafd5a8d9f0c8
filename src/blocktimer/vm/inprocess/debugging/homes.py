"""Where this process read each actor from. No chain, and so no actor, learns of it."""

import linecache
import tokenize
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from blocktimer.primitives.address import Address
from blocktimer.vm.actor.syntax.source import Source, normalised
from blocktimer.vm.inprocess.program import Program
from blocktimer.vm.protocol import Context

_homes: dict[tuple[int, str], Path] = {}


def note_home(text: str, filename: str, path: Path) -> None:
    _homes[hash(normalised(text)), filename] = path.absolute()


class Homes:
    """Those of one chain's actors. Two files may hold the same text, so each actor keeps its own."""

    def __init__(self) -> None:
        self._known: dict[Address, tuple[Program, Path | None]] = {}

    def of(self, program: Program, context: Context) -> Path | None:
        """None for source that was given as text."""
        known = self._known.get(context.actor)
        if known is None or known[0] is not program or context.creating:
            home = _homes.get((hash(program.source.text), program.source.filename))
            known = self._known[context.actor] = program, home
        return known[1]


def traced_name(file: Source, home: Path | None) -> str:
    """Its path, unless Python's tools would now read something else there."""
    if home is not None:
        with suppress(OSError, SyntaxError, ValueError), tokenize.open(path := home / file.path) as saved:
            if saved.read().rstrip("\n") == file.text.rstrip("\n"):
                return str(path)
    # Not the label, or a debugger's `break` would stop the run that counts too.
    return f"<{file.filename}#{sha256(file.text.encode()).hexdigest()[:8]}>"


def lend_text(file: Source, name: str) -> None:
    """A debugger lists the text that was deployed, also if it has no file or the file is edited meanwhile."""
    lines = [line + "\n" for line in file.text.removesuffix("\n").split("\n")]
    linecache.cache[name] = (len(file.text), None, lines, name)

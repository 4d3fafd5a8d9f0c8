"""Where an actor's cycles go."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from blocktimer.fees.meter import Meter
from blocktimer.vm.actor.syntax.bundle import Bundle

MODULE_BODY = "<module>"


@dataclass
class HandlerProfile:
    """All the runs of one handler, failed ones included.

    Cycles are those spent inside `invoke`: the code, its host calls, and the actors that it calls.
    """

    filename: str
    handler: str
    """`<module>` for the deployment of an actor that has no constructor."""
    source_lines: list[str] = field(repr=False)
    runs: int = 0
    total_cycles: int = 0
    worst_cycles: int = 0
    cycles_by_line: Counter[int] = field(default_factory=Counter)
    """Adds up to `total_cycles`. Line 0 is work outside any line: the SDK's surcharge, saving attributes.
    A folder's lines are numbered through its whole text."""
    source: Bundle | None = field(default=None, repr=False, compare=False)

    def place(self, line: int) -> tuple[str, int]:
        """The path of a line's file in the actor's folder, if it has one, and the line's number there."""
        if self.source is None or not line:
            return "", line
        file, own_line = self.source.locate(line)
        return file.path, own_line

    def text(self, line: int) -> str:
        return self.source_lines[line - 1].strip() if 0 < line <= len(self.source_lines) else ""


class Profile:
    """Filled by `PythonExecutor(profile=...)`. Iterate over it, or index it by `(filename, handler)`."""

    def __init__(self) -> None:
        self._handlers: dict[tuple[str, str], HandlerProfile] = {}

    def __getitem__(self, key: tuple[str, str]) -> HandlerProfile:
        return self._handlers[key]

    def __iter__(self) -> Iterator[HandlerProfile]:
        """The costliest handler first."""
        return iter(sorted(self._handlers.values(), key=lambda entry: -entry.total_cycles))

    def clear(self) -> None:
        self._handlers.clear()

    def record(self, source: Bundle, handler: str | None, cycles_by_line: Counter[int]) -> None:
        key = (source.filename, handler or MODULE_BODY)
        if (entry := self._handlers.get(key)) is None:
            entry = self._handlers[key] = HandlerProfile(*key, source.text.split("\n"), source=source)
        entry.runs += 1
        entry.total_cycles += cycles_by_line.total()
        entry.worst_cycles = max(entry.worst_cycles, cycles_by_line.total())
        entry.cycles_by_line += cycles_by_line


class Recorder:
    """Reads one frame's meter each time the running line changes."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._used = meter.cycles_used
        self.line = 0
        self.cycles_by_line = Counter[int]()

    def move_to(self, line: int) -> None:
        used = self._meter.cycles_used
        self.cycles_by_line[self.line] += used - self._used
        self.line, self._used = line, used

    def charge(self, bill: tuple[int, ...]) -> None:
        """Pay for a basic block, given as line, cycles, line, cycles, and so on."""
        for line, cycles in zip(bill[::2], bill[1::2], strict=True):
            self.move_to(line)
            self._meter.cycles_left -= cycles

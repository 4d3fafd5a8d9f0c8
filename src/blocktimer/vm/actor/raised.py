"""What an actor raised: its causes, its words and the actor's own lines that it passed."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from traceback import walk_tb
from types import FrameType
from typing import NamedTuple

from blocktimer.vm.actor.continuations import as_written
from blocktimer.vm.actor.own_words import words_in
from blocktimer.vm.actor.syntax.bundle import Bundle
from blocktimer.vm.actor.values import is_from_sdk, native_attribute

MAX_MESSAGE = 2_000
MAX_ENTRIES = 20
_MAX_LINE = 200
_NO_TEXT = "(its message could not be made)"

Place = tuple[int, str, int]
"""A line of the actor's whole text, its function, and how many more times it follows itself."""
_LEFT_OUT: Place = (0, "", 0)


class Worded(NamedTuple):
    is_denial: bool
    """Whether the SDK refused the sender."""
    message: str
    own_words: str


def wrapped_by_sdk(error: BaseException) -> Iterator[BaseException]:
    """The error, and then what the SDK was handling when it raised it."""
    yield error
    for _ in range(MAX_ENTRIES):
        if not is_from_sdk(error) or (cause := native_attribute(BaseException, error, "__cause__")) is None:
            return
        yield (error := cause)


def printable(text: str) -> str:
    return str.__str__(text)[:MAX_MESSAGE].encode(errors="backslashreplace").decode()


def worded(error: BaseException, text: str | None) -> Worded:
    """`text` is what the error prints as, if that could be made."""
    name = str.__str__(native_attribute(type, type(error), "__name__"))
    message = f"{name}: {_NO_TEXT if text is None else text}" if text != "" else name
    is_denial = is_from_sdk(error) and name == "PermissionDeniedError"
    return Worded(is_denial, message, words_in(error, name, name if text is None else message))


def places_of(error: BaseException, lines_before: Mapping[str, int]) -> list[Place]:
    return places_in(walk_tb(native_attribute(BaseException, error, "__traceback__")), lines_before)


def places_in(frames: Iterable[tuple[FrameType, int]], lines_before: Mapping[str, int]) -> list[Place]:
    """Those in the files with these labels, outermost first."""
    written = ((*as_written(frame, line), frame.f_code.co_name) for frame, line in frames if line)
    own = [
        (lines_before[label] + line, function) for label, line, function in written if label in lines_before
    ]
    places = [(line, function, len(list(repeats)) - 1) for (line, function), repeats in groupby(own)]
    if len(places) > MAX_ENTRIES:
        places[MAX_ENTRIES // 2 : -MAX_ENTRIES // 2] = [_LEFT_OUT]
    return places


def format_traceback(places: Iterable[Place], source: Bundle) -> str:
    lines, written = [], source.text.split("\n")
    for line, function, more in places:
        if (line, function, more) == _LEFT_OUT:
            lines.append("  ...")
        elif 0 < line <= len(written):
            file, own_line = source.locate(line)
            lines.append(f'  File "{file.filename}", line {own_line}, in {function[:_MAX_LINE]}')
            lines.append(f"    {written[line - 1][: 5 * _MAX_LINE].strip()[:_MAX_LINE]}")
            lines += [f"  [{more} more of the same]"] if more else []
    return "\n".join(["Traceback (most recent call last):", *lines]) if lines else ""

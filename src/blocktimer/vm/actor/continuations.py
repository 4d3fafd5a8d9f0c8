"""Finding the actor's own lines behind the two functions that the SDK makes of a continuation.

The SDK writes each half out as text and compiles that. Its code keeps the numbers of those lines, which an
actor can read, so a table in the half's globals leads back to the lines that the actor's author wrote.
"""

import ast
import re
from collections import deque
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

_HALVES = "$halves"
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SEGMENT, _BRANCH = "# --- segment ", re.compile(r"    (?:el)?if _state == (\d+):")


class Half(NamedTuple):
    written: CodeType
    """That of the `async def`."""
    lines: dict[int, int]
    """The actor's line for each of the half's. The SDK's own preamble has none."""


def describe_half(text: str, compiler: FrameType) -> Half | None:
    """`compiler` is the SDK's frame that is about to compile this text."""
    function, definition = compiler.f_locals.get("func"), compiler.f_locals.get("func_def")
    # Not `inspect.unwrap`, which could run the actor's code.
    while type(function) is FunctionType and "__wrapped__" in vars(function):
        function = vars(function)["__wrapped__"]
    if type(function) is not FunctionType or definition is None:
        return None
    # The SDK has parsed the function alone.
    before = function.__code__.co_firstlineno - 1
    return Half(function.__code__, {made: before + line for made, line in _match(text, definition.body)})


def keep_half(half: Half, code: CodeType, compiler: FrameType) -> None:
    compiler.f_locals["namespace"].setdefault(_HALVES, {})[code.co_filename] = half


def as_written(frame: FrameType, line: int) -> tuple[str, int]:
    """The label of a frame's source, and the line there."""
    label = frame.f_code.co_filename
    if _HALVES not in frame.f_globals or (half := frame.f_globals[_HALVES].get(label)) is None:
        return label, line
    return half.written.co_filename, half.lines.get(line, half.written.co_firstlineno)


def _match(text: str, body: list[Any]) -> Iterator[tuple[int, int]]:
    """The SDK heads each part with a comment. Parsing the text again would cost a sandboxed actor dearly."""
    awaits, segments = list[int](), [list[Any]()]
    for node in body:
        if type(node) in (ast.Expr, ast.Assign) and type(node.value) is ast.Await:
            awaits.append(node.lineno)
            segments.append([])
        else:
            segments[-1].append(node)
    copied, waits_at, state = deque[int](), 0, -1
    for number, line in enumerate(text.split("\n"), 1):
        words = line.strip()
        if copied:
            if _is_counted(words):
                yield number, copied.popleft()
        elif words.startswith(_SEGMENT):
            copied += _clauses(segments[state + 1])
        elif words == "# --- final segment ---":
            copied += [waits_at, *_clauses(segments[-1])]
        elif words in ("# --- FSM setup ---", "# --- save state and send next job ---"):
            # An actor's own text can look like a heading, which must not make this fail.
            waits_at = awaits[min(state + 1, len(awaits) - 1)]
        elif (branch := _BRANCH.fullmatch(line)) and int(branch[1]) == state + 1 < len(awaits):
            state += 1
            waits_at = awaits[state]
        elif line == "    else:":
            waits_at = 0
        elif waits_at:
            yield number, waits_at


def _is_counted(words: str) -> bool:
    return words not in ("", "else:", "finally:")


def _clauses(nodes: Iterable[Any]) -> Iterator[int]:
    """The first line of all that `ast.unparse` gives a line of its own."""
    for node in nodes:
        if type(node) in _DEFINITIONS:
            yield from (decorator.lineno for decorator in node.decorator_list)
        yield node.pattern.lineno if type(node) is ast.match_case else node.lineno
        if type(node) in _DEFINITIONS and (docstring := ast.get_docstring(node, clean=False)):
            # Other control characters are written as escapes, and quotes end the last line.
            rest = f'{docstring}"'.split("\n")[1:]
            yield from (node.body[0].lineno for line in rest if _is_counted(line.strip(" \t")))
        for block in _BLOCKS:
            yield from _clauses(getattr(node, block, ()))

"""All the files of an actor as one text, which the chain hashes, stores and prices as it does one file.

Each file of a folder follows a line such as `==> shop/prices.py <==`. No Python starts with that line, so no
source that a chain ever accepted is read as a folder. A folder has only one such text.
"""

import re
from bisect import bisect_left
from collections.abc import Mapping
from types import CodeType

from blocktimer.vm.actor.imports import TAKEN_NAMES
from blocktimer.vm.actor.syntax.source import BadSource, Source, normalised

MAIN = "main.py"
MAX_FILES = 100
MAX_PATH_PARTS = 8
MAX_PATH_LENGTH = 200

_OPENING = "==> "
_HEADING = re.compile(r"^==> (.*) <==\n", re.MULTILINE)
# A file's own line that looks like a heading gets one more "=".
_TO_QUOTE = re.compile(r"^(?=={2,}+> .* <==$)", re.MULTILINE)
_QUOTED = re.compile(r"^=(?=={2,}+> .* <==$)", re.MULTILINE)
_PATH = re.compile(r"(?:(?!__)[A-Za-z_]\w*+/)*+(?:(?!__)[A-Za-z_]\w*+|(?<=/)__init__)\.py", re.ASCII)
_BAD_PATH = (
    "cannot be a module; use names of ASCII letters, digits and _ that do not start with __, "
    f"at most {MAX_PATH_PARTS} deep and {MAX_PATH_LENGTH} characters in all"
)
_NOT_CANONICAL = (
    f"a folder's text has {MAIN}, then each other file once in the order of their paths, and a newline at "
    "its end; deploy the folder itself"
)


def joined(files: Mapping[str, str]) -> str:
    """The text of a folder, from that of each file by its path."""
    return "".join(
        f"==> {path} <==\n{_TO_QUOTE.sub('=', _with_last_newline(files[path]))}"
        for path in sorted(files, key=_rank)
    )


def _with_last_newline(text: str) -> str:
    return text if text[-1:] in ("", "\n") else text + "\n"


def _rank(path: str) -> tuple[bool, str]:
    return path != MAIN, path


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


class Bundle:
    """One file, or a folder's. Raises `BadSource` for a text that `joined` cannot have made.

    A line of the whole text stands for a file and a line in it, wherever one number has to do.
    """

    def __init__(self, text: str, filename: str) -> None:
        self.text, self.filename = normalised(text), filename
        self.is_folder = self.text.startswith(_OPENING)
        self.files = self._split() if self.is_folder else [Source(text, filename)]
        """`main.py` is the first."""
        self._by_label = {file.label: file for file in self.files}
        self.lines_before = {file.label: file.lines_before for file in self.files}
        self.modules = _modules(self.files) if self.is_folder else {}
        """What its files can import of each other, by name. A package without `__init__.py` has no file."""

    def file_of(self, code: CodeType) -> Source | None:
        """None for code that is not this actor's."""
        return self._by_label.get(code.co_filename)

    def locate(self, line: int) -> tuple[Source, int]:
        """The file that holds a line of the whole text, and the line's number there."""
        file = self.files[max(0, bisect_left(self.files, line, key=lambda one: one.lines_before) - 1)]
        return file, max(0, line - file.lines_before)

    def refuse(self, why: str) -> BadSource:
        return BadSource(f"{self.filename}:1: {why}")

    def require_at_most(self, most_bytes: int) -> None:
        if (size := len(self.text.encode())) > most_bytes:
            raise self.refuse(f"the source has {size:,} bytes; keep it within {most_bytes:,}")

    def _split(self) -> list[Source]:
        _, *parts = _HEADING.split(self.text, MAX_FILES + 1)
        if len(parts) > 2 * MAX_FILES:
            raise self.refuse(f"an actor may have {MAX_FILES} files; join some of them")
        paths, texts = parts[::2], parts[1::2]
        files, line = [], 1
        for path, text in zip(paths, texts, strict=True):
            if len(path) > MAX_PATH_LENGTH or path.count("/") >= MAX_PATH_PARTS or not _PATH.fullmatch(path):
                raise self.refuse(f"{path!a:.80} {_BAD_PATH}")
            files.append(Source(_QUOTED.sub("", text), f"{self.filename}/{path}", path, lines_before=line))
            line += 1 + text.count("\n")
        if paths[:1] != [MAIN] or joined({file.path: file.text for file in files}) != self.text:
            raise self.refuse(_NOT_CANONICAL)
        return files


def _modules(files: list[Source]) -> dict[str, Source | None]:
    modules: dict[str, Source | None] = {}
    for file in files:
        if (top := module_name(file.path).partition(".")[0]) in TAKEN_NAMES:
            raise file.refuse(1, f"this would hide the module {top}, which actors can import; rename it")
        folders = file.path.split("/")[:-1]
        for depth in range(len(folders)):
            modules.setdefault(".".join(folders[: depth + 1]), None)
    packages = set(modules)
    for file in files:
        if (name := module_name(file.path)) in packages and name != file.package:
            raise file.refuse(1, f"a folder beside this file is the module {name} too; rename one of them")
        modules[name] = file
    return modules

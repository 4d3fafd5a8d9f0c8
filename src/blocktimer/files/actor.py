"""An actor's file or folder, as the text that is deployed.

Of a folder, only the modules that `main.py` reaches by imports are read. So tests, caches, backups and a
virtual environment beside them change nothing.
"""

import ast
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from blocktimer.files.text import read_text
from blocktimer.primitives.errors import InvalidInput
from blocktimer.vm.actor.imports import absolute_name, with_parents
from blocktimer.vm.actor.syntax.bundle import MAIN, MAX_FILES, joined
from blocktimer.vm.actor.syntax.linking import listed_names
from blocktimer.vm.actor.syntax.names import walk
from blocktimer.vm.actor.syntax.source import BadSource, Source
from blocktimer.vm.protocol import MAX_SOURCE_BYTES
from blocktimer.vm.recursion import reserve_stack

# Twice the limit, as a file saved in UTF-16 or with CRLF shrinks when it is read.
_MAX_SAVED_BYTES = 2 * MAX_SOURCE_BYTES


def read_actor(path: Path) -> tuple[str, str]:
    """Its text, and the name that messages call it by."""
    text = joined(_Folder(path).reached()) if is_folder(path) else read_text(path, max_bytes=_MAX_SAVED_BYTES)
    name = path.resolve().name if path.name in ("", "..") else path.name
    return text, name.encode(errors="replace").decode() or "actor"


def is_folder(path: Path | str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (`Path.is_dir` raises if the name is too long)


class _Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._entries = cache(_entries)

    def reached(self) -> dict[str, str]:
        """The text of each module, by its path."""
        if MAIN not in self._entries(self._root):
            raise InvalidInput(
                f"{self._root}: an actor's folder needs a {MAIN}; add it, or give the path of one file"
            )
        reserve_stack()
        texts, pending = dict[str, str](), [MAIN]
        while pending:
            if (path := pending.pop()) not in texts:
                text = texts[path] = read_text(self._root / path, max_bytes=_MAX_SAVED_BYTES)
                self._check_limits(texts)
                names = dict.fromkeys(_imported_names(text, path.rpartition("/")[0].replace("/", ".")))
                pending += [found for name in names for found in self._files_behind(name)]
        return texts

    def _check_limits(self, texts: dict[str, str]) -> None:
        """The chain has the last word. This keeps a far larger tree from being read."""
        if len(texts) > MAX_FILES or sum(map(len, texts.values())) > _MAX_SAVED_BYTES:
            raise InvalidInput(
                f"{self._root}: {MAIN} imports more than an actor may have, which is {MAX_FILES} files and "
                f"{MAX_SOURCE_BYTES:,} bytes in all; split the actor"
            )

    def _files_behind(self, name: str) -> Iterator[str]:
        """Those that importing it runs. Names are compared here, as some systems ignore their case."""
        for step in with_parents(name):
            path = step.replace(".", "/")
            parent, _, last = path.rpartition("/")
            beside = self._entries(self._root / parent)
            is_package = last in beside and "__init__.py" in self._entries(self._root / path)
            if is_package:
                yield f"{path}/__init__.py"
            if f"{last}.py" in beside:
                yield f"{path}.py"
            if last not in beside:
                return


def _entries(folder: Path) -> frozenset[str]:
    try:
        return frozenset(entry.name for entry in folder.iterdir())
    except (NotADirectoryError, FileNotFoundError):
        return frozenset()
    except OSError as error:
        raise InvalidInput(f"{folder}: cannot be read: {error.strerror}") from None


def _imported_names(text: str, package: str) -> Iterator[str]:
    """All that could be modules."""
    try:
        nodes = walk(Source(text, "").parse())
    except BadSource:
        return  # The executor will say what is wrong with it.
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            if (origin := absolute_name(node.module or "", node.level, package)) is not None:
                yield from (f"{origin}.{alias.name}".removeprefix(".") for alias in node.names)
        elif package:
            # `from package import *` imports the modules that the package lists.
            yield from (f"{package}.{name}" for name in listed_names(node) or () if name.isidentifier())

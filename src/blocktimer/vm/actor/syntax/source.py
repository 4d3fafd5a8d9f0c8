"""One file's text and its syntax tree, within limits that every supported Python accepts."""

import ast
import hashlib
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from blocktimer.vm.actor.syntax.fstrings import first_new_style_fstring
from blocktimer.vm.actor.syntax.names import children
from blocktimer.vm.actor.syntax.unreachable import drop_unreachable

MAX_SYNTAX_DEPTH = 100
MAX_BLOCK_DEPTH = 15
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_TOO_DEEP = "the code is nested too deeply; split it into smaller functions or expressions"


class BadSource(ValueError):
    """Names the file, the line and the remedy. An executor refuses the deployment with these words."""


def normalised(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


class Source:
    def __init__(self, text: str, filename: str, path: str = "", *, lines_before: int = 0) -> None:
        """Only a file of a folder has a `path` within it, and lines before it in the folder's text."""
        self.text, self.filename = normalised(text), filename
        self.path, self.lines_before = path, lines_before
        self.package = path.rpartition("/")[0].replace("/", ".")
        try:
            encoded = self.text.encode()
        except UnicodeEncodeError as error:
            raise self._refuse_at(
                error.start, "this line is not valid Unicode; save the file as UTF-8"
            ) from None
        if "\0" in self.text:
            raise self._refuse_at(self.text.index("\0"), "this line has a null byte; save the file as UTF-8")
        # Bytecode carries this and not the file name, which may differ between nodes.
        self.label = f"<actor {hashlib.sha256(encoded).hexdigest()[:16]}{path and ' '}{path}>"

    @property
    def lines(self) -> list[str]:
        """Not kept, as they can take many times the memory of the text."""
        return self.text.split("\n")

    def refuse(self, line: int, why: str) -> BadSource:
        return BadSource(f"{self.filename}:{line}: {why}")

    def _refuse_at(self, offset: int, why: str) -> BadSource:
        return self.refuse(self.text.count("\n", 0, offset) + 1, why)

    @contextmanager
    def syntax_errors(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except SyntaxError as error:
            raise self.refuse(
                error.lineno or 1, f"{error.msg}; fix the syntax (actors are Python 3.11)"
            ) from None

    def parse(self) -> ast.Module:
        try:
            with self.syntax_errors():
                tree = ast.parse(self.text, self.label, feature_version=(3, 11))
        except (RecursionError, MemoryError):
            # The parser reports the overflow of its own stack as a MemoryError.
            raise self.refuse(1, _TOO_DEEP) from None
        self._check_nesting(tree)
        if sys.version_info >= (3, 12) and (line := first_new_style_fstring(self.text)):
            why = "Python 3.11 cannot read this f-string; move its inner quotes or backslashes to a variable"
            raise self.refuse(line, why)
        drop_unreachable(tree)
        return tree

    def _check_nesting(self, tree: ast.Module) -> None:
        pending: list[tuple[ast.AST, int, int, int]] = [(tree, 0, 0, 1)]
        while pending:
            node, depth, blocks, line = pending.pop()
            line = getattr(node, "lineno", line)
            blocks = 0 if isinstance(node, _DEFINITIONS) else blocks + _blocks_opened(node)
            depth += len(getattr(node, "generators", ()))
            if depth > MAX_SYNTAX_DEPTH or blocks > MAX_BLOCK_DEPTH:
                raise self.refuse(line, _TOO_DEEP)
            pending.extend((child, depth + 1, blocks, line) for child in children(node))


def _blocks_opened(node: ast.AST) -> int:
    """Places on CPython's block stack, after rewriting. Its size differs between versions."""
    if not isinstance(node, ast.stmt):
        return 0
    if isinstance(node, ast.For | ast.AsyncFor | ast.While):
        return 1
    if isinstance(node, ast.Try | ast.TryStar):
        return 3 if node.finalbody else 2
    return len(node.items) + 1 if isinstance(node, ast.With | ast.AsyncWith) else 0

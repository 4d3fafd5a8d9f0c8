"""Metered `re`. A match cannot be interrupted, so it pays for its worst case first."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, wraps
from importlib import import_module
from typing import Any
from weakref import WeakValueDictionary

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.backtracking import worst_case
from blocktimer.vm.inprocess.runtime.calls import metered
from blocktimer.vm.inprocess.runtime.iterators import Counted
from blocktimer.vm.inprocess.runtime.sizes import built, reserve, weigh

_FLAGS = {name: int(getattr(re, name)) for name in ("ASCII", "DOTALL", "IGNORECASE", "MULTILINE", "VERBOSE")}
_FLAGS |= {name: int(getattr(re, name)) for name in ("A", "I", "M", "S", "U", "X", "UNICODE", "NOFLAG")}
_MAX_CHARACTERS = 2_000
_MAX_GROUPS = 50


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Pattern:
    _native: re.Pattern[Any]
    _pieces: Any

    pattern = property(lambda self: self._native.pattern)
    groups = property(lambda self: self._native.groups)
    __class_getitem__ = classmethod(lambda cls, kind: cls)

    def __repr__(self) -> str:
        return repr(self._native)

    def _paid(self, string: Any, *, everywhere: bool) -> re.Pattern[Any]:
        length = len(string)
        steps = sum(worst_case(self._pieces, length)) * (2 * (length + 1) if everywhere else 1)
        charge(costs.ENCODING + steps // costs.MATCH_STEPS_PER_CYCLE)
        return self._native

    def match(self, string: Any, *span: int) -> Any:
        return self._paid(string, everywhere=False).match(string, *span)

    def fullmatch(self, string: Any, *span: int) -> Any:
        return self._paid(string, everywhere=False).fullmatch(string, *span)

    def search(self, string: Any, *span: int) -> Any:
        return self._paid(string, everywhere=True).search(string, *span)

    def finditer(self, string: Any, *span: int) -> Iterator[Any]:
        return Counted(self._paid(string, everywhere=True).finditer(string, *span))

    def findall(self, string: Any, *span: int) -> Any:
        weigh(found := self._paid(string, everywhere=True).findall(string, *span))
        return found

    def split(self, string: Any, maxsplit: int = 0) -> Any:
        weigh(parts := self._paid(string, everywhere=True).split(string, maxsplit))
        return parts

    def subn(self, repl: Any, string: Any, count: int = 0) -> Any:
        def replace(found: re.Match[Any]) -> Any:
            charge(costs.ENCODING + (0 if callable(repl) else costs.NESTED_ITEM * len(repl)))
            text = metered(repl)(found) if callable(repl) else found.expand(repl)
            reserve(len(text or ""))
            return text

        text, replaced = self._paid(string, everywhere=True).subn(replace, string, count)
        return built(text), replaced

    def sub(self, repl: Any, string: Any, count: int = 0) -> Any:
        return self.subn(repl, string, count)[0]


def _only_once(initialise: Callable[..., None]) -> Callable[..., None]:
    """Every actor shares a pattern, so calling `__init__` again must leave it as it is."""

    @wraps(initialise)
    def call(pattern: Pattern, /, *arguments: Any, **options: Any) -> None:
        initialise(object.__new__(Pattern) if hasattr(pattern, "_native") else pattern, *arguments, **options)

    return call


Pattern.__init__ = _only_once(Pattern.__init__)  # type: ignore[method-assign]

_alive: WeakValueDictionary[tuple[type, Any, int], Pattern] = WeakValueDictionary()
"""A pattern that a loaded module still holds stays the same object when the cache has dropped it."""


@lru_cache(maxsize=256, typed=True)
def _compiled(text: Any, flags: int) -> Pattern:
    if (pattern := _alive.get(key := (type(text), text, flags))) is None:
        with warnings.catch_warnings(action="ignore"):
            # The standard library has no public way to see a pattern's structure.
            pieces = import_module("re._parser").parse
            pattern = _alive[key] = Pattern(re.compile(text, flags), pieces(text, flags))
    return pattern


def compile_pattern(pattern: Any, flags: Any = 0) -> Pattern:
    if isinstance(pattern, Pattern):
        return pattern
    if type(pattern) not in (str, bytes) or type(flags) is not int or flags & (re.DEBUG | re.LOCALE):
        raise TypeError("a pattern is text or bytes, and its flags are those of re")
    charge(costs.PATTERN_CHARACTER * (1 + len(pattern)))
    if len(pattern) > _MAX_CHARACTERS or pattern.count("(" if type(pattern) is str else b"(") > _MAX_GROUPS:
        raise ValueError(f"a pattern has at most {_MAX_CHARACTERS:,} characters and {_MAX_GROUPS} groups")
    compiled = _compiled(pattern, flags)
    worst_case(compiled._pieces, 0)
    return compiled


def _shortcut(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda pattern, string, flags=0: method(compile_pattern(pattern, flags), string)


def _replacing(method: Callable[..., Any]) -> Callable[..., Any]:
    def apply(pattern: Any, repl: Any, string: Any, count: int = 0, flags: int = 0) -> Any:
        return method(compile_pattern(pattern, flags), repl, string, count)

    return apply


def _split(pattern: Any, string: Any, maxsplit: int = 0, flags: int = 0) -> Any:
    return compile_pattern(pattern, flags).split(string, maxsplit)


RE = {
    **_FLAGS,
    **{
        name: _shortcut(getattr(Pattern, name))
        for name in ("findall", "finditer", "fullmatch", "match", "search")
    },
    "Match": re.Match,
    "Pattern": Pattern,
    "compile": compile_pattern,
    "error": re.error,
    "escape": lambda pattern: built(re.escape(pattern)),
    "split": _split,
    "sub": _replacing(Pattern.sub),
    "subn": _replacing(Pattern.subn),
}

"""Advice for a name that is not known. It needs only the standard library, so a guest can have it too."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

_MOST_COMPARISONS = 100_000
_MOST_NAMES, _MOST_CHARACTERS = 100, 1_000
_ALIKE_PERCENT = 40


def suggest(name: str, valid: Iterable[str]) -> str:
    """The end of an "unknown name" message: the nearest valid name, or a short list of them.

    Actors read these words, so they are as fixed as those of `rules/refusals.py`.
    """
    names = sorted(valid)
    # Comparing is quadratic, and can happen inside a block, where nobody pays for it.
    if len(name) * sum(map(len, names)) <= _MOST_COMPARISONS and (
        nearest := get_close_matches(name, names, n=1)
    ):
        return f"did you mean {nearest[0]!r}?"
    return _listed(names)


def suggest_quickly(name: str, valid: Collection[str]) -> str:
    """For names that a stranger chose, inside a block. This takes linear time, and `suggest` cubic."""
    if len(valid) > _MOST_NAMES or len(name) + sum(map(len, valid)) > _MOST_CHARACTERS:
        return "check its spelling"
    names, pairs = sorted(valid), _pairs_in(name)
    likeness = {one: _percent_shared(pairs, _pairs_in(one)) for one in names}
    if alike := [one for one in names if likeness[one] >= _ALIKE_PERCENT]:
        return f"did you mean {max(alike, key=likeness.__getitem__)!r}?"
    return _listed(names)


def _pairs_in(name: str) -> set[tuple[str, str]]:
    return set(zip(f"^{name}", f"{name}$", strict=True))


def _percent_shared(first: set[tuple[str, str]], second: set[tuple[str, str]]) -> int:
    return 200 * len(first & second) // (len(first) + len(second))


def _listed(names: list[str]) -> str:
    if not names:
        return "there are none"
    return f"choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}"

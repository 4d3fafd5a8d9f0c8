"""Advice for a name that is not known. It needs only the standard library, so a guest can have it too."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_COMPARISONS = 100_000


def suggest(name: str, valid: Iterable[str]) -> str:
    """The end of an "unknown name" message: the nearest valid name, or a short list of them.

    Actors read these words, so they are as fixed as those of `rules/refusals.py`.
    """
    names = sorted(valid)
    # Comparing is quadratic, and can happen inside a block, where nobody pays for it.
    if len(name) * sum(map(len, names)) <= MOST_COMPARISONS and (
        nearest := get_close_matches(name, names, n=1)
    ):
        return f"did you mean {nearest[0]!r}?"
    if not names:
        return "there are none"
    return f"choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}"

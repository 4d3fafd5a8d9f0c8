"""The libraries whose version is part of consensus: another release could give other results."""

from functools import cache
from importlib import metadata

from blocktimer.primitives.errors import Incompatible

PINNED = {"cbor2": "6.3.0", "cronsim": "2.9"}


@cache
def require_pinned(library: str) -> None:
    """An installer only warns when something else replaces a pinned package, so the pin is checked here."""
    if (installed := metadata.version(library)) != (pinned := PINNED[library]):
        raise Incompatible(
            f"the chain runs on {library} {pinned}, not {installed}, which could give other state roots; "
            f"run: pip install {library}=={pinned}"
        )

"""The library whose version is part of consensus: releases of cbor2 write different bytes for one value."""

from functools import cache
from importlib import metadata

from blocktimer.primitives.errors import Incompatible

CBOR2_VERSION = "6.3.0"


@cache
def require_pinned_cbor2() -> None:
    """An installer only warns when something else replaces a pinned package, so the pin is checked here."""
    if (installed := metadata.version("cbor2")) != CBOR2_VERSION:
        raise Incompatible(
            f"actors run on cbor2 {CBOR2_VERSION}, not {installed}, which could give other state roots; "
            f"run: pip install cbor2=={CBOR2_VERSION}"
        )

"""The state machine served over HTTP, and its client. The client loads none of the server."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from blocktimer.node.errors import (
    Busy,
    CursorLost,
    NodeUnreachable,
    NoRoute,
    StillPending,
    TooLarge,
    Unavailable,
)
from blocktimer.node.keys import Key
from blocktimer.node.records import AnchoredAllowanceProof, AnchoredProof, Proven, Rewound, Verdict

if TYPE_CHECKING:
    from blocktimer.node.client.client import Client
    from blocktimer.node.light.client import LightClient, SignedAppHash
    from blocktimer.node.light.trusted import TrustedState

__all__ = [
    "AnchoredAllowanceProof",
    "AnchoredProof",
    "Busy",
    "Client",
    "CursorLost",
    "Key",
    "LightClient",
    "NoRoute",
    "NodeUnreachable",
    "Proven",
    "Rewound",
    "SignedAppHash",
    "StillPending",
    "TooLarge",
    "TrustedState",
    "Unavailable",
    "Verdict",
]
_HOMES = {
    "Client": "client.client",
    "LightClient": "light.client",
    "SignedAppHash": "light.client",
    "TrustedState": "light.trusted",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the commands can be listed without the extra that brings httpx.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

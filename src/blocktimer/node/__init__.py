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
from blocktimer.node.records import AnchoredAllowanceProof, AnchoredProof, Rewound

if TYPE_CHECKING:
    from blocktimer.node.client.client import Client

__all__ = [
    "AnchoredAllowanceProof",
    "AnchoredProof",
    "Busy",
    "Client",
    "CursorLost",
    "Key",
    "NoRoute",
    "NodeUnreachable",
    "Rewound",
    "StillPending",
    "TooLarge",
    "Unavailable",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the commands can be listed without the extra that brings httpx.
    if name == "Client":
        return import_module("blocktimer.node.client.client").Client
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""What commands ask a chain in order to read and write an actor's bytes."""

from contextlib import suppress
from typing import Any

from blocktimer.insight.interfaces import Interface
from blocktimer.ledger.blocks import FireOutput
from blocktimer.node.errors import NoRoute
from blocktimer.primitives.errors import Incompatible, NotFound


def interface_if_known(chain: Any, actor: bytes | str) -> Interface:
    """All is raw if there is no such actor, if its code does not load here, or on a node of release 1."""
    with suppress(NotFound, Incompatible, NoRoute):
        found: Interface = chain.interface(actor)
        return found
    return Interface()


def outputs_by_fire(chain: Any, **filters: object) -> dict[bytes, FireOutput]:
    """A node of release 1 keeps none."""
    with suppress(NoRoute):
        return {output.deliver_id: output for output in chain.outputs(**filters)}
    return {}

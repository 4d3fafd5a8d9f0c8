"""Asking CometBFT how it is, from a thread, so that `/health` never has to."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from blocktimer.abci.rpc import CometRpc
from blocktimer.node.errors import Unavailable
from blocktimer.node.health import ReplicaVitals
from blocktimer.node.repeating import repeating

_TIMEOUT_SECONDS = 4
_USUAL_SECONDS = 1.0
_EAGER_SECONDS = 0.2  # So that a node counts as well almost as soon as it is.


@contextmanager
def taking_pulse(rpc_url: str, vitals: ReplicaVitals) -> Iterator[None]:
    def ask() -> float:
        try:
            is_syncing = rpc.call("status")["sync_info"]["catching_up"]
        except (Unavailable, LookupError, TypeError):  # The last two: something else answers there.
            return _EAGER_SECONDS
        vitals.note_answer(is_syncing=is_syncing)
        return _EAGER_SECONDS if is_syncing else _USUAL_SECONDS

    with closing(CometRpc(rpc_url, timeout=_TIMEOUT_SECONDS)) as rpc, repeating("pulse", ask):
        yield

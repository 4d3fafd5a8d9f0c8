"""One node of a network: the application on its socket, and the HTTP API beside it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from blocktimer.abci.application import Application
from blocktimer.abci.folder import ReplicaFolder
from blocktimer.abci.mempool import Waiting
from blocktimer.abci.pulse import taking_pulse
from blocktimer.abci.rpc import CometRpc
from blocktimer.abci.server import AbciServer
from blocktimer.abci.snapshots import KEEP_SNAPSHOTS, SNAPSHOT_INTERVAL, Snapshots
from blocktimer.abci.voting import Voter
from blocktimer.ledger.transactions import Transaction
from blocktimer.node.admission import Refusals
from blocktimer.node.api.app import create_app
from blocktimer.node.core import Core
from blocktimer.node.errors import Unavailable
from blocktimer.node.health import ReplicaVitals
from blocktimer.node.limits import RateLimit
from blocktimer.node.next_guest import GuestPreparer
from blocktimer.node.repeating import repeating
from blocktimer.node.server import listen, serve
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import BlocktimerError, BrokenInvariant

_ASKING_SECONDS = 1.0
_log = logging.getLogger(__name__)


class Stopped(BlocktimerError):
    """The application met something that must never become a receipt."""

    code = "ERR_STOPPED"


class CometSubmitter:
    def __init__(self, waiting: Waiting, rpc: CometRpc) -> None:
        self._waiting, self._rpc = waiting, rpc

    def submit_all(self, transactions: Sequence[Transaction]) -> Refusals:
        return self._waiting.submit_all(transactions, self._rpc.broadcast_all)

    def next_nonce(self, sender: Address) -> int:
        return self._waiting.next_nonce(sender)


def run_replica(
    data: Path,
    *,
    abci_address: tuple[str, int],
    api_address: tuple[str, int],
    rpc_url: str,
    snapshot_interval: int = SNAPSHOT_INTERVAL,
    keep_snapshots: int = KEEP_SNAPSHOTS,
    keep_blocks: int | None = None,
    skip_upgrades: Iterable[int] = (),
    export: Path | None = None,
    stall_after: float | None = None,
    limit: RateLimit | None = None,
    on_ready: Callable[[str, int], object] = lambda api_url, abci_port: None,
) -> None:
    """Run until SIGTERM, SIGINT or a fault."""
    core = Core(vitals=(vitals := ReplicaVitals(stall_after)))
    with ExitStack() as stack:
        rpc = stack.enter_context(closing(CometRpc(rpc_url)))
        listener = stack.enter_context(listen(*api_address))
        server = stack.enter_context(closing(AbciServer(*abci_address)))
        folder = stack.enter_context(closing(ReplicaFolder(data, keep_blocks, skip_upgrades)))
        snapshots = Snapshots(folder.snapshots, snapshot_interval, keep_snapshots)
        # A proposal waits for this one, so it may not take long.
        voter = Voter(stack.enter_context(closing(CometRpc(rpc_url, timeout=0.5))).validators)
        application = stack.enter_context(
            closing(Application(core, folder, snapshots, voter=voter, export=export))
        )
        stack.enter_context(GuestPreparer(core).running())
        stack.enter_context(repeating("asking cometbft", lambda: _ask_cometbft(application, rpc)))
        stack.enter_context(taking_pulse(rpc_url, vitals))
        server.start(application.answer, lambda fault: core.fail(explain(fault)))
        stack.callback(server.stop)
        app = create_app(core, CometSubmitter(application.waiting, rpc), limit=limit)
        serve(app, core, listener, lambda url: on_ready(url, server.port))


def _ask_cometbft(application: Application, rpc: CometRpc) -> float:
    """From a thread of its own: CometBFT waits for the application, and must not be waited for in turn."""
    with suppress(Unavailable):
        if (params := application.consensus_params) is None:
            application.consensus_params = params = rpc.consensus_params()
            if params.max_gas is not None:
                _log.warning("CometBFT's max_gas has no effect; the parameter block_cycles bounds a block")
        application.retention.update(rpc, params)
    return _ASKING_SECONDS


def explain(fault: BaseException) -> BaseException:
    """Anything else is a bug, and keeps its traceback."""
    match fault:
        case MemoryError():
            cause = "the machine ran out of memory; give it more"
        case BrokenInvariant():
            cause = f"an invariant of the engine is broken ({fault}); please report this"
        case OSError():
            cause = f"the data folder cannot be written ({fault.strerror}); check its disk"
        case BlocktimerError():
            cause = str(fault)
        case _:
            return fault
    return Stopped(f"the application has stopped, and its committed blocks are kept: {cause}")

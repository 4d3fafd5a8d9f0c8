"""One node of a network: the application on its socket, and the HTTP API beside it."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from blocktimer.abci.application import Application
from blocktimer.abci.folder import ReplicaFolder
from blocktimer.abci.mempool import Waiting
from blocktimer.abci.rpc import CometRpc
from blocktimer.abci.server import AbciServer
from blocktimer.abci.snapshots import KEEP_SNAPSHOTS, SNAPSHOT_INTERVAL, Snapshots
from blocktimer.abci.voting import Voter
from blocktimer.ledger.transactions import Transaction, encode_transaction
from blocktimer.node.admission import admit
from blocktimer.node.api.app import create_app
from blocktimer.node.core import Core
from blocktimer.node.next_guest import GuestPreparer
from blocktimer.node.server import listen, serve
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import BlocktimerError, BrokenInvariant


class Stopped(BlocktimerError):
    """The application met something that must never become a receipt."""

    code = "ERR_STOPPED"


class CometSubmitter:
    def __init__(self, core: Core, waiting: Waiting, rpc: CometRpc) -> None:
        self._core, self._waiting, self._rpc = core, waiting, rpc

    def submit(self, transaction: Transaction) -> None:
        """Checked here first, for the same errors as a single node gives. CheckTx is lenient with gaps."""
        next_nonce = self.next_nonce(transaction.sender)
        with self._core.view() as ledger:
            admit(ledger, transaction, next_nonce)
        self._rpc.broadcast(encode_transaction(transaction))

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
    on_ready: Callable[[str, int], object] = lambda api_url, abci_port: None,
) -> None:
    """Run until SIGTERM, SIGINT or a fault."""
    core = Core()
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
        server.start(application.answer, lambda fault: core.fail(explain(fault)))
        stack.callback(server.stop)
        app = create_app(core, CometSubmitter(core, application.waiting, rpc))
        serve(app, core, listener, lambda url: on_ready(url, server.port))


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

"""The ABCI 2.0 application: a method for each call, which returns the fields of its response."""

import logging
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from blocktimer.abci import results
from blocktimer.abci.folder import ReplicaFolder
from blocktimer.abci.framing import ProtocolError
from blocktimer.abci.mempool import Waiting
from blocktimer.abci.proposals import Proposal, Proposals
from blocktimer.abci.queries import answer_query
from blocktimer.abci.restore import Joiner
from blocktimer.abci.retention import Retention
from blocktimer.abci.rpc import ConsensusParams
from blocktimer.abci.schema import Answer, Message, Status
from blocktimer.abci.snapshots import FORMAT, Snapshots
from blocktimer.abci.start import Start, has_begun
from blocktimer.abci.voting import Voter
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.validators import format_validator
from blocktimer.node.core import Core
from blocktimer.node.errors import Busy, Unavailable
from blocktimer.primitives.errors import Incompatible, InvalidBlock, Rejected, StorageError

# These read a fork or a file, so they need not wait for a block that is running.
_BESIDE_CONSENSUS = frozenset({"echo", "flush", "query", "check_tx", "list_snapshots", "load_snapshot_chunk"})
_log = logging.getLogger(__name__)


class Application:
    """The app hash is the last header's digest, which covers the state, the receipts and the manifest."""

    def __init__(
        self,
        core: Core,
        folder: ReplicaFolder,
        snapshots: Snapshots,
        *,
        voter: Voter | None = None,
        export: Path | None = None,
    ) -> None:
        self._voter, self._export = voter or Voter(), export
        self.core, self.waiting = core, Waiting(core)
        self._folder, self._snapshots, self._joiner = folder, snapshots, Joiner(folder, self._adopt_draft)
        self.retention = Retention(folder.keep_blocks, snapshots)
        self.consensus_params: ConsensusParams | None = None
        """None until CometBFT has been asked. It tells them itself only to a new chain."""
        self._proposals: Proposals | None = None
        self._finalized: tuple[Block | None, float] | None = None
        self._use(folder.open_chain())

    def answer(self, call: str, request: Message) -> Answer:
        method: Callable[[Message], Answer] = getattr(self, call)
        if call in _BESIDE_CONSENSUS:
            return method(request)
        with self.core.lock:
            return method(request)

    def close(self) -> None:
        with self.core.lock:
            self._snapshots.close()
            self._use(None)

    def echo(self, request: Message) -> Answer:
        return {"message": request.message}

    def flush(self, request: Message) -> Answer:
        return {}

    def info(self, request: Message) -> Answer:
        answer: Answer = {"data": "blocktimer", "version": version("blocktimer")}
        if (ledger := self.core.ledger) and has_begun(ledger):
            answer |= {"last_block_height": ledger.height, "last_block_app_hash": ledger.head.header.digest}
        return answer

    def init_chain(self, request: Message) -> Answer:
        """CometBFT repeats this at every start until a block is committed."""
        start = Start.of(request)
        if self.core.ledger:
            start.check_made(self.core.ledger, self._folder.path)
        else:
            self._folder.draft_chain(lambda state: start.write(state, self._export))
            self._adopt_draft()
        return {"app_hash": self.core.require_ledger().head.header.digest}

    def query(self, request: Message) -> Answer:
        try:
            with self.core.view() as sealed:
                return answer_query(sealed, request)
        except (Rejected, Unavailable) as refusal:
            return results.refusal(refusal)

    def check_tx(self, request: Message) -> Answer:
        try:
            gas_limit = self.waiting.check(request.tx)
        except (Rejected, Busy, Unavailable, Incompatible) as refusal:
            # At an upgrade it is the next block that stops the node, once CometBFT has stored this one.
            return results.refusal(refusal)
        # Under a max_gas, CometBFT would drop in silence what wants more, and fill blocks by limits, not use.
        unlimited = self.consensus_params is not None and self.consensus_params.max_gas is None
        return {"gas_wanted": gas_limit if unlimited else 0}

    def prepare_proposal(self, request: Message) -> Answer:
        return {"txs": self._for_next_block().prepare(Proposal.of(request), request.max_tx_bytes)}

    def process_proposal(self, request: Message) -> Answer:
        try:
            self._for_next_block().check(proposal := Proposal.of(request))
        except InvalidBlock as error:
            _log.warning(
                "Rejected a proposal of validator %s: %s", format_validator(proposal.proposer), error
            )
            return {"status": Status.REJECT}
        return {"status": Status.ACCEPT}

    def extend_vote(self, request: Message) -> Answer:
        return {}

    def verify_vote_extension(self, request: Message) -> Answer:
        return {"status": Status.REJECT if request.vote_extension else Status.ACCEPT}

    def finalize_block(self, request: Message) -> Answer:
        outcomes, block, seconds = self._for_next_block().finalize(Proposal.of(request))
        self._finalized = block, seconds
        rules = self.core.require_ledger().next_block().rules  # Those of the block that is still open.
        for evidence in request.misbehavior:
            fields = {"height": request.height, "address": format_validator(evidence.validator.address)}
            _log.warning("Block %(height)d has evidence against validator %(address)s", fields)
        return {
            "tx_results": results.transaction_results([*outcomes, None], block, rules),
            "validator_updates": results.validator_updates(block),
            "events": results.block_events(block),
            "app_hash": (block or self.core.require_ledger().head).header.digest,
        }

    def commit(self, request: Message) -> Answer:
        if self._finalized is None:
            raise ProtocolError("Commit came without a FinalizeBlock")
        (block, seconds), self._finalized = self._finalized, None
        ledger, started = self.core.require_ledger(), time.perf_counter()
        ledger.commit()
        self.waiting.after_commit(ledger.height, block)
        self._snapshots.after_commit(ledger)
        self.core.committed(block, seconds + time.perf_counter() - started)
        return {"retain_height": self.retention.retain_height(ledger.height)}

    def list_snapshots(self, request: Message) -> Answer:
        return {"snapshots": self._snapshots.descriptions()}

    def load_snapshot_chunk(self, request: Message) -> Answer:
        known = request.format == FORMAT
        return {"chunk": self._snapshots.chunk(request.height, request.chunk) if known else b""}

    def offer_snapshot(self, request: Message) -> Answer:
        # A chain that has run no block may be replaced: CometBFT may have died just after the last restore.
        if (ledger := self.core.ledger) and ledger.height > ledger.head.origin:
            raise StorageError(
                f"CometBFT is starting a state sync, but {self._folder.path} already holds blocks; "
                "give it a new data folder, or turn state sync off"
            )
        return self._joiner.offer(request)

    def apply_snapshot_chunk(self, request: Message) -> Answer:
        return self._joiner.apply(request)

    def _for_next_block(self) -> Proposals:
        self._finalized = None
        if self._proposals is None:
            raise ProtocolError("a block came before the genesis; start CometBFT again")
        return self._proposals

    def _adopt_draft(self) -> None:
        self._use(None)
        self._folder.adopt_draft()
        self._use(self._folder.open_chain())

    def _use(self, ledger: Ledger | None) -> None:
        replaced, self._finalized = self.core.ledger, None
        self.core.attach(ledger)
        self.waiting.close_view()
        self._proposals = Proposals(ledger, self.waiting.mark_unrunnable, self._voter) if ledger else None
        if replaced:
            replaced.close()

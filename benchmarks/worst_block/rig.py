"""A chain in a data folder whose blocks can be filled with signed transactions, and timed."""

import gc
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.measure import Timing, require
from blocktimer import COIN, Chain
from blocktimer.devchain.accounts import DEFAULT_SENDER
from blocktimer.ledger.blocks import Block, Receipt
from blocktimer.ledger.signing import address_of, forget_signers, sign
from blocktimer.ledger.transactions import Action, Transaction
from blocktimer.primitives.address import Address, to_hex

FUNDS = 10**7 * COIN
_KEY = bytes(range(1, 33))
SIGNER = address_of(_KEY)
"""It sends the timed transactions, and governs."""

# A stranger gets round these with more addresses. Raising them saves deploying an actor for each.
_NO_QUOTAS = dict.fromkeys(
    ("max_timers_per_actor", "max_share_per_owner", "max_messages_per_actor", "max_jobs_per_actor"), 2**20
)


def enriched(chain: Chain) -> Chain:
    chain.faucet(DEFAULT_SENDER, 10**12 * COIN)
    return chain


class Rig:
    def __init__(self, folder: Path, executor: str | None, params: dict[str, object]) -> None:
        self.folder, self._executor, self._params = folder, executor, params
        self.seconds = 0.0
        self.chain: Chain | None = None

    def start(self, **params: object) -> Chain:
        stated = {**_NO_QUOTAS, "system_deployers": [to_hex(SIGNER)], **self._params, **params}
        self.attach(enriched(Chain.open(self.folder, executor=self._executor, **stated)))
        self.chain.faucet(SIGNER, 10**12 * COIN)
        return self.chain

    def attach(self, chain: Chain) -> None:
        self.chain, self.ledger = chain, chain._ledger

    def deploy(self, source: str, payload: bytes = b"") -> Address:
        return self.chain.deploy(source, payload, fund=FUNDS)

    @contextmanager
    def clocked(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds += time.process_time() - start

    def begin(self) -> None:
        """Seal what was prepared, and open the block that is timed."""
        if self.ledger.builder:
            self.chain.advance()
        forget_signers()
        gc.collect()
        self.seconds = 0.0
        with self.clocked():
            self.ledger.begin_block()

    def fill(self, action: Callable[[int], Action], *, fails: bool = False, most: int = 2**32) -> None:
        """Send `action(0)`, `action(1)` and so on, until one more like the last would not fit."""
        block = self.ledger.builder.block
        params, till = block.params, block.till
        for number in range(most):
            cycles, cells = params.block_cycles - till.cycles, params.block_cells - till.cells
            receipt = self._send(action(number), min(cycles, params.tx_cycles), min(cells, params.tx_cells))
            require(
                receipt.ok != fails, f"a transaction ends as meant, not as {receipt.error or 'a success'}"
            )
            if cycles < 2.2 * receipt.cycles_used or cells < 2.2 * receipt.cells_used:
                return

    def _send(self, action: Action, cycles: int, cells: int) -> Receipt:
        unsigned = Transaction(
            chain_id=self.ledger.identity.chain_id,
            sender=SIGNER,
            nonce=self.ledger.accounts.nonce(SIGNER),
            cycle_limit=cycles,
            cell_limit=cells,
            action=action,
        )
        signed = sign(unsigned, _KEY)
        with self.clocked():
            return self.ledger.apply(signed)

    def seal(self) -> Timing:
        """Cron's cycles are paid by nobody, and count as they do against its budget."""
        with self.clocked():
            self.block: Block = self.ledger.seal()
        require(self.block is not None, "the timed block holds work")
        by_cron = sum(run.cycles_used for run in self.events("ScheduleExecuted"))
        return Timing(self.seconds, self.block.summary.cycles_used + by_cron)

    def events(self, name: str) -> list:
        """Those of the timed block."""
        return [event for event in self.block.body.events() if event.name == name]

    def block_of(self, action: Callable[[int], Action], *, fails: bool = False) -> Timing:
        self.begin()
        self.fill(action, fails=fails)
        return self.seal()

    def block_at(self, height: int) -> Timing:
        """One with no transactions."""
        self.chain.advance_to(height - 1)
        self.begin()
        return self.seal()


Kind = Callable[[Rig], Timing]
"""Starts a chain, prepares it, and times one block."""


@contextmanager
def new_rig(executor: str | None, **params: object) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder, "chain"), executor, params)
        try:
            yield rig
        finally:
            if rig.chain:
                rig.ledger.discard()
                rig.chain.close()


def measure(kind: Kind, executor: str | None, **params: object) -> Timing:
    with new_rig(executor, **params) as rig:
        return kind(rig)

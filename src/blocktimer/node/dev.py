"""What only a dev node has: well-known accounts, a faucet, mining on demand, warps and snapshots."""

import secrets
from collections.abc import Callable
from time import perf_counter

from msgspec.structs import replace

from blocktimer.devchain import spans
from blocktimer.devchain.accounts import ACCOUNT_BALANCE, GOVERNOR, dev_genesis
from blocktimer.devchain.sending import Reverted, send
from blocktimer.devchain.snapshots import Snapshot, Snapshots
from blocktimer.ledger.blocks import Receipt
from blocktimer.ledger.config import changes_to_json
from blocktimer.ledger.genesis import Genesis
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.transactions import Action, Mint, UpdateConfig
from blocktimer.node.core import Core
from blocktimer.node.keys import DEV_ACCOUNTS, Key
from blocktimer.node.mempool import Mempool
from blocktimer.node.producer import Producer
from blocktimer.node.records import DevAccount, Mark
from blocktimer.primitives.address import FAUCET_ADDRESS, Address, parse_address, to_hex
from blocktimer.primitives.checks import MAX_AMOUNT, whole_number
from blocktimer.primitives.errors import NotFound
from blocktimer.primitives.times import LAST_TIME_MS
from blocktimer.rules.params import BASE_CYCLES

MAX_MINED_BLOCKS = 10_000_000
MAX_SNAPSHOTS = 256


def dev_accounts() -> list[DevAccount]:
    return [DevAccount(name, (key := Key.dev(name)).address, key.secret) for name in DEV_ACCOUNTS]


def with_dev_accounts(genesis: Genesis) -> Genesis:
    """The well-known keys are funded and, unless the genesis says who governs, the first of them does."""
    addresses = [to_hex(account.address) for account in dev_accounts()]
    named = {parse_address(address) for address in genesis.accounts}
    funded = {address: ACCOUNT_BALANCE for address in addresses if parse_address(address) not in named}
    params = {"system_deployers": [addresses[0], to_hex(GOVERNOR)], **genesis.params}
    return dev_genesis(replace(genesis, accounts=funded | genesis.accounts), params)


class DevControls:
    def __init__(self, core: Core, mempool: Mempool, producer: Producer) -> None:
        self._core, self._mempool, self._producer = core, mempool, producer
        self._snapshots = Snapshots(core.require_ledger())
        self._marks: dict[str, Snapshot] = {}

    def adopt_chain(self) -> bool:
        """A chain that `Chain` made knows no keys: fund the well-known ones, and let the first govern too."""
        with self._producer.driving() as ledger:
            started, addresses = perf_counter(), [account.address for account in dev_accounts()]
            if ledger.accounts.exists(addresses[0]):
                return False
            governors = ledger.next_block().params.system_deployers
            for address in addresses:
                self._apply(Mint(address, ACCOUNT_BALANCE), FAUCET_ADDRESS)
            if to_hex(GOVERNOR) in governors:
                changes = changes_to_json({"system_deployers": [*governors, addresses[0]]})
                self._apply(UpdateConfig(changes), GOVERNOR)
            self._producer.seal(ledger, started)
            return True

    def faucet(self, to: Address, amount: int) -> Receipt:
        """Mint in a block of its own, at once."""
        mint = Mint(parse_address(to, "to"), whole_number(amount, "the amount", most=MAX_AMOUNT))
        with self._producer.driving() as ledger:
            started, receipt = perf_counter(), self._apply(mint, FAUCET_ADDRESS)
            self._producer.seal(ledger, started)
            return receipt

    def mine(self, blocks: int) -> int:
        self._producer.mine(whole_number(blocks, "the number of blocks", most=MAX_MINED_BLOCKS))
        return self._core.require_ledger().height

    def advance(self, span_ms: int) -> int:
        span = whole_number(span_ms, "span_ms", most=LAST_TIME_MS)
        return self._mine_to(lambda ledger: spans.height_after(ledger, None, span))

    def advance_to(self, time_ms: int) -> int:
        return self._mine_to(
            lambda ledger: spans.height_at(ledger, whole_number(time_ms, "time_ms", most=LAST_TIME_MS))
        )

    def _mine_to(self, height_of: Callable[[Ledger], int]) -> int:
        with self._producer.driving() as ledger:
            blocks = height_of(ledger) - ledger.height
        self._producer.mine(blocks)
        return ledger.height

    def warp(self, span_ms: int) -> int:
        with self._producer.driving() as ledger:
            ledger.warp(span_ms)
            self._core.wake()
            return ledger.height

    def snapshot(self) -> Mark:
        with self._producer.driving():
            if len(self._marks) >= MAX_SNAPSHOTS:
                del self._marks[next(iter(self._marks))]
            # Random, so that a mark from before a restart cannot name a later one.
            self._marks[name := secrets.token_hex(8)] = mark = self._snapshots.take()
            return Mark(name, mark.height)

    def revert(self, name: str) -> int:
        with self._producer.driving() as ledger:
            if (mark := self._marks.get(name)) is None:
                raise NotFound(
                    f"there is no snapshot {name[:80]!r}; a running node keeps its last {MAX_SNAPSHOTS}"
                )
            history = ledger.history
            self._core.reverted(filter(None, map(history.header, history.heights(mark.height + 1))))
            self._snapshots.revert(mark)
            self._mempool.clear("the chain was reverted")
            self._core.wake()
            return ledger.height

    def _apply(self, action: Action, sender: Address) -> Receipt:
        gas_limit = BASE_CYCLES if isinstance(action, Mint) else None
        try:
            return send(self._core.require_ledger(), action, sender, gas_limit)
        except Reverted as failure:
            return failure.receipt

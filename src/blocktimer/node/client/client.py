"""The client of a node."""

from collections.abc import Iterable
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from blocktimer.devchain import spans
from blocktimer.devchain.accounts import ACCOUNT_BALANCE, ACTOR_FUNDS
from blocktimer.devchain.calls import Calls
from blocktimer.devchain.drafting import AddressLike
from blocktimer.devchain.governance import GovernanceCalls
from blocktimer.devchain.handles import HasHandles
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Receipt
from blocktimer.node.client.proving import ClientProver
from blocktimer.node.client.reading import succeeded
from blocktimer.node.client.sender import Sender, SenderLike
from blocktimer.node.client.transport import Transport
from blocktimer.node.errors import NoRoute
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.node.keys import Key
from blocktimer.node.records import Grant, Height, Mark, Mining, Moment, Span, Verdict
from blocktimer.primitives.address import Address, parse_address
from blocktimer.primitives.codec import T
from blocktimer.primitives.errors import Unsupported

if TYPE_CHECKING:
    from blocktimer.node.light.client import LightClient


class _SignedGovernance(GovernanceCalls[Key | AddressLike]):
    """Without a `sender`, each call is signed with the client's own key."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender

    def _send(self, action: tx.Action, sender: SenderLike) -> Receipt:
        return self._sender.send(action, sender)


class Client(ClientProver, HasHandles, Calls[Key | AddressLike]):
    """A node, with the methods of `Chain`. A call that sends a transaction returns once it is in a block."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        key: Key | bytes | str | Path | None = None,
        *,
        timeout: float = 60,
        cell_limit: int | None = None,
        light: "LightClient | None" = None,
    ) -> None:
        """`key` is a `Key`, its 32 bytes, its file or a dev account's name. With none, dev0 signs.

        `cell_limit` bounds the cells that each transaction pays for. The default is the chain's `tx_cells`.
        With `light`, proofs are checked against the headers that a network's validators signed.
        """
        if isinstance(key, str | Path):
            key = Key.named(key) if isinstance(key, str) else Key.load(key)
        self._node, self._light, self._timeout = Transport(url, timeout), light, timeout
        signer = key if key is None or isinstance(key, Key) else Key(key)
        self._sender = Sender(self._node, signer, timeout, cell_limit)
        self.governance = _SignedGovernance(self._sender)

    def close(self) -> None:
        self._node.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def draft(
        self,
        action: tx.Action,
        *,
        sender: SenderLike = None,
        gas_limit: int | None = None,
        nonce: int | None = None,
        tip_per_cycle: int = 0,
    ) -> tx.Transaction:
        """A signed transaction, for `submit`."""
        return self._sender.draft(action, sender, gas_limit, nonce, tip_per_cycle)

    def submit(self, transaction: tx.Transaction) -> bytes:
        """Hand in a signed transaction without waiting for a block. Returns its hash."""
        return self._sender.submit(transaction)

    def draft_batch(
        self,
        actions: Iterable[tx.Action],
        *,
        sender: SenderLike = None,
        gas_limit: int | None = None,
        nonce: int | None = None,
        tip_per_cycle: int = 0,
    ) -> list[tx.Transaction]:
        """Signed transactions of one sender, whose nonces count up from `nonce` or its next one."""
        return self._sender.draft_batch(actions, sender, gas_limit, nonce, tip_per_cycle)

    def submit_batch(self, transactions: Iterable[tx.Transaction]) -> list[Verdict]:
        """Hand in up to 1,000 in one request. Each is accepted or refused by itself, so check each `ok`."""
        return self._sender.submit_batch(transactions)

    def wait(self, tx_hash: bytes) -> Receipt:
        """The receipt of a submitted transaction, whether it succeeded or not."""
        return self._sender.wait(tx_hash)

    def default_funds(self) -> int:
        """What `deploy` gives an actor unless it is told: 1,000 coins on a dev chain, else nothing."""
        return ACTOR_FUNDS if self.info().dev else 0

    def _default_funds(self) -> int:
        return self.default_funds()

    def _send(self, action: tx.Action, sender: SenderLike, gas_limit: int | None = None) -> Receipt:
        return self._sender.send(action, sender, gas_limit)

    def account(self, name: str, balance: int = ACCOUNT_BALANCE) -> Address:
        """A named dev account that this client can sign for. It gets `balance` if it is new."""
        key = Key.dev(name)
        if not ((found := self._account(key.address)).balance or found.nonce):
            self.faucet(key.address, balance)
        self._sender.keys[key.address] = key
        return key.address

    def faucet(self, to: AddressLike, amount: int) -> Receipt:
        return succeeded(self._dev(Receipt, "/faucet", Grant(parse_address(to), amount)))

    def advance(
        self,
        blocks: int | None = None,
        *,
        days: float | None = None,
        hours: float | None = None,
        minutes: float | None = None,
        seconds: float | None = None,
    ) -> None:
        """On a dev node, mine so many blocks at once, or as many as a span takes. The default is one."""
        span_ms = spans.total_ms(days=days, hours=hours, minutes=minutes, seconds=seconds)
        spans.check_one_length(blocks, span_ms)
        if span_ms is None:
            self._dev(Height, "/dev/mine", Mining(1 if blocks is None else blocks))
        else:
            self._dev(Height, "/dev/advance", Span(span_ms))

    def advance_to(self, height: int | datetime) -> None:
        """A height, or an aware datetime. A node that makes its own blocks may be further on."""
        if isinstance(height, date):
            self._dev(Height, "/dev/advance-to", Moment(spans.moment_ms(height)))
        else:
            self.advance(max(0, height - self.height))

    def warp(
        self,
        *,
        days: float | None = None,
        hours: float | None = None,
        minutes: float | None = None,
        seconds: float | None = None,
    ) -> None:
        """An outage on a dev node: the next block comes that much later."""
        span_ms = spans.warp_ms(days=days, hours=hours, minutes=minutes, seconds=seconds)
        self._dev(Height, "/dev/warp", Span(span_ms))

    def snapshot(self) -> Mark:
        return self._dev(Mark, "/dev/snapshot")

    def revert(self, mark: Mark) -> None:
        self._dev(Height, "/dev/revert", mark)

    def _dev(self, kind: type[T], path: str, body: object = None) -> T:
        try:
            return self._node.post(kind, path, body, patient=True)
        except NoRoute:
            self.info()  # A wrong URL fails here, with its own cause.
            raise Unsupported(
                f"only a single dev node has {path}; start one with `blocktimer node` and no --genesis"
            ) from None

"""The client of a node."""

from pathlib import Path
from typing import Self

from blocktimer.devchain import drafting
from blocktimer.devchain.accounts import ACCOUNT_BALANCE, ACTOR_FUNDS
from blocktimer.devchain.drafting import AddressLike, Payload, WatchKeys, as_bytes
from blocktimer.devchain.governance import Governance
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Receipt
from blocktimer.node.client.reading import ClientReader, succeeded
from blocktimer.node.client.sender import Sender, SenderLike
from blocktimer.node.client.transport import Transport
from blocktimer.node.errors import NoRoute
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.node.keys import Key
from blocktimer.node.records import Grant, Height, Mark, Mining
from blocktimer.primitives.address import Address, TimerId, parse_address, parse_timer_id
from blocktimer.primitives.codec import T
from blocktimer.primitives.errors import Unsupported


class _SignedGovernance(Governance):
    """Without a `sender`, each call is signed with the client's own key."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender

    def _send(self, action: tx.Action, sender: SenderLike) -> Receipt:
        return self._sender.send(action, sender)


class Client(ClientReader):
    """A node, with the methods of `Chain`. A call that sends a transaction returns once it is in a block."""

    def __init__(
        self, url: str = DEFAULT_URL, key: Key | bytes | str | Path | None = None, *, timeout: float = 60
    ) -> None:
        """`key` is a `Key`, its 32 bytes, its file or a dev account's name. With none, dev0 signs."""
        if isinstance(key, str | Path):
            key = Key.named(key) if isinstance(key, str) else Key.load(key)
        self._node = Transport(url, timeout)
        self._sender = Sender(self._node, key if key is None or isinstance(key, Key) else Key(key), timeout)
        self.governance: Governance = _SignedGovernance(self._sender)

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

    def wait(self, tx_hash: bytes) -> Receipt:
        """The receipt of a submitted transaction, whether it succeeded or not."""
        return self._sender.wait(tx_hash)

    def deploy(
        self,
        source: str | Path,
        payload: Payload = b"",
        *,
        sender: SenderLike = None,
        fund: int | None = None,
        gas_limit: int | None = None,
    ) -> Address:
        """Without `fund`, the actor gets 1,000 coins on a dev chain, and none where money is real."""
        action = drafting.deploy(source, payload, self.default_funds() if fund is None else fund)
        return self._sender.send(action, sender, gas_limit).output

    def default_funds(self) -> int:
        return ACTOR_FUNDS if self.info().dev else 0

    def call(
        self,
        actor: AddressLike,
        handler: str,
        payload: Payload = b"",
        *,
        sender: SenderLike = None,
        gas_limit: int | None = None,
        value: int = 0,
    ) -> Receipt:
        action = tx.Call(parse_address(actor), handler, as_bytes(payload), value)
        return self._sender.send(action, sender, gas_limit)

    def transfer(self, to: AddressLike, amount: int, *, sender: SenderLike = None) -> Receipt:
        return self._sender.send(tx.Transfer(parse_address(to), amount), sender)

    def set_timeout(
        self,
        target: AddressLike,
        due_height: int,
        payload: Payload = b"",
        gas_limit: int | None = None,
        bid_fp: int | None = None,
        *,
        sender: SenderLike = None,
        **options: object,
    ) -> TimerId:
        options.update(gas_limit=gas_limit, bid_fp=bid_fp)
        return self._sender.send(drafting.set_timeout(target, due_height, payload, options), sender).output

    def set_state_watch(
        self,
        target: AddressLike,
        watch_keys: WatchKeys,
        payload: Payload = b"",
        gas_limit: int | None = None,
        bid_fp: int | None = None,
        *,
        sender: SenderLike = None,
        **options: object,
    ) -> TimerId:
        options.update(gas_limit=gas_limit, bid_fp=bid_fp)
        return self._sender.send(
            drafting.set_state_watch(target, watch_keys, payload, options), sender
        ).output

    def update_timer(self, timer_id: bytes | str, *, sender: SenderLike = None, **changes: object) -> Receipt:
        return self._sender.send(drafting.update_timer(timer_id, changes), sender)

    def extend_timer(self, timer_id: bytes | str, expires_at: int, *, sender: SenderLike = None) -> Receipt:
        return self._sender.send(tx.ExtendTimer(parse_timer_id(timer_id), expires_at), sender)

    def cancel_timer(
        self, first: bytes | str, second: bytes | str | None = None, /, *, sender: SenderLike = None
    ) -> bool:
        """`cancel_timer(id)` or `cancel_timer(target, id)`. Returns whether it removed a timer."""
        target = None if second is None else parse_address(first, "the target")
        action = tx.CancelTimer(parse_timer_id(first if second is None else second), target)
        return self._sender.send(action, sender).output == b"\x01"

    def account(self, name: str, balance: int = ACCOUNT_BALANCE) -> Address:
        """A named dev account that this client can sign for. It gets `balance` if it is new."""
        key = Key.dev(name)
        if not ((found := self._account(key.address)).balance or found.nonce):
            self.faucet(key.address, balance)
        self._sender.keys[key.address] = key
        return key.address

    def faucet(self, to: AddressLike, amount: int) -> Receipt:
        return succeeded(self._dev(Receipt, "/faucet", Grant(parse_address(to), amount)))

    def advance(self, blocks: int = 1) -> None:
        """Mine so many blocks at once, on a dev node."""
        self._dev(Height, "/dev/mine", Mining(blocks))

    def advance_to(self, height: int) -> None:
        """A node that makes its own blocks may be further on."""
        self.advance(max(0, height - self.height))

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

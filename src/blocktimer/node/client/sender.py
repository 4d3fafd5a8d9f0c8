"""From an action to its receipt: the key, the nonce, the signature and the wait."""

import threading
from collections.abc import Iterable
from time import monotonic

from blocktimer.devchain.drafting import AddressLike
from blocktimer.ledger.blocks import Receipt
from blocktimer.ledger.transactions import Action, Transaction, decode_transaction, encode_transaction
from blocktimer.node.client.reading import succeeded
from blocktimer.node.client.transport import Transport
from blocktimer.node.errors import Busy, NodeUnreachable, StillPending, Unavailable
from blocktimer.node.keys import Key
from blocktimer.node.records import Accepted, Account, Batch, ChainInfo, Submission, Verdict, Verdicts
from blocktimer.primitives.address import Address, parse_address, short, to_hex
from blocktimer.primitives.errors import InvalidInput, NotFound

SenderLike = Key | AddressLike | None
_LONGEST_POLL_SECONDS = 20


class Sender:
    def __init__(self, node: Transport, key: Key | None, timeout: float, cell_limit: int | None) -> None:
        self._node, self._key, self._timeout, self._cell_limit = node, key, timeout, cell_limit
        self.keys: dict[Address, Key] = {key.address: key} if key else {}
        self._nonce_lock = threading.Lock()

    def send(self, action: Action, sender: SenderLike, gas_limit: int | None = None) -> Receipt:
        with self._nonce_lock:
            tx_hash = self.submit(self.draft(action, sender, gas_limit))
        return succeeded(self.wait(tx_hash))

    def draft(
        self,
        action: Action,
        sender: SenderLike,
        gas_limit: int | None = None,
        nonce: int | None = None,
        tip_per_cycle: int = 0,
    ) -> Transaction:
        (transaction,) = self.draft_batch([action], sender, gas_limit, nonce, tip_per_cycle)
        return transaction

    def draft_batch(
        self,
        actions: Iterable[Action],
        sender: SenderLike,
        gas_limit: int | None,
        nonce: int | None,
        tip_per_cycle: int,
    ) -> list[Transaction]:
        info = self._node.get(ChainInfo, "/chain-info")
        key = self._key_of(sender, dev=info.dev)
        if nonce is None:
            nonce = self._node.get(Account, f"/account/{to_hex(key.address)}").next_nonce
        drafts = (
            Transaction(
                chain_id=info.chain_id,
                sender=key.address,
                nonce=nonce + place if place else nonce,
                cycle_limit=info.params.tx_cycles if gas_limit is None else gas_limit,
                cell_limit=info.params.tx_cells if self._cell_limit is None else self._cell_limit,
                action=action,
                tip_per_cycle=tip_per_cycle,
            )
            for place, action in enumerate(actions)
        )
        # What the node will read is what is signed, and a field of the wrong type is refused here.
        return [key.sign(decode_transaction(encode_transaction(draft))) for draft in drafts]

    def submit(self, transaction: Transaction) -> bytes:
        return self._node.post(Accepted, "/submit", Submission(encode_transaction(transaction))).tx_hash

    def submit_batch(self, transactions: Iterable[Transaction]) -> list[Verdict]:
        batch = Batch([encode_transaction(transaction) for transaction in transactions])
        return self._node.post(Verdicts, "/submit_batch", batch).verdicts

    def wait(self, tx_hash: bytes) -> Receipt:
        name, deadline = to_hex(tx_hash), monotonic() + self._timeout
        while (left := deadline - monotonic()) > 0:
            try:
                # Under the request's own timeout, so that a quiet chain is not taken for a dead node.
                seconds = min(left, self._timeout / 2, _LONGEST_POLL_SECONDS)
                return self._node.get(Receipt, f"/transaction/{name}/receipt", wait=f"{seconds:.3f}")
            except NotFound:
                continue
            except (NodeUnreachable, Unavailable, Busy) as error:
                raise StillPending(f"transaction {name} may yet run, but {error}") from None
        raise StillPending(
            f"transaction {name} is in no block after {self._timeout:g} seconds; it may yet run, so look "
            "for its receipt before sending it again"
        )

    def _key_of(self, sender: SenderLike, *, dev: bool) -> Key:
        if isinstance(sender, Key):
            return sender
        if sender is not None:
            if (address := parse_address(sender, "sender")) not in self.keys:
                raise InvalidInput(f"this client has no key for {short(address)}; pass its Key as the sender")
            return self.keys[address]
        if self._key is None and not dev:
            raise InvalidInput("this is not a dev chain, so sending needs a key; give --key, or Client a key")
        return self._key or Key.dev()

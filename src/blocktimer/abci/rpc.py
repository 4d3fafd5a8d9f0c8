"""The few calls of CometBFT's JSON-RPC that a node and a test network make."""

from base64 import b64decode, b64encode
from typing import Any

import httpx

from blocktimer.ledger.validators import MAX_VALIDATORS
from blocktimer.node.errors import Busy, Unavailable
from blocktimer.primitives.errors import InvalidInput, InvalidTransaction

_PER_PAGE = 100


class CometRpc:
    def __init__(self, url: str, *, timeout: float = 30) -> None:
        self.url = url.strip().replace("tcp://", "http://", 1)
        try:
            parsed = httpx.URL(self.url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise InvalidInput(f"{url[:80]!r} is not a URL; give one such as http://127.0.0.1:26657")
        # Without the environment's proxies, which could not reach this machine's loopback.
        self._http = httpx.Client(timeout=timeout, trust_env=False, verify=parsed.scheme == "https")

    def call(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        try:
            reply = self._http.post(self.url, json=request).json()
            if not (error := reply.get("error")):
                return reply["result"]
            reason = error.get("data") or error["message"]
        except httpx.HTTPError as failure:
            raise Unavailable(
                f"CometBFT does not answer at {self.url} ({failure}); check that it runs"
            ) from None
        except (ValueError, KeyError, AttributeError):
            raise Unavailable(f"{self.url} is not CometBFT's RPC; give its rpc.laddr") from None
        raise Unavailable(f"CometBFT refused {method}: {reason}")

    def broadcast(self, raw: bytes) -> None:
        """Returns once the transaction is in CometBFT's mempool."""
        try:
            result = self.call("broadcast_tx_sync", tx=b64encode(raw).decode())
        except Unavailable as error:
            # CometBFT tells these apart only in words.
            if "already exists in cache" in str(error):
                raise InvalidTransaction("the node has had this transaction already; look it up") from None
            if "mempool is" in str(error):
                raise Busy("the mempool is full; send this after a block") from None
            if "catching up" in str(error):
                raise Unavailable("this node is catching up; send this later, or to another node") from None
            raise
        if result["code"]:
            raise (Busy if result["codespace"] == Busy.code else InvalidTransaction)(result["log"])

    def height(self) -> int:
        return int(self.call("status")["sync_info"]["latest_block_height"])

    def validators(self) -> list[tuple[bytes, int]]:
        """The public keys and powers of the latest set."""
        seats: list[tuple[bytes, int]] = []
        for page in range(1, MAX_VALIDATORS // _PER_PAGE + 1):
            listed = self.call("validators", page=str(page), per_page=str(_PER_PAGE))
            seats += [
                (b64decode(one["pub_key"]["value"]), int(one["voting_power"])) for one in listed["validators"]
            ]
            if len(seats) >= int(listed["total"]):
                break
        return seats

    def app_hash_after(self, height: int) -> bytes:
        """What the validators signed of block `height`'s outcome, which is in the next header."""
        header = self.call("commit", height=str(height + 1))["signed_header"]["header"]
        return bytes.fromhex(header["app_hash"])

    def query(self, path: str, data: bytes) -> tuple[int, list[tuple[str, bytes]]]:
        """The height of the answer, and its proof for `verify_query`."""
        response = self.call("abci_query", path=path, data=data.hex(), prove=True)["response"]
        if response["code"]:
            raise InvalidInput(f"the query was refused: {response['log']}")
        return int(response["height"]), [
            (op["type"], b64decode(op["data"])) for op in response["proofOps"]["ops"]
        ]

    def close(self) -> None:
        self._http.close()

"""One node of a test network."""

import signal
from contextlib import suppress
from dataclasses import dataclass, field
from subprocess import TimeoutExpired

from blocktimer.abci.rpc import CometRpc
from blocktimer.abci.setup.cards import Endpoint, Peer
from blocktimer.abci.setup.settings import Settings, abci_of, rpc_of
from blocktimer.abci.testnet.children import Child, last_words
from blocktimer.abci.testnet.home import Home
from blocktimer.abci.testnet.ports import HOST
from blocktimer.node.errors import Unavailable

_STOPPING_SECONDS = 10


@dataclass
class Node:
    home: Home
    api_port: int
    p2p_port: int
    settings: Settings = field(default_factory=dict)
    processes: dict[str, Child] = field(default_factory=dict)
    """By the name of each one's log. Empty while the node is down."""
    _seen_ended: Child | None = None

    def __post_init__(self) -> None:
        self.peer = Peer(self.home.files.node_id(), own := Endpoint(HOST, self.p2p_port))
        self.abci_port, self.rpc_port = abci_of(own).port, rpc_of(own).port
        self.api_url, self.rpc = f"http://{HOST}:{self.api_port}", CometRpc(f"http://{HOST}:{self.rpc_port}")

    def height(self) -> int:
        """The application's last committed block, or -1 while the node does not answer."""
        try:
            return int(self.rpc.call("abci_info")["response"].get("last_block_height", 0))
        except Unavailable:
            return -1

    def has_caught_up(self) -> bool:
        """A node that still fetches blocks from its peers has a height, but takes no transactions."""
        try:
            return not self.rpc.call("status")["sync_info"]["catching_up"]
        except Unavailable:
            return False

    def report_of_end(self) -> str | None:
        consensus = self.processes.get("cometbft")
        if consensus and consensus is not self._seen_ended and (status := consensus.poll()) is not None:
            self._seen_ended = consensus
            # CometBFT follows a stopping application, and may be the quicker. The application has the cause.
            with suppress(TimeoutExpired):
                self.processes["blocktimer"].wait(0 if status == -signal.SIGKILL else _STOPPING_SECONDS)
        for name, process in self.processes.items():
            if (status := process.poll()) is not None:
                log = self.home.path / f"{name}.log"
                how = f"was killed by signal {-status}" if status < 0 else f"has ended: {last_words(log)}"
                return f"{name} of {self.home.path.name} {how} (its log is {log})"
        return None

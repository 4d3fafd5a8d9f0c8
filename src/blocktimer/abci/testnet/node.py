"""One node of a test network."""

from dataclasses import dataclass, field

from blocktimer.abci.rpc import CometRpc
from blocktimer.abci.testnet.children import Child, last_words
from blocktimer.abci.testnet.configuration import Home, Settings
from blocktimer.abci.testnet.ports import HOST
from blocktimer.node.errors import Unavailable


@dataclass
class Node:
    home: Home
    peer_id: str
    api_port: int
    abci_port: int
    rpc_port: int
    p2p_port: int
    settings: Settings = field(default_factory=dict)
    processes: dict[str, Child] = field(default_factory=dict)
    """By the name of each one's log. Empty while the node is down."""

    def __post_init__(self) -> None:
        self.api_url, self.rpc = f"http://{HOST}:{self.api_port}", CometRpc(f"http://{HOST}:{self.rpc_port}")

    def height(self) -> int:
        """The application's last committed block, or -1 while the node does not answer."""
        try:
            return int(self.rpc.call("abci_info")["response"].get("last_block_height", 0))
        except Unavailable:
            return -1

    def report_of_end(self) -> str | None:
        for name, process in self.processes.items():
            if (status := process.poll()) is not None:
                log = self.home.path / f"{name}.log"
                how = f"was killed by signal {-status}" if status < 0 else f"has ended: {last_words(log)}"
                return f"{name} of {self.home.path.name} {how} (its log is {log})"
        return None

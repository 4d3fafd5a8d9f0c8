"""Starting and stopping the processes of a test network: CometBFT and the application, for each node."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from blocktimer.abci.setup import cometbft, settings
from blocktimer.abci.setup.network_genesis import read_network_genesis
from blocktimer.abci.snapshots import KEEP_SNAPSHOTS, SNAPSHOT_INTERVAL
from blocktimer.abci.testnet import children, layout, ports
from blocktimer.abci.testnet.children import Children
from blocktimer.abci.testnet.home import Home
from blocktimer.abci.testnet.node import Node
from blocktimer.abci.testnet.ports import HOST
from blocktimer.ledger.genesis import Genesis
from blocktimer.node.health import stall_seconds
from blocktimer.primitives.errors import BlocktimerError

_PATIENCE_SECONDS = 300
_POLL_SECONDS = 0.1
_LOG_LEVEL = "statesync:info,*:error"


class TestnetError(BlocktimerError):
    code = "ERR_TESTNET"


class Testnet:
    """A context manager. The folder is made if it is new, and else its network goes on where it stopped."""

    __test__ = False

    def __init__(
        self,
        path: Path,
        validators: int | None = None,
        *,
        port: int = 0,
        block_time: float | None = None,
        genesis: Genesis | None = None,
        executor: str | None = None,
        program: Path | None = None,
        snapshot_interval: int = SNAPSHOT_INTERVAL,
        keep_snapshots: int = KEEP_SNAPSHOTS,
        options: Sequence[str] = (),
    ) -> None:
        """`port` is the first API's, and 0 takes free ones. `layout.choose_executor` has the default.

        `block_time` is in seconds, and by default the genesis's `block_time_ms`. Each `blocktimer abci`
        gets the `options`.
        """
        self.path, self.program = path.absolute(), cometbft.find_cometbft(program)
        self._options = [f"--snapshot-interval={snapshot_interval}", f"--keep-snapshots={keep_snapshots}"]
        count = layout.count_nodes(self.path, validators)
        self.executor = layout.choose_executor(self.path, genesis, executor)
        api_ports = ports.require_free(range(port, port + count)) if port else ports.free_ports(count)
        self._taken_ports = set(api_ports)
        self._lock = layout.open_network(self.path, count, genesis, self.executor, self.program)
        try:
            self.keys = layout.read_keys(self.path)
            """The private keys of the funded accounts, by name."""
            self.nodes = [self._node(layout.home(self.path, i), api) for i, api in enumerate(api_ports)]
            self._genesis = read_network_genesis(self.nodes[0].home.files.genesis_file)
            self._block_time_ms = (
                self._genesis.chain.block_time_ms if block_time is None else round(block_time * 1_000)
            )
            # A node knows only the genesis's block time, and this network may have another.
            stall_ms = round(1_000 * stall_seconds(self._block_time_ms / 1_000))
            self._options += [f"--stall-after={stall_ms}ms", *options]
            self._children = Children()
        except BaseException:
            os.close(self._lock)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._children.close()
            for node in self.nodes:
                node.rpc.close()
            os.close(self._lock)

    def start(self, *nodes: Node) -> None:
        """Start these nodes, or all that are down. It does not wait for a block."""
        for node in nodes or [node for node in self.nodes if not node.processes]:
            usual = settings.node_settings(node.peer, [n.peer for n in self.nodes], self._block_time_ms)
            node.home.files.write_config(
                {**usual, "moniker": node.home.path.name, "log_level": _LOG_LEVEL, **node.settings},
                "`blocktimer testnet` writes this file anew at every start.",
            )
            options = [
                f"--data={node.home.data}",
                f"--port={node.api_port}",
                f"--abci={HOST}:{node.abci_port}",
                f"--rpc={node.rpc.url}",
            ]
            self._run(node, "blocktimer", [*self.blocktimer_command(node), "abci", *options, *self._options])
            self._run(node, "cometbft", [self.program, "start", "--home", node.home.cometbft])

    def blocktimer_command(self, node: Node) -> list[str]:
        return [sys.executable, "-P", "-m", "blocktimer"]

    def stop(self, *nodes: Node) -> None:
        """CometBFT goes first, so that it finishes its block with the application still there."""
        for name in ("cometbft", "blocktimer"):
            children.stop([n.processes.pop(name) for n in nodes or self.nodes if name in n.processes])

    def kill(self, node: Node) -> None:
        """SIGKILL for both of its processes."""
        for process in node.processes.values():
            process.kill()
        self.stop(node)

    def add_node(self) -> Node:
        """Start a node that is no validator, and that joins by state sync. It is not started again later."""
        running = [node.rpc.url for node in self.nodes if node.processes]
        (api_port,) = self._take_ports(1)
        node = self._node(layout.add_joiner(self.path, len(self.nodes), self.program), api_port)
        node.settings = settings.state_sync_settings(running, self._genesis.name)
        self.nodes.append(node)
        self.start(node)
        return node

    def key_file(self, name: str) -> Path:
        return layout.key_file(self.path, name)

    def ended(self) -> dict[str, str]:
        """By node, a report of the first of its processes that ended by itself."""
        return {node.home.path.name: report for node in self.nodes if (report := node.report_of_end())}

    def lowest_height(self) -> int:
        """-1 while a node that runs is not ready for transactions."""
        return min(node.height() if node.has_caught_up() else -1 for node in self.nodes if node.processes)

    def wait_until(self, reached: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not reached():
            if ended := self.ended():
                raise TestnetError(next(iter(ended.values())))
            if time.monotonic() > deadline:
                raise TestnetError(f"waited {_PATIENCE_SECONDS} s for {what}; see the logs in {self.path}")
            time.sleep(_POLL_SECONDS)

    def wait_for_height(self, height: int) -> None:
        """Until every node that runs has committed this block, and takes transactions."""
        self.wait_until(lambda: self.lowest_height() >= height, f"block {height}")

    def _node(self, home: Home, api_port: int) -> Node:
        return Node(home, api_port, self._take_ports(settings.PORTS_OF_A_NODE)[0])

    def _take_ports(self, count: int) -> range:
        self._taken_ports.update(taken := ports.free_ports(count, self._taken_ports))
        return taken

    def _run(self, node: Node, name: str, command: Sequence[str | Path]) -> None:
        node.processes[name] = self._children.start(command, node.home.path / f"{name}.log")

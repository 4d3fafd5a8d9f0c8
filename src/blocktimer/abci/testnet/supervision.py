"""A test network in the foreground of a terminal."""

import time
from collections.abc import Callable

from blocktimer.abci.testnet.network import Testnet, TestnetError
from blocktimer.node.server import noting_signals

_POLL_SECONDS = 0.2


def run_until_signalled(
    open_network: Callable[[], Testnet], on_ready: Callable[[Testnet], object], tell: Callable[[str], object]
) -> None:
    """A node that ends is reported and the others go on, as killing one is what a test network is for."""
    with noting_signals() as signalled, open_network() as network:
        network.start()
        # The first new block shows that the validators have found each other.
        network.wait_until(lambda: signalled or network.lowest_height() >= 0, "the nodes to start")
        reached = max(node.height() for node in network.nodes)
        network.wait_until(lambda: signalled or network.lowest_height() > reached, "a block")
        if not signalled:
            on_ready(network)
        told: set[str] = set()
        while not signalled:
            ended = network.ended()
            if len(ended) == len(network.nodes):
                raise TestnetError(f"every node has stopped; {next(iter(ended.values()))}")
            for name in sorted(ended.keys() - told):
                tell(ended[name])
            told.update(ended)
            time.sleep(_POLL_SECONDS)

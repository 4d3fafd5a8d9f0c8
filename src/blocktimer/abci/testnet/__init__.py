"""A network of validators on this machine's loopback address."""

from blocktimer.abci.setup.cometbft import CometbftMissing, find_cometbft
from blocktimer.abci.testnet.network import Testnet, TestnetError

__all__ = ["CometbftMissing", "Testnet", "TestnetError", "find_cometbft"]

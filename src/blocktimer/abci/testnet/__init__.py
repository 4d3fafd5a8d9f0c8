"""A network of validators on this machine's loopback address."""

from blocktimer.abci.testnet.cometbft import CometbftMissing, find_cometbft
from blocktimer.abci.testnet.network import Testnet, TestnetError

__all__ = ["CometbftMissing", "Testnet", "TestnetError", "find_cometbft"]

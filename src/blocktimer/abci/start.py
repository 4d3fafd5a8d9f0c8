"""What the application needs of CometBFT's genesis.json."""

from pathlib import Path

from blocktimer.abci.schema import Message
from blocktimer.ledger.folder import open_ledger
from blocktimer.ledger.genesis import Genesis, parse_genesis
from blocktimer.ledger.machine import Ledger
from blocktimer.primitives.errors import InvalidInput, StorageError
from blocktimer.vm.executors import check_executor_is_no_parameter, executor_named
from blocktimer.vm.protocol import Sandboxed

MIN_BLOCK_BYTES = 4 * 1024 * 1024
"""Room for the largest transaction, the largest manifest, and CometBFT's default share for evidence."""

_UNLIMITED = -1


def check_consensus_settings(request: Message) -> None:
    if request.initial_height > 1:
        raise InvalidInput(
            'a chain starts at block 1; set "initial_height" to "1" in CometBFT\'s genesis.json'
        )
    if _UNLIMITED != (max_bytes := request.consensus_params.block.max_bytes) < MIN_BLOCK_BYTES:
        raise InvalidInput(
            f"a block of {max_bytes:,} bytes cannot hold a large transaction and a manifest; set "
            f"consensus_params.block.max_bytes to {MIN_BLOCK_BYTES} or more in CometBFT's genesis.json"
        )


def parse_app_state(app_state: bytes) -> Genesis:
    if not app_state:
        raise InvalidInput('CometBFT\'s genesis.json has no "app_state"; put the blocktimer genesis there')
    genesis = parse_genesis(app_state, '"app_state" in CometBFT\'s genesis.json')
    check_executor_is_no_parameter(genesis.params)
    executor = executor_named(genesis.executor)
    if isinstance(executor, Sandboxed) and genesis.params.get("guest") is None:
        # Each release would choose its own.
        raise InvalidInput(
            f'all nodes of a network run one guest; add "guest": "{executor.guest}" to the "params" '
            "of its genesis"
        )
    return genesis


def check_same_genesis(ledger: Ledger, genesis: Genesis, path: Path) -> None:
    expected = open_ledger(None, genesis=genesis).head
    if (ledger.height, ledger.head.header) != (0, expected.header):
        raise StorageError(f"{path} was made from another genesis than CometBFT's; use a new data folder")

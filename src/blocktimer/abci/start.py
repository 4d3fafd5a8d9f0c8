"""What the application needs of CometBFT's genesis.json."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from blocktimer.abci.schema import Message
from blocktimer.files.genesis import parse_written
from blocktimer.ledger import history, restart
from blocktimer.ledger.folder import open_ledger
from blocktimer.ledger.genesis import Genesis, GenesisValidator, first_height, starting_rules, write_genesis
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.validators import Validator, address_of, format_validator
from blocktimer.primitives.address import parse_address, to_hex
from blocktimer.primitives.errors import InvalidInput, StorageError
from blocktimer.state import State, Table
from blocktimer.vm.executors import check_executor_is_no_parameter, executor_named
from blocktimer.vm.protocol import Sandboxed

MIN_BLOCK_BYTES = 4 * 1024 * 1024
"""Room for the largest transaction, the largest manifest, and CometBFT's default share for evidence."""

_UNLIMITED = -1


class Start(NamedTuple):
    genesis: Genesis
    validators: list[Validator]

    @classmethod
    def of(cls, request: Message) -> "Start":
        genesis = parse_app_state(request.app_state_bytes)
        _check_consensus_settings(request, genesis)
        return cls(genesis, _validators_of(request, genesis) if reads_the_set(genesis) else [])

    @classmethod
    def of_set(cls, genesis: Genesis, validators: Iterable[Validator]) -> "Start":
        return cls(genesis, [*validators] if reads_the_set(genesis) else [])

    def write(self, state: State, export: Path | None) -> None:
        if self.genesis.export is None:
            write_genesis(state, self._with_validators())
        elif export is None:
            raise InvalidInput(
                f"this network starts from an export of height {self.genesis.export.height:,}; give its file "
                "with --export, or join by state sync"
            )
        else:
            restart.restart(state, self.genesis, export, self.validators)

    def check_made(self, ledger: Ledger, path: Path) -> None:
        if self.genesis.export:
            is_same = _restart_of(ledger) == restart.fingerprint(self.genesis, self.validators)
        else:
            is_same = ledger.head.header == open_ledger(None, genesis=self._with_validators()).head.header
        if has_begun(ledger) or not is_same:
            raise StorageError(f"{path} was made from another genesis than CometBFT's; use a new data folder")

    def _with_validators(self) -> Genesis:
        stated = [
            GenesisValidator(
                pub_key=one.pub_key.hex(),
                power=one.power,
                fee_address=to_hex(one.fee_address) if one.fee_address else None,
            )
            for one in self.validators
        ]
        return replace(self.genesis, validators={}, validator_set=stated) if stated else self.genesis


def reads_the_set(genesis: Genesis) -> bool:
    """Protocol 1 never did, so its networks may have any."""
    return genesis.export is not None or starting_rules(genesis).keeps_validators


def has_begun(ledger: Ledger) -> bool:
    """Whether CometBFT has given it a block or a snapshot. Until then, it has to be sent the genesis."""
    return ledger.height > (0 if _restart_of(ledger) is None else ledger.head.origin)


def _restart_of(ledger: Ledger) -> bytes | None:
    return ledger.state.store.get(Table.HISTORY, history.RESTART)


def _validators_of(request: Message, genesis: Genesis) -> list[Validator]:
    """CometBFT's genesis has the keys and powers, and ours the fee addresses."""
    if not request.validators:
        return []
    allowed = request.consensus_params.validator.pub_key_types
    if "ed25519" not in allowed or not all(one.pub_key.ed25519 for one in request.validators):
        raise InvalidInput(
            "validators' keys are Ed25519, as `cometbft init` makes them; list only those in CometBFT's "
            'genesis.json, with "ed25519" among its pub_key_types'
        )
    if genesis.validator_set:
        raise InvalidInput(
            'a network takes its validators from CometBFT\'s genesis.json; leave "validator_set" out'
        )
    fees = {
        parse_address(key, "a validator"): parse_address(fee, "a fee address")
        for key, fee in genesis.validators.items()
    }
    seats = [(one.pub_key.ed25519, one.power) for one in request.validators]
    found = [Validator(pub_key, power, fees.pop(address_of(pub_key), None)) for pub_key, power in seats]
    if fees:
        raise InvalidInput(
            f'"app_state" gives a fee address to {format_validator(min(fees))}, which is not among the '
            "validators of CometBFT's genesis.json; correct it, or leave it out"
        )
    return found


def _check_consensus_settings(request: Message, genesis: Genesis) -> None:
    if max(1, request.initial_height) != (first := first_height(genesis)):
        raise InvalidInput(
            f'this chain starts at block {first}; set "initial_height" to "{first}" '
            "in CometBFT's genesis.json"
        )
    if _UNLIMITED != (max_bytes := request.consensus_params.block.max_bytes) < MIN_BLOCK_BYTES:
        raise InvalidInput(
            f"a block of {max_bytes:,} bytes cannot hold a large transaction and a manifest; set "
            f"consensus_params.block.max_bytes to {MIN_BLOCK_BYTES} or more in CometBFT's genesis.json"
        )


def parse_app_state(app_state: bytes) -> Genesis:
    if not app_state:
        raise InvalidInput('CometBFT\'s genesis.json has no "app_state"; put the blocktimer genesis there')
    where = '"app_state" in CometBFT\'s genesis.json'
    # Release 1 took what is stated twice, and began no network whose set the chain reads.
    if reads_the_set(genesis := parse_written(app_state, where, is_new=False)):
        parse_written(app_state, where, is_new=True)
    check_executor_is_no_parameter(genesis.params)
    executor = executor_named(genesis.executor)
    if isinstance(executor, Sandboxed) and genesis.params.get("guest") is None:
        # Each release would choose its own.
        raise InvalidInput(
            f'all nodes of a network run one guest; add "guest": "{executor.guest}" to the "params" '
            "of its genesis"
        )
    return genesis

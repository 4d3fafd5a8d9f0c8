"""Starting a new network from an export. All of the state carries over, but for who validates it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from blocktimer.fees import market
from blocktimer.fees.accounts import Accounts
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.settlement import Till
from blocktimer.ledger import config, history, validators
from blocktimer.ledger.blocks import Body, Header, manifest_hash
from blocktimer.ledger.export import start_at
from blocktimer.ledger.folder import import_from
from blocktimer.ledger.genesis import Genesis, GenesisExport
from blocktimer.ledger.history import Head, History
from blocktimer.ledger.identity import load_identity, save_identity
from blocktimer.ledger.validators import Validator
from blocktimer.primitives.address import ZERO_ADDRESS, hex_digits, to_hex
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import InvalidInput, StorageError
from blocktimer.primitives.times import DEFAULT_BLOCK_TIME_MS
from blocktimer.rules.params import with_preset
from blocktimer.state import State

_STATED_BESIDE_AN_EXPORT = (
    "export",
    "chain_id",
    "params",
    "preset",
    "python_version",
    "validators",
    "block_time_ms",
)


def restart(state: State, genesis: Genesis, export: Path, new_set: Sequence[Validator]) -> None:
    """Fill an empty state. The genesis names the export by its digest, so every node makes the same."""
    named = _named_export(genesis)
    import_from(export, state)
    if (head := History(state.store).head()) is None:
        raise StorageError(f"{export} could not be imported; export it again")
    if (head.height, head.header.digest.hex()) != (named.height, hex_digits(named.digest)):
        raise InvalidInput(
            f"{export} is of height {head.height:,} and digest {to_hex(head.header.digest)}, and the genesis "
            f"names another; give the export that the genesis was made from"
        )
    try:
        _change(state, genesis, named, new_set)
        staged, empty = state.stage(), Body([], [], [], [], [])
        hashes = (empty.transactions_hash(), empty.receipts_hash(), staged.root, manifest_hash([]))
        # The time of an empty block is in no header, so the export's word for it is not taken.
        header = Header(head.height, head.header.digest, head.header.time_ms, ZERO_ADDRESS, *hashes)
        state.commit(staged, {history.BASE_STATE + key: value for key, value in staged.changes.items()})
    finally:
        state.discard()
    start = Head(head.height, header, origin=head.height, history_from=head.height, undo_from=head.height)
    start_at(state, start, {history.RESTART: fingerprint(genesis, new_set)})


def fingerprint(genesis: Genesis, new_set: Sequence[Validator]) -> bytes:
    return genesis.to_json() + b"".join(sorted(b"%b%d" % (one.pub_key, one.power) for one in new_set))


def _named_export(genesis: Genesis) -> GenesisExport:
    plain = Genesis()
    for name in Genesis.__struct_fields__:
        if name not in _STATED_BESIDE_AN_EXPORT and getattr(genesis, name) != getattr(plain, name):
            raise InvalidInput(
                f"a network that starts from an export takes its {name} from there; leave it out"
            )
    if genesis.export is None:
        raise InvalidInput("the genesis names no export")
    return genesis.export


def _change(state: State, genesis: Genesis, named: GenesisExport, new_set: Sequence[Validator]) -> None:
    identity, params = load_identity(state), config.load_params(state)
    if genesis.block_time_ms not in (DEFAULT_BLOCK_TIME_MS, identity.block_time_ms):
        raise InvalidInput(
            f"the export's block time is {identity.block_time_ms:,} ms, and a chain keeps it for life; "
            "leave it out"
        )
    prices = market.prices_at(state, params, named.height + 1)
    block = OpenBlock(
        state=state, height=named.height, params=params, prices=prices, till=Till(Accounts(state))
    )
    if named.skip_upgrade:
        config.drop_upgrade(state, named.height + 1)
    if changes := with_preset(genesis.params, genesis.preset):
        config.queue_change(block, config.changes_to_json(changes), None)
    is_kept = block.rules.keeps_validators
    validators.replace_all(state, new_set if is_kept else ())
    fee_addresses = sorted((one.address, one.fee_address) for one in new_set if one.fee_address)
    save_identity(
        state,
        replace(
            identity,
            chain_id=whole_number(genesis.chain_id, "chain_id"),
            validators=() if is_kept else tuple(fee_addresses),
            python_version=None if params.guest else genesis.python_version or identity.python_version,
        ),
    )

"""CometBFT's genesis.json, which holds the validators and, as `app_state`, the chain's own genesis."""

import json
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from blocktimer.abci.setup.cards import Peer
from blocktimer.abci.setup.settings import MIB
from blocktimer.abci.start import parse_app_state, reads_the_set
from blocktimer.files.genesis import MAX_GENESIS_BYTES
from blocktimer.files.json import parse_without_repeats
from blocktimer.files.pub_keys import ED25519
from blocktimer.files.text import read_text
from blocktimer.ledger.genesis import Genesis, first_height
from blocktimer.ledger.validators import Validator, format_validator
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.times import to_datetime

DEFAULT_POWER = 10


class _Named(msgspec.Struct):
    name: str = ""


class _Document(msgspec.Struct):
    chain_id: str
    app_state: msgspec.Raw
    validators: list[_Named] = []


class NetworkGenesis(NamedTuple):
    content: bytes
    name: str
    """CometBFT's chain id."""
    chain: Genesis
    peers: list[Peer]


def read_network_genesis(path: Path) -> NetworkGenesis:
    content = read_text(path, max_bytes=MAX_GENESIS_BYTES).encode()
    try:
        document = msgspec.json.decode(content, type=_Document)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InvalidInput(
            f"{path} is not a network's genesis ({error}); give one that `blocktimer init genesis` wrote "
            "with --validator"
        ) from None
    if reads_the_set(chain := parse_app_state(bytes(document.app_state))):  # Release 1 began no such network.
        try:
            parse_without_repeats(content)
        except InvalidInput as error:
            raise InvalidInput(f"{path}: {error}") from None
    peers = []
    for validator in document.validators:
        with suppress(InvalidInput):  # In a genesis that was written by hand, a name is only a name.
            peers.append(Peer.parse(validator.name))
    return NetworkGenesis(content, document.chain_id, chain, peers)


def network_genesis(genesis: Genesis, validators: Mapping[str, Validator], time_ms: int) -> bytes:
    """`validators` are by name. One that is named by its peer address is dialled by each new node."""
    first = first_height(genesis)
    fees = {
        format_validator(one.address): to_hex(one.fee_address)
        for one in validators.values()
        if one.fee_address
    }
    document = {
        "genesis_time": to_datetime(time_ms).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        # Votes are signed for this name, so those of the network before an export count for nothing here.
        "chain_id": f"blocktimer-{genesis.chain_id}" + (f"-{first}" if genesis.export else ""),
        "initial_height": str(first),
        "consensus_params": {
            "block": {"max_bytes": str(8 * MIB), "max_gas": "-1"},
            "evidence": {
                "max_age_num_blocks": "100000",
                "max_age_duration": str(48 * 3_600 * 10**9),
                "max_bytes": str(MIB),
            },
            "validator": {"pub_key_types": ["ed25519"]},
        },
        "validators": [
            {
                "address": format_validator(one.address),
                "pub_key": {"type": ED25519, "value": b64encode(one.pub_key).decode()},
                "power": str(one.power),
                "name": name,
            }
            for name, one in validators.items()
        ],
        "app_state": json.loads(msgspec.structs.replace(genesis, validators=fees).to_json()),
    }
    return json.dumps(document, indent=2).encode() + b"\n"

"""A genesis as people write it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from blocktimer.files.json import parse_without_repeats
from blocktimer.files.numbers import parse_whole
from blocktimer.files.text import read_text
from blocktimer.files.toml import typed_params
from blocktimer.ledger.genesis import Genesis, genesis_from
from blocktimer.primitives.address import parse_address, to_hex
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.jsontext import parse_json

MAX_GENESIS_BYTES = 64 * 1024 * 1024


def read_genesis(path: Path, *, is_new: bool = True) -> Genesis:
    return parse_written(read_text(path, max_bytes=MAX_GENESIS_BYTES).encode(), str(path), is_new=is_new)


def parse_written(data: bytes, where: str, *, is_new: bool) -> Genesis:
    """Only a new chain's is refused for saying a thing twice. One that has begun must read as it did then."""
    try:
        if not data.strip():
            raise InvalidInput("it is empty; `blocktimer init genesis` writes a genesis")
        fields = parse_without_repeats(data) if is_new else parse_json(data)
        if isinstance(fields, dict):
            if "app_state" in fields:
                raise InvalidInput(
                    "this is a network's genesis, which `blocktimer init node` installs; "
                    'here, give only what is in its "app_state"'
                )
            _read_numbers(fields)
        genesis = genesis_from(fields)
        if is_new:
            check_listed_once([*genesis.accounts, *(one.address for one in genesis.actors if one.balance)])
            check_listed_once(genesis.validators, "validator")
    except InvalidInput as error:
        raise InvalidInput(f"{where}: {error}") from None
    return genesis


def check_listed_once(addresses: Iterable[str], kind: str = "account") -> None:
    seen = set()
    for text in addresses:
        if (address := parse_address(text, f"the address of each {kind}")) in seen:
            raise InvalidInput(f"the {kind} {to_hex(address)} is listed twice; keep one")
        seen.add(address)


def shortcomings(genesis: Genesis) -> Iterator[str]:
    """What a live chain can never make up for once it has begun."""
    if genesis.dev or genesis.export:
        return
    if not any(genesis.accounts.values()) and not any(actor.balance for actor in genesis.actors):
        yield "no coins"
    if not genesis.params.get("system_deployers"):
        yield "no governor"


def _read_numbers(fields: dict[str, Any]) -> None:
    """Digits in quotes are a number. Whatever has the wrong shape is left for `genesis_from` to name."""
    for name in ("chain_id", "genesis_time_ms", "block_time_ms"):
        _read_number(fields, name, name)
    for address in accounts if isinstance(accounts := fields.get("accounts"), dict) else ():
        _read_number(accounts, address, f"the balance of {address[:80]}, in units,")
    for part, name in (("actors", "balance"), ("schedules", "period"), ("validator_set", "power")):
        for index, entry in enumerate(entries if isinstance(entries := fields.get(part), list) else ()):
            _read_number(entry, name, f"{part}[{index}].{name}")
    _read_number(fields.get("export"), "height", "export.height")
    if isinstance(params := fields.get("params"), dict):
        params |= typed_params({name: value for name, value in params.items() if isinstance(value, str)})


def _read_number(fields: Any, key: str, what: str) -> None:
    if isinstance(fields, dict) and key in fields:
        if isinstance(fields[key], float):  # It may have been rounded already.
            raise InvalidInput(f"{what} must be a whole number; write it without a point or an exponent")
        fields[key] = parse_whole(fields[key], what)

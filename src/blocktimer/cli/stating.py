"""What the options of `init genesis` state."""

import secrets
from pathlib import Path

from msgspec.structs import replace

from blocktimer.abci.setup.cards import read_card
from blocktimer.abci.setup.network_genesis import DEFAULT_POWER
from blocktimer.cli.commands.node import parse_block_time
from blocktimer.cli.options import parse_coins, parse_settings
from blocktimer.files.genesis import check_listed_once, read_genesis, shortcomings
from blocktimer.files.numbers import parse_whole
from blocktimer.ledger.genesis import Genesis, starting_now
from blocktimer.ledger.validators import Validator
from blocktimer.primitives.address import parse_address, to_hex
from blocktimer.primitives.errors import InvalidInput

_CHAIN_IDS = range(10**6, 2**31)
_UNSTATED = Genesis()


def read_base(path: Path | None) -> Genesis:
    base = read_genesis(path) if path else _UNSTATED
    for name in ("dev", "validators", "validator_set", "export"):
        if getattr(base, name):
            raise InvalidInput(f"{path} states {name!r}, which is for this command to decide; leave it out")
    return base


def parse_params(
    settings: list[str] | None, preset: str | None, governors: list[str] | None
) -> dict[str, object]:
    params = parse_settings(settings, preset)
    if governors and "system_deployers" in params:
        raise InvalidInput("--governor and system_deployers both say who governs; keep one")
    if governors:
        params["system_deployers"] = [to_hex(parse_address(one, "--governor")) for one in governors]
    return params


def with_accounts(stated: Genesis, accounts: list[str]) -> Genesis:
    funded = []
    for text in accounts:
        address, equals, coins = text.partition("=")
        if not equals:
            raise InvalidInput("each --account is ADDRESS=COINS, as in 0x12..ab=1000000")
        address = to_hex(parse_address(address, "the address of --account"))
        funded.append((address, parse_coins(coins, f"the balance of {address}")))
    check_listed_once([*stated.accounts, *(address for address, _ in funded)])
    return replace(stated, accounts=stated.accounts | dict(funded))


def with_block_time(stated: Genesis, text: str | None) -> Genesis:
    if text is None:
        return stated
    if not (seconds := parse_block_time(text)):
        raise InvalidInput("only a dev node can wait to be told to mine; give a --block-time above 0")
    return replace(stated, block_time_ms=round(seconds * 1_000))


def as_new_chain(stated: Genesis, now_ms: int) -> Genesis:
    if lacks := " and ".join(shortcomings(stated)):
        raise InvalidInput(
            f"the chain would have {lacks} for life; make a key with `blocktimer keys new FILE`, and give "
            "--account ADDRESS=COINS and --governor ADDRESS"
        )
    return replace(
        starting_now(stated, now_ms),
        preset=stated.preset or "public",
        chain_id=secrets.choice(_CHAIN_IDS) if stated.chain_id == _UNSTATED.chain_id else stated.chain_id,
    )


def read_validators(texts: list[str]) -> dict[str, Validator]:
    """By peer address."""
    validators: dict[str, Validator] = {}
    files: dict[object, str] = {}
    for text in texts:
        has_power = "=" in text and not Path(text).exists()
        file, power = text.rsplit("=", 1) if has_power else (text, DEFAULT_POWER)
        card = read_card(Path(file))
        for own in (card.pub_key, *card.peer):
            if own in files:
                raise InvalidInput(
                    f"{files[own]} and {file} have the same key or address; give each validator's card once"
                )
            files[own] = file
        power = parse_whole(power, f"the power of {file}")
        validators[str(card.peer)] = Validator(card.pub_key, power, card.fee_address)
    return validators

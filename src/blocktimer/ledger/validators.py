"""The validator set of a replicated chain. No change is made here that consensus would halt on."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import islice

import msgspec

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.meter import Meter
from blocktimer.ledger.identity import Identity
from blocktimer.ledger.transactions import SetValidator
from blocktimer.primitives.address import ADDRESS_BYTES, Address, parse_address
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.codec import Decoder, encode
from blocktimer.primitives.errors import InvalidInput, NotFound, QuotaExceeded, Unsupported
from blocktimer.primitives.events import Event, ValidatorCause, ValidatorChanged
from blocktimer.state import State, keys, prefix_end

PUB_KEY_BYTES = 32
MAX_TOTAL_POWER = 2**60 - 1
"""These two are CometBFT's, for Ed25519 keys."""
MAX_VALIDATORS = 250
"""The most that governance can grow a set to.

CometBFT sets aside 3,358 bytes of each block for each validator's vote, and halts if they do not fit. This
many leave the smallest block that a genesis may have room for a manifest and the largest transaction.
"""
_RECORD_CELLS = 96

Seat = tuple[bytes, int]
"""A public key and its power: all that consensus knows of a validator."""


class Validator(msgspec.Struct, frozen=True, array_like=True, gc=False):
    pub_key: bytes
    power: int
    fee_address: Address | None = None
    """Gets the tips of the blocks that it proposes. None leaves them to the chain's `fee_recipient`."""

    @property
    def address(self) -> bytes:
        """Its name in consensus, which is no account."""
        return address_of(self.pub_key)


_validators: Decoder[Validator] = Decoder(Validator)


def address_of(pub_key: bytes) -> bytes:
    return sha256(pub_key).digest()[:ADDRESS_BYTES]


def format_validator(address: bytes) -> str:
    """As CometBFT writes it."""
    return address.hex().upper()


def find(state: State, address: bytes) -> Validator | None:
    record = state.get(keys.VALIDATOR + address)
    return None if record is None else _validators.decode(record)


def all_validators(state: State, *, after: bytes = b"") -> Iterator[Validator]:
    """By address."""
    found = state.scan(keys.VALIDATOR + after + b"\0", prefix_end(keys.VALIDATOR))
    return (_validators.decode(record) for _, record in found)


def is_known(state: State) -> bool:
    """False on a chain that is not replicated, and on one that has yet to adopt its set."""
    return state.first(keys.VALIDATOR, prefix_end(keys.VALIDATOR)) is not None


def fee_address_of(state: State, identity: Identity, proposer: bytes) -> Address | None:
    if validator := find(state, proposer):
        return validator.fee_address
    return None if is_known(state) else dict(identity.validators).get(proposer)


def replace_all(state: State, validators: Iterable[Validator]) -> None:
    """For the start of a network."""
    for key, _ in state.scan_prefix(keys.VALIDATOR):
        state.delete(key)
    total = 0
    for validator in validators:
        _check(validator, least_power=1)
        if find(state, validator.address):
            raise InvalidInput(f"validator {format_validator(validator.address)} is listed twice; keep one")
        _check_total(total := total + validator.power)
        state.set(keys.VALIDATOR + validator.address, encode(validator))


def adopt(block: OpenBlock, identity: Identity, seats: Iterable[Seat]) -> None:
    """A chain that began under protocol 1 holds no keys or powers, so consensus tells it them, once."""
    if is_known(block.state):
        raise InvalidInput("the chain has its validators already")
    fee_addresses = dict(identity.validators)
    adopted = [Validator(key, power, fee_addresses.get(address_of(key))) for key, power in sorted(seats)]
    replace_all(block.state, adopted)
    block.events.extend(_changed(block, one, one.power, "adopted") for one in adopted)


def change(block: OpenBlock, action: SetValidator, meter: Meter) -> None:
    """Each change is judged against the set with all the earlier ones in it, as consensus will judge it."""
    wanted = Validator(action.pub_key, action.power, action.fee_address)
    _check(wanted, least_power=0)
    meter.charge(block.rules.costs.write, _RECORD_CELLS)
    old, powers = find(block.state, wanted.address), [wanted.power] if wanted.power else []
    if not is_known(block.state):
        raise Unsupported(
            "this chain has no validator set. A single node never has one; a network that was just "
            "upgraded gets it with a block whose proposer can reach its own CometBFT's RPC, so try again"
        )
    for other in all_validators(block.state):
        meter.charge(block.rules.costs.read)
        powers += [other.power] if other != old else []
    if old is None and not wanted.power:
        raise NotFound(
            f"{format_validator(wanted.address)} is no validator, so it cannot be removed; check the key"
        )
    if not powers:
        raise InvalidInput("with no validator, there would be no more blocks; add another one first")
    if old is None and len(powers) > MAX_VALIDATORS:
        raise QuotaExceeded(f"a set grows to at most {MAX_VALIDATORS} validators; remove one first")
    _check_total(sum(powers))
    if old and wanted.fee_address is None:
        wanted = msgspec.structs.replace(wanted, fee_address=old.fee_address)
    _store(block, wanted, old.power if old else 0, "governance")


def punish(block: OpenBlock, offenders: Iterable[bytes]) -> None:
    """An offender may have left already. The last validator stays, or there would be no more blocks."""
    for address in offenders:
        offender = find(block.state, address)
        if offender and len(list(islice(all_validators(block.state), 2))) > 1:
            _store(block, msgspec.structs.replace(offender, power=0), offender.power, "evidence")


def updates_in(events: Iterable[Event]) -> list[Seat]:
    """What consensus has to be told of a block: each key once, and only if its power ends up different."""
    before: dict[bytes, int] = {}
    after: dict[bytes, int] = {}
    for event in events:
        if type(event) is ValidatorChanged:
            before.setdefault(event.pub_key, event.previous_power)
            after[event.pub_key] = event.power
    return [(pub_key, power) for pub_key, power in after.items() if power != before[pub_key]]


def _store(block: OpenBlock, validator: Validator, previous_power: int, cause: ValidatorCause) -> None:
    block.state.set(keys.VALIDATOR + validator.address, encode(validator) if validator.power else None)
    block.events.append(_changed(block, validator, previous_power, cause))


def _changed(
    block: OpenBlock, one: Validator, previous_power: int, cause: ValidatorCause
) -> ValidatorChanged:
    return ValidatorChanged(
        block.height, one.address, one.pub_key, one.power, previous_power, one.fee_address, cause
    )


def _check(validator: Validator, *, least_power: int) -> None:
    if (size := len(validator.pub_key)) != PUB_KEY_BYTES:
        raise InvalidInput(
            f"a validator's public key is Ed25519, of {PUB_KEY_BYTES} bytes, not {size:,}; "
            "`cometbft show-validator` prints it"
        )
    whole_number(validator.power, "a validator's power", least=least_power, most=MAX_TOTAL_POWER)
    if validator.fee_address is not None:
        parse_address(validator.fee_address, "the fee address")


def _check_total(total_power: int) -> None:
    if total_power > MAX_TOTAL_POWER:
        raise InvalidInput(
            f"the powers would add up to {total_power:,}, and the most is {MAX_TOTAL_POWER:,}; give less"
        )

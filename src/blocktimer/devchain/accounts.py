"""Named dev accounts. Nobody holds their keys: a dev chain takes their transactions unsigned."""

from collections.abc import Mapping

from msgspec.structs import replace

from blocktimer.ledger.genesis import Genesis, with_params
from blocktimer.primitives.address import ADDRESS_BYTES, Address, to_hex
from blocktimer.primitives.checks import name_text, whole_number
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.hashing import keccak256
from blocktimer.primitives.money import COIN
from blocktimer.vm.executors import agreed_executor

ACCOUNT_BALANCE = 1_000_000 * COIN
ACTOR_FUNDS = 1_000 * COIN
_BUILT_IN_BALANCE = 1_000_000_000 * COIN


def dev_address(name: str) -> Address:
    return keccak256(b"blocktimer dev account " + name_text(name, "an account's name").encode())[
        -ADDRESS_BYTES:
    ]


# Apart from the named accounts, so that `account("governance")` is an ordinary one.
DEFAULT_SENDER = keccak256(b"blocktimer default sender")[-ADDRESS_BYTES:]
GOVERNOR = keccak256(b"blocktimer governor")[-ADDRESS_BYTES:]


def with_block_time(base: Genesis | None, block_time_ms: int | None) -> Genesis | None:
    if block_time_ms is None or not isinstance(base, Genesis | None):
        return base
    return replace(base or Genesis(), block_time_ms=whole_number(block_time_ms, "block_time_ms", least=1))


def dev_genesis(base: Genesis | None, params: Mapping[str, object], executor: object = None) -> Genesis:
    """`base` as a dev chain, with `params` over its own, a default sender and a governor.

    An `executor` that is given by name goes into it too.
    """
    if not isinstance(base := Genesis() if base is None else base, Genesis):
        raise InvalidInput(f"genesis must be a blocktimer.Genesis, not {type(base).__name__}")
    genesis = replace(
        stated := with_params(base, params),
        dev=True,
        executor=agreed_executor(base.executor, executor if isinstance(executor, str) else None),
        params={"system_deployers": [to_hex(GOVERNOR)], **stated.params},
        accounts={
            to_hex(DEFAULT_SENDER): _BUILT_IN_BALANCE,
            to_hex(GOVERNOR): _BUILT_IN_BALANCE,
            **base.accounts,
        },
    )
    if genesis == replace(base, preset=genesis.preset):
        # Nothing was missing, so it is a dev chain's own genesis, and has to make that chain again.
        return replace(genesis, params={"protocol_version": 1, **base.params})
    return genesis

"""Completing a genesis, and starting its chain as a node would, so that a bad one is never written."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from blocktimer.abci.folder import check_can_replicate
from blocktimer.abci.start import Start
from blocktimer.ledger import config, validators
from blocktimer.ledger.folder import import_from
from blocktimer.ledger.genesis import Genesis, GenesisExport, starting_rules, with_guest, write_genesis
from blocktimer.ledger.history import History
from blocktimer.ledger.identity import PYTHON_VERSION, load_identity
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.validators import Validator
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import Incompatible, InvalidInput
from blocktimer.primitives.times import DEFAULT_BLOCK_TIME_MS
from blocktimer.rules.params import Params
from blocktimer.rules.versions import NEWEST
from blocktimer.state import LmdbStore, MemoryStore, State
from blocktimer.vm.executors import check_executor_is_no_parameter, executor_named
from blocktimer.vm.protocol import Sandboxed


def pinned(stated: Genesis, executor: str, *, is_replicated: bool = True) -> Genesis:
    """With what each release, or each node of a network, would otherwise choose for itself."""
    check_executor_is_no_parameter(stated.params)
    genesis = replace(stated, params={"protocol_version": NEWEST.version, **stated.params}, executor=executor)
    if isinstance(runner := executor_named(executor), Sandboxed):
        return with_guest(genesis, runner.guest) if "guest" in starting_rules(genesis).parameters else genesis
    return replace(
        genesis, python_version=stated.python_version or (PYTHON_VERSION if is_replicated else None)
    )


def continuing(stated: Genesis, export: Path, skip_upgrade: int | None) -> Genesis:
    """The genesis of a network that goes on from this export, with the export's chain id."""
    with _scratch_state() as state:
        import_from(export, state)
        head, identity = History(state.store).head(), load_identity(state)
        if head is None:
            raise InvalidInput(f"{export} holds no chain; export it again")
        first, is_sandboxed = head.height + 1, config.load_params(state).guest is not None
        has_upgrade = config.is_upgrade_due(state, first)
    if skip_upgrade is not None and (skip_upgrade != first or not has_upgrade):
        raise InvalidInput(
            f"the block after {export} is {first}, and has {'an' if has_upgrade else 'no'} upgrade; "
            + (f"give --skip-upgrade {first}" if has_upgrade else "leave --skip-upgrade out")
        )
    is_timed = stated.block_time_ms != DEFAULT_BLOCK_TIME_MS
    return replace(
        stated,
        export=GenesisExport(
            height=head.height, digest=to_hex(head.header.digest), skip_upgrade=skip_upgrade is not None
        ),
        chain_id=identity.chain_id,
        block_time_ms=stated.block_time_ms if is_timed else identity.block_time_ms,
        python_version=stated.python_version
        or (None if is_sandboxed else identity.python_version or PYTHON_VERSION),
    )


def try_out(genesis: Genesis, new_set: Sequence[Validator] | None, export: Path | None = None) -> Params:
    """Gives the first block's parameters. A single node has no set. A guest is built here, in plain sight."""
    with _scratch_state() as state:
        if new_set is None:
            write_genesis(state, genesis)
        else:
            # Protocol 1 does not keep the set, but CometBFT has the same limits.
            validators.replace_all(State(MemoryStore()), new_set)
            Start.of_set(genesis, new_set).write(state, export)
        ledger = Ledger(state)
        try:
            if new_set is not None:
                check_can_replicate(ledger)
            ledger.make_ready()
            return ledger.next_block().params
        except Incompatible as error:
            if not config.is_upgrade_due(state, first := ledger.height + 1):
                raise
            raise Incompatible(
                f"block {first}, the first after the export, holds an upgrade that cannot run here: "
                f"{error.__cause__ or error}. To drop the upgrade, add `--skip-upgrade {first}`"
            ) from None


@contextmanager
def _scratch_state() -> Iterator[State]:
    """On disk, as an export may be larger than memory."""
    with (
        TemporaryDirectory(prefix="blocktimer-init-") as path,
        closing(State(LmdbStore(Path(path)))) as state,
    ):
        yield state

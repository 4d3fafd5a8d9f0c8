"""Finding a plan's actors and timers again in a data folder, which holds the chain and nothing about runs."""

from pathlib import Path

from msgspec.structs import asdict, replace

from blocktimer.cli.output import height_bar
from blocktimer.cli.running.player import BlocksOnly, answering_steps, last_step_height, play
from blocktimer.cli.scenario.format import Deploy, UpdateConfig
from blocktimer.cli.scenario.names import Names
from blocktimer.cli.scenario.plan import Plan, Timing
from blocktimer.cli.scenario.tokens import learn_tokens
from blocktimer.devchain.chain import Chain
from blocktimer.files.toml import where
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.genesis import starting_params, stored_genesis, with_guest
from blocktimer.primitives.address import Address
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.times import format_span, format_time
from blocktimer.rules.params import PRESETS, Params

_START_AFRESH = "undo the change, or use a new folder"


def recover_names(plan: Plan, chain: Chain, data: Path) -> Names:
    """Replay in memory the steps that are done, and refuse if they are not the ones in the stored blocks.

    `chain` gets the canned answers as they stand, which only a replay of all its blocks can tell.
    """
    # A plan that names no version, executor or guest fits whichever the chain began with.
    began, ledger = _first_params(chain), chain._ledger
    genesis = replace(
        plan.genesis, params={"protocol_version": began.protocol_version, **plan.genesis.params}
    )
    names = plan.names.copy()
    ledger.guests.restore_all()  # The twin has no folder, and finds them in the cache.
    twin = Chain(genesis=with_guest(genesis, began.guest), executor=ledger.actors.executor, keep_blocks=1)
    twin._ledger.showings.are_on = False
    _check_same_time(plan, chain, data)
    _check_same_start(plan, twin, chain, data)

    def compare(block: Block) -> None:
        move_bar(block)
        if block.body.transactions and block.height > chain._ledger.head.history_from:
            _check_same_steps(plan, block, chain.block(block.height), data)

    is_answering = answering_steps(plan, until=chain.height)
    last = chain.height if is_answering else last_step_height(plan, until=chain.height)
    with height_bar(0, last, "Checking the steps done") as move_bar:
        play(plan, twin, names, last, BlocksOnly(compare))
    for name, address in names.actors.items():
        if chain.source(address) != twin.source(address):
            raise InvalidInput(
                f"{data} does not hold actor {name} with the source that it has now; {_START_AFRESH}"
            )
    learn_tokens(chain, names)
    if is_answering:
        if _open_jobs(chain) != _open_jobs(twin):
            raise _other_answers(plan, chain.height, data)
        chain._answers.go_on_from(twin._answers)
    return names


def _open_jobs(chain: Chain) -> list[tuple[Address, int]]:
    return [(job.actor, job.requested_at) for job in chain.jobs()]


def _other_answers(plan: Plan, height: int, data: Path) -> InvalidInput:
    return InvalidInput(
        f"{plan.path}: by block {height:,}, the jobs in {data} have had other answers than these; "
        "give new ones in an answer_jobs step after its last block, or use a new folder"
    )


def _first_params(chain: Chain) -> Params:
    """An imported chain has no genesis, and shows only those that it has now."""
    stored = stored_genesis(chain._ledger.history)
    return starting_params(stored) if stored else chain.params


def check_same_timing(timing: Timing, chain: Chain, data: Path) -> None:
    identity = chain._ledger.identity
    for what, given, held, in_words in (
        ("start", timing.start, identity.genesis_time_ms, format_time),
        ("block time", timing.block_time_ms, identity.block_time_ms, format_span),
    ):
        if given not in (None, held):
            raise InvalidInput(
                f"{data} holds a chain whose {what} is {in_words(held)}; give that, or use a new folder"
            )


def _check_same_time(plan: Plan, chain: Chain, data: Path) -> None:
    """Dates stand for heights only while the chain keeps to the plan's clock. Warps are in no block."""
    if not plan.speaks_of_time:
        return
    check_same_timing(Timing(plan.clock.start_ms, plan.clock.block_time_ms), chain, data)
    height, time_at = chain.height, plan.clock.time_at
    if chain.time_ms != time_at(height) or chain._ledger.time_at(height + 1) > time_at(height + 1):
        raise InvalidInput(
            f"{data} is at {format_time(chain.time_ms)} in block {height:,}, and has had other warps than "
            f"the scenario's, or a node's time; {_START_AFRESH}"
        )


def _check_same_start(plan: Plan, twin: Chain, chain: Chain, data: Path) -> None:
    first, stored_first = twin.block(0), chain.block(0)
    if first and stored_first and first.header == stored_first.header:
        return
    # A pruned or imported chain has no first block, and shows only the parameters that it has now.
    governed = {name for _, step, _ in plan.steps if isinstance(step, UpdateConfig) for name in step.params}
    if "preset" in governed:
        governed.update(*PRESETS.values())
    held = asdict(chain.params)
    for name, value in asdict(twin.params).items():
        if name not in governed and value != held[name]:
            raise InvalidInput(
                f"{data} holds a chain with {name} = {held[name]!r}, not {value!r}; {_START_AFRESH}"
            )
    if stored_first:
        raise InvalidInput(f"{data} began with other parameters, accounts or placed actors; {_START_AFRESH}")


def _check_same_steps(plan: Plan, block: Block, stored: Block | None, data: Path) -> None:
    planned, done = _intents(block), _intents(stored) if stored else []
    is_on_time = not (plan.speaks_of_time and stored) or block.header.time_ms == stored.header.time_ms
    if planned == done and is_on_time:
        return
    for (_, action), (_, old) in zip(planned, done, strict=False):
        if isinstance(action, tx.Deploy) and isinstance(old, tx.Deploy) and action.source != old.source:
            deploys = [
                step for _, step, _ in plan.steps if isinstance(step, Deploy) and step.source == action.source
            ]
            raise InvalidInput(f"{data} holds another source for actor {deploys[0].name}; {_START_AFRESH}")
    location = next((location for height, _, location in plan.steps if height == block.height), None)
    if location is None:
        raise _other_answers(plan, block.height, data)
    raise InvalidInput(
        f"{where(plan.path, location)}: {data} has already sealed block {block.height:,} with other steps; "
        "put new steps after its last block, or use a new folder"
    )


def _intents(block: Block) -> list[tuple[Address, tx.Action]]:
    """Who did what."""
    return [(one.sender, _intent(one.action)) for one in block.body.transactions]


def _intent(action: tx.Action) -> tx.Action:
    """A renamed file is the same actor, though its jobs then have other ids."""
    if isinstance(action, tx.ReplyToJob | tx.FailJob):
        return replace(action, job_id=b"")
    return replace(action, filename="") if isinstance(action, tx.Deploy) else action

"""A plan is a genesis and steps in order. All that can be checked without running it is checked here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import astuple, replace

from blocktimer.cli.scenario import answers, tokens  # noqa: F401  (Each adds its steps to `bind`.)
from blocktimer.cli.scenario import format as steps
from blocktimer.cli.scenario.clock import Clock
from blocktimer.cli.scenario.names import BUILT_IN, Names, check_name, read_address
from blocktimer.cli.scenario.payloads import payload_bytes
from blocktimer.cli.scenario.steps import bind, named_params
from blocktimer.devchain import drafting
from blocktimer.devchain.accounts import dev_address
from blocktimer.files.times import Span, Time, When
from blocktimer.files.toml import Location, read_toml, top_level_keys, where
from blocktimer.ledger.genesis import Genesis, GenesisActor
from blocktimer.ledger.machine import LAST_HEIGHT
from blocktimer.primitives.address import ADDRESS_BYTES, TIMER_ID_BYTES, TOKEN_ID_BYTES, to_hex
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import BlocktimerError, InvalidInput
from blocktimer.primitives.times import DAY_MS, format_time
from blocktimer.rules.params import Params, with_preset
from blocktimer.vm.executors import executor_named
from blocktimer.vm.protocol import Executor


class Planned(NamedTuple):
    height: int
    step: steps.Step
    location: Location = ()


class Timing(NamedTuple):
    """What a file or a command line says of a chain's time."""

    start: int | None = None
    block_time_ms: int | None = None

    def applied_to(self, genesis: Genesis) -> Genesis:
        if self.start is not None:
            genesis = replace(genesis, genesis_time_ms=int(self.start))
        if self.block_time_ms is not None:
            beat = whole_number(int(self.block_time_ms), "the block time, in ms,", least=1, most=DAY_MS)
            genesis = replace(genesis, block_time_ms=beat)
        return genesis


@dataclass
class Plan:
    path: Path
    genesis: Genesis = field(default_factory=Genesis)
    names: Names = field(default_factory=Names)
    steps: list[Planned] = field(default_factory=list)
    last_height: int = 0
    """Where a run stops, unless it is given a number of blocks."""
    is_scenario: bool = False
    speaks_of_time: bool = False
    """Whether a scenario states a start, a block time, a date or a warp, and not only heights."""

    @cached_property
    def clock(self) -> Clock:
        return Clock(self.genesis.genesis_time_ms, self.genesis.block_time_ms)

    @contextmanager
    def blame(self, *location: str | int) -> Iterator[None]:
        """Put the file and line before the message of an error."""
        try:
            yield
        except BlocktimerError as error:
            raise InvalidInput(f"{where(self.path, location)}: {error}") from None


def load_actor(path: Path, executor: Executor[Any]) -> tuple[str, str]:
    """An actor's source and its file's name, if it compiles."""
    action = drafting.deploy(path, b"", 0)
    executor.prepare(action.source, action.filename)
    return action.source, action.filename


def read_plan(path: Path, overrides: Mapping[str, Any], executor: str | None, timing: Timing) -> Plan:
    if (keys := top_level_keys(path)) & {"class", "trace"} and not keys & {"actors", "step"}:
        raise InvalidInput(f"{path} is a workload, not a scenario; give it to `blocktimer simulate`")
    scenario, plan = read_toml(path, steps.Scenario), Plan(path, is_scenario=True)
    if not (scenario.actors or scenario.step):
        raise InvalidInput(f"{path}: nothing to run; add an [actors.NAME] table or a [[step]]")
    with plan.blame("executor") if executor is None else nullcontext():
        runs_on = executor_named(executor := scenario.executor if executor is None else executor)
    deployments = _read_cast(plan, scenario, runs_on)
    params: dict[str, Any] = {}
    for name, value in scenario.params.items():
        with plan.blame("params", name):
            params |= named_params({name: value}, plan.names)
    with plan.blame("preset"):
        params = with_preset(params, scenario.preset)
    plan.genesis = replace(plan.genesis, params={**params, **overrides}, executor=executor)
    with plan.blame("params"):
        Params().changed(plan.genesis.params)
    with plan.blame("block_time_ms"):
        plan.genesis = Timing(scenario.start, scenario.block_time_ms).applied_to(plan.genesis)
    plan.genesis = timing.applied_to(plan.genesis)
    written = deployments | {("step", index): step for index, step in enumerate(scenario.step)}
    plan.speaks_of_time = any(
        isinstance(value, Time | Span | steps.Warp)
        for value in (*timing, *astuple(scenario), *scenario.step, *(step.at for step in written.values()))
    )
    _give_heights(plan, written)
    _check_steps(plan)
    plan.last_height = _last_height(plan, scenario)
    return plan


def _give_heights(plan: Plan, written: Mapping[Location, steps.Step]) -> None:
    def height_of(location: Location) -> int:
        with plan.blame(*location):
            return plan.clock.height_of(written[location].at)

    warps = {
        place: step for place, step in written.items() if isinstance(step, steps.Warp) and not step.fails
    }
    for location in warps:
        height_of(location)  # So that a mistake is told with its line.
    plan.clock.add_warps((warp.at, warp.span) for warp in warps.values())
    plan.steps = [Planned(height_of(location), step, location) for location, step in written.items()]
    # A block has its time before anything goes into it.
    plan.steps.sort(key=lambda planned: (planned.height, not isinstance(planned.step, steps.Warp)))


def _last_height(plan: Plan, scenario: steps.Scenario) -> int:
    last_step = max((planned.height for planned in plan.steps), default=1)
    if scenario.until is None:
        with plan.blame("blocks"):
            blocks = last_step if scenario.blocks is None else scenario.blocks
            what = "blocks, which must reach the last step,"
            return whole_number(blocks, what, least=last_step, most=LAST_HEIGHT)
    with plan.blame("until"):
        if scenario.blocks is not None:
            raise InvalidInput("blocks and until both say where the scenario ends; keep one")
        if not isinstance(scenario.until, Time | Span):
            raise InvalidInput("until is a date or a span, such as 30d; to end at a height, write blocks")
        if (height := plan.clock.height_of(scenario.until, "until")) < last_step:
            last_time = format_time(plan.clock.time_at(last_step))
            raise InvalidInput(f"until must reach the last step; give {last_time} or later")
        return height


def _read_cast(plan: Plan, scenario: steps.Scenario, executor: Executor[Any]) -> dict[Location, steps.Step]:
    """Gives the deployments."""
    names = plan.names
    deployments: dict[Location, steps.Step] = {}
    for name in scenario.accounts:
        with plan.blame("accounts", name):
            check_name(name, BUILT_IN)
        names.accounts[name] = dev_address(name)
    for name, actor in scenario.actors.items():
        with plan.blame("actors", name):
            check_name(name, BUILT_IN, names.accounts)
            names.expected.add(name)
            if actor.address is not None:
                names.actors[name] = read_address(actor.address, "address")
    for name, actor in scenario.actors.items():
        for token, symbol in actor.tokens.items():
            with plan.blame("actors", name, "tokens", token):
                _check_token_name(token, names)
            names.expected_tokens[token] = name, symbol
    placed = []
    for name, actor in scenario.actors.items():
        with plan.blame("actors", name, "source"):
            source, filename = load_actor(plan.path.parent / actor.source.replace("\\", "/"), executor)
        if actor.address is None:
            deployments["actors", name] = _deployment(name, actor, source, filename)
        else:
            with plan.blame("actors", name):
                placed.append(_placement(name, actor, source, filename, names))
    balances = {to_hex(names.accounts[name]): int(balance) for name, balance in scenario.accounts.items()}
    plan.genesis = Genesis(accounts=balances, actors=placed)
    return deployments


def _deployment(name: str, actor: steps.Actor, source: str, filename: str) -> steps.Deploy:
    return steps.Deploy(
        at=When(1) if actor.at is None else actor.at,
        sender=actor.sender,
        name=name,
        source=source,
        filename=filename,
        fund=int(actor.fund),
        payload=actor.payload,
        gas_limit=actor.gas_limit,
    )


def _placement(name: str, actor: steps.Actor, source: str, filename: str, names: Names) -> GenesisActor:
    if actor.at is not None or actor.gas_limit is not None:
        raise InvalidInput("genesis places an actor that has an address; remove its at and gas_limit")
    return GenesisActor(
        address=to_hex(names.actors[name]),
        source=source,
        filename=filename,
        balance=int(actor.fund),
        deployer=to_hex(names.address(actor.sender or "default")),
        payload=payload_bytes(actor.payload, names).hex(),
    )


def _check_steps(plan: Plan) -> None:
    """Bind every step, with blanks for the addresses and ids that only a run can give."""
    names = plan.names.copy()
    names.tokens = dict.fromkeys(names.expected_tokens, bytes(TOKEN_ID_BYTES))
    for _, step, location in plan.steps:
        with plan.blame(*location):
            names.maybe_address(step.sender)
            bind(step, names)
            if isinstance(step, steps.Call | steps.Query) and step.returns is not None:
                payload_bytes(step.returns, names)
            if isinstance(step, steps.Deploy):
                names.actors[step.name] = bytes(ADDRESS_BYTES)
            elif isinstance(step, steps.Call | steps.NewTimer | steps.SetTimer) and step.name is not None:
                check_name(step.name, names.timers, names.expected)
                names.timers[step.name] = bytes(TIMER_ID_BYTES)
            elif isinstance(step, steps.TokenCreate):
                _check_token_name(step.name, names)
                names.tokens[step.name] = bytes(TOKEN_ID_BYTES)


def _check_token_name(name: str, names: Names) -> None:
    """A payload takes it where it takes an address."""
    check_name(name, BUILT_IN, names.accounts, names.expected, names.tokens, names.expected_tokens)

"""A plan is a genesis and steps in order. All that can be checked without running it is checked here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from blocktimer.cli.scenario import format as steps
from blocktimer.cli.scenario.names import BUILT_IN, Names, check_name, read_address
from blocktimer.cli.scenario.payloads import payload_bytes
from blocktimer.cli.scenario.steps import bind, named_params
from blocktimer.devchain import drafting
from blocktimer.devchain.accounts import dev_address
from blocktimer.files.toml import Location, read_toml, top_level_keys, where
from blocktimer.ledger.genesis import Genesis, GenesisActor
from blocktimer.ledger.machine import LAST_HEIGHT
from blocktimer.primitives.address import ADDRESS_BYTES, TIMER_ID_BYTES, to_hex
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import BlocktimerError, InvalidInput
from blocktimer.rules.params import Params
from blocktimer.vm.executors import executor_named
from blocktimer.vm.protocol import Executor


class Planned(NamedTuple):
    step: steps.Step
    location: Location = ()


@dataclass
class Plan:
    path: Path
    genesis: Genesis = field(default_factory=Genesis)
    names: Names = field(default_factory=Names)
    steps: list[Planned] = field(default_factory=list)
    last_height: int = 0
    """Where a run stops, unless it is given a number of blocks."""
    is_scenario: bool = False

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


def read_plan(path: Path, overrides: Mapping[str, Any], executor: str | None = None) -> Plan:
    if (keys := top_level_keys(path)) & {"class", "trace"} and not keys & {"actors", "step"}:
        raise InvalidInput(f"{path} is a workload, not a scenario; give it to `blocktimer simulate`")
    scenario, plan = read_toml(path, steps.Scenario), Plan(path, is_scenario=True)
    if not (scenario.actors or scenario.step):
        raise InvalidInput(f"{path}: nothing to run; add an [actors.NAME] table or a [[step]]")
    with plan.blame("executor") if executor is None else nullcontext():
        runs_on = executor_named(executor := scenario.executor if executor is None else executor)
    _read_cast(plan, scenario, runs_on)
    params: dict[str, Any] = {}
    for name, value in scenario.params.items():
        with plan.blame("params", name):
            params |= named_params({name: value}, plan.names)
    plan.genesis = replace(plan.genesis, params={**params, **overrides}, executor=executor)
    with plan.blame("params"):
        Params().changed(plan.genesis.params)
    plan.steps += [Planned(step, ("step", index)) for index, step in enumerate(scenario.step)]
    plan.steps.sort(key=lambda planned: planned.step.at)
    _check_steps(plan)
    plan.last_height = max((planned.step.at for planned in plan.steps), default=1)
    if scenario.blocks is not None:
        with plan.blame("blocks"):
            what = "blocks, which must reach the last step,"
            plan.last_height = whole_number(scenario.blocks, what, least=plan.last_height, most=LAST_HEIGHT)
    return plan


def _read_cast(plan: Plan, scenario: steps.Scenario, executor: Executor[Any]) -> None:
    names = plan.names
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
    placed = []
    for name, actor in scenario.actors.items():
        with plan.blame("actors", name, "source"):
            source, filename = load_actor(plan.path.parent / actor.source.replace("\\", "/"), executor)
        if actor.address is None:
            plan.steps.append(Planned(_deployment(name, actor, source, filename), ("actors", name)))
        else:
            with plan.blame("actors", name):
                placed.append(_placement(name, actor, source, filename, names))
    balances = {to_hex(names.accounts[name]): int(balance) for name, balance in scenario.accounts.items()}
    plan.genesis = Genesis(accounts=balances, actors=placed)


def _deployment(name: str, actor: steps.Actor, source: str, filename: str) -> steps.Deploy:
    return steps.Deploy(
        at=1 if actor.at is None else actor.at,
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
    for step, location in plan.steps:
        with plan.blame(*location):
            whole_number(step.at, "at", least=1, most=LAST_HEIGHT)
            names.maybe_address(step.sender)
            bind(step, names)
            if isinstance(step, steps.Call | steps.Query) and step.returns is not None:
                payload_bytes(step.returns, names)
            if isinstance(step, steps.Deploy):
                names.actors[step.name] = bytes(ADDRESS_BYTES)
            elif isinstance(step, steps.Call | steps.NewTimer) and step.name is not None:
                check_name(step.name, names.timers, names.expected)
                names.timers[step.name] = bytes(TIMER_ID_BYTES)

"""`run ACTOR.py`: a plan of one deployment and at most one call."""

from dataclasses import dataclass
from pathlib import Path

from blocktimer.cli.options import parse_payload
from blocktimer.cli.scenario.format import Call, Deploy
from blocktimer.cli.scenario.payloads import Encoded
from blocktimer.cli.scenario.plan import Plan, Planned, load_actor
from blocktimer.devchain.accounts import ACTOR_FUNDS
from blocktimer.devchain.chain import Chain
from blocktimer.files.times import When
from blocktimer.ledger import transactions as tx
from blocktimer.primitives.errors import InvalidInput
from blocktimer.vm.executors import executor_named
from blocktimer.vm.protocol import codec_of


@dataclass(frozen=True)
class Launch:
    """How the actor starts. None is what the command line leaves out."""

    fund: int | None
    init_payload: bytes | None
    handler: str | None
    call_payload: str | None
    """As it was typed, since its bytes depend on what the handler declares."""


def plan_actor(plan: Plan, launch: Launch, chain: Chain | None, data: Path | None) -> None:
    """Add the steps, unless `chain` already holds the actor."""
    executor = executor_named(plan.genesis.executor) if chain is None else chain._ledger.next_executor()
    source, filename = load_actor(plan.path, executor)
    name, call_payload = Path(filename).stem, None
    if launch.handler is not None and launch.call_payload is not None:
        codec = codec_of(executor.prepare(source, filename), launch.handler)
        call_payload = parse_payload(launch.call_payload, codec)
    plan.names.expected.add(name)
    if chain is not None and (actors := chain.actors()):
        same = [actor for actor in actors if chain.source(actor) == source]
        if not same:
            raise InvalidInput(
                f"{data} holds no actor with the source that {plan.path} has now, and a deployed source "
                "cannot change; undo the change, or use a new folder"
            )
        plan.names.actors[name] = same[0]
        _check_same_launch(launch, call_payload, chain, same[0], data)
        return
    at = When(1 if chain is None else chain.height + 1)
    fund = ACTOR_FUNDS if launch.fund is None else launch.fund
    payload = _encoded(launch.init_payload)
    plan.steps.append(
        Planned(
            int(at), Deploy(at=at, name=name, source=source, filename=filename, fund=fund, payload=payload)
        )
    )
    if launch.handler is not None:
        call = Call(at=at, actor=name, handler=launch.handler, payload=_encoded(call_payload))
        plan.steps.append(Planned(int(at), call))


def _encoded(payload: bytes | None) -> Encoded:
    return Encoded(hex=(payload or b"").hex())


def _check_same_launch(
    launch: Launch, call_payload: bytes | None, chain: Chain, actor: bytes, data: Path | None
) -> None:
    """The line that started the actor may go on with it, but a new value is never quietly ignored."""
    first = next(chain._ledger.history.heights_of_actor(actor), None)
    if first is None or (block := chain.block(first)) is None:
        return
    sent = [one.action for one in block.body.transactions]
    deployments = [
        action
        for action, receipt in zip(sent, block.body.receipts, strict=True)
        if isinstance(action, tx.Deploy) and receipt.output == actor
    ]
    if not deployments:
        return
    call = next((action for action in sent if isinstance(action, tx.Call) and action.actor == actor), None)
    for option, given, done in (
        ("--fund", launch.fund, deployments[0].value),
        ("--call", launch.handler, call and call.handler),
        ("payload", launch.init_payload, deployments[0].payload),
        ("payload", call_payload, call and call.payload),
    ):
        if given is not None and given != done:
            raise InvalidInput(
                f"{data} already holds this actor, started with another {option}, which applies only at "
                "deployment; leave it out to go on, or use a new folder"
            )

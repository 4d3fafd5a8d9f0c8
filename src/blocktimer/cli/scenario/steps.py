"""What each step does. Binding resolves its names and payloads, so a file can be checked without a chain."""

from collections.abc import Callable, Mapping
from functools import singledispatch
from typing import Any, NamedTuple

from blocktimer.cli.options import typed_settings
from blocktimer.cli.scenario import format as steps
from blocktimer.cli.scenario.names import Names
from blocktimer.cli.scenario.payloads import Payload, json_text, payload_bytes
from blocktimer.cli.terms import timer_options
from blocktimer.devchain.chain import Chain
from blocktimer.devchain.sending import send
from blocktimer.ledger import transactions as tx
from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.errors import InvalidInput, TimerNotFound
from blocktimer.primitives.events import TimerScheduled
from blocktimer.primitives.money import format_coins
from blocktimer.primitives.times import format_span
from blocktimer.rules.params import ADDRESS_LISTS
from blocktimer.timers.routing import envelope

_OPTIONS = {*tx.TimerOptions.__struct_fields__, *tx.TimerPlan.__struct_fields__, "due_height"}


class Bound(NamedTuple):
    text: str
    run: Callable[[Chain, Address | None], object]
    """Takes the sender, and gives bytes if a handler returned some."""


def named_params(params: Mapping[str, Any], names: Names) -> dict[str, Any]:
    """Checked parameters, of which those that hold addresses may hold names."""
    values = dict(params)
    for key, value in params.items():
        if key == "security_address" and isinstance(value, str):
            values[key] = names.address(value)
        elif key in ADDRESS_LISTS and isinstance(value, list):
            values[key] = [names.address(str(item)) for item in value]
    return typed_settings(values)


@singledispatch
def bind(step: steps.Step, names: Names) -> Bound:
    raise TypeError(f"{type(step).__name__} has no action")


@bind.register
def _deploy(step: steps.Deploy, names: Names) -> Bound:
    action = tx.Deploy(step.source, payload_bytes(step.payload, names), step.fund, step.filename)

    def run(chain: Chain, sender: Address | None) -> None:
        # Not `chain.deploy`, which would read the file again: what was checked is what runs.
        names.actors[step.name] = send(chain._ledger, action, sender, step.gas_limit).output

    return Bound(f"deploy {step.name} with {format_coins(step.fund)} coins", run)


@bind.register
def _call(step: steps.Call, names: Names) -> Bound:
    actor, payload = names.address(step.actor), payload_bytes(step.payload, names)

    def run(chain: Chain, sender: Address | None) -> bytes:
        receipt = chain.call(
            actor, step.handler, payload, sender=sender, gas_limit=step.gas_limit, value=int(step.value)
        )
        if step.name is not None:
            scheduled = [event for event in receipt.events if isinstance(event, TimerScheduled)]
            if not scheduled:
                raise InvalidInput(f"it scheduled no timer to name {step.name!r}; remove the name")
            names.timers[step.name] = scheduled[0].timer_id
        return receipt.output

    sent = f" with {format_coins(step.value)} coins" if step.value else ""
    return Bound(f"call {step.actor}.{step.handler}{sent}", run)


@bind.register
def _query(step: steps.Query, names: Names) -> Bound:
    actor, payload = names.address(step.actor), payload_bytes(step.payload, names)
    return Bound(
        f"query {step.actor}.{step.handler}",
        lambda chain, sender: chain.query(actor, step.handler, payload, sender=sender),
    )


@bind.register
def _transfer(step: steps.Transfer, names: Names) -> Bound:
    to, amount = names.address(step.to), int(step.amount)
    return Bound(
        f"transfer {format_coins(amount)} coins to {step.to}",
        lambda chain, sender: chain.transfer(to, amount, sender=sender),
    )


@bind.register
def _faucet(step: steps.Faucet, names: Names) -> Bound:
    if step.sender is not None:
        raise InvalidInput("the faucet has no sender; remove it, or use a transfer")
    to, amount = names.address(step.to), int(step.amount)
    return Bound(
        f"mint {format_coins(amount)} coins for {step.to}", lambda chain, _: chain.faucet(to, amount)
    )


@bind.register
def _set_timeout(step: steps.SetTimeout, names: Names) -> Bound:
    payload = _routed(step.handler, step.payload, names)
    return _new_timer(step, names, f"set a timeout on {step.actor}", Chain.set_timeout, payload=payload)


@bind.register
def _set_state_watch(step: steps.SetStateWatch, names: Names) -> Bound:
    keys = [steps.WatchKey(prefix=key) if isinstance(key, str) else key for key in step.keys]
    watched = [(names.address(key.actor or step.actor), payload_bytes(key.prefix, names)) for key in keys]
    text, payload = f"set a watch for {step.actor}", _routed(step.handler, step.payload, names)
    return _new_timer(step, names, text, Chain.set_state_watch, watched, payload)


@bind.register
def _set_timer(step: steps.SetTimer, names: Names) -> Bound:
    text, payload = f"set a timer on {step.actor}", payload_bytes(step.payload, names)
    return _new_timer(step, names, text, Chain.set_timer, step.handler, payload)


def _new_timer(
    step: steps.NewTimer | steps.SetTimer,
    names: Names,
    text: str,
    method: Callable[..., TimerId],
    *arguments: object,
    **keywords: object,
) -> Bound:
    actor = names.address(step.actor)
    keywords |= {key: names.maybe_address(getattr(step, key)) for key in ("fee_payer", "bid_agent")}

    def run(chain: Chain, sender: Address | None) -> None:
        timer_id = method(chain, actor, *arguments, sender=sender, **_options(step, chain) | keywords)
        if step.name is not None:
            names.timers[step.name] = timer_id

    return Bound(text, run)


def _options(step: steps.Priced, chain: Chain) -> dict[str, Any]:
    stated = {key: getattr(step, key) for key in step.__struct_fields__ if key in _OPTIONS}
    return timer_options(stated, lambda: chain._ledger.time_at(chain.height + 1))


def _routed(handler: str | None, payload: Payload, names: Names) -> bytes:
    data = payload_bytes(payload, names)
    return data if handler is None else envelope(handler, data)


def _timer(text: str, names: Names, *, prefer_paused: bool = False) -> Callable[[Chain], TimerId]:
    """An actor's name stands for its soonest timer, as those that it schedules itself have no name."""
    if text not in names.actors:
        timer_id = names.timer(text)
        return lambda _: timer_id

    def soonest(chain: Chain) -> TimerId:
        if timers := chain.timers(names.actors[text]):
            return next((one for one in timers if prefer_paused and one.status == "paused"), timers[0]).id
        raise TimerNotFound(f"{text} has no live timer; move the step to a block in which it has one")

    return soonest


@bind.register
def _update_timer(step: steps.UpdateTimer, names: Names) -> Bound:
    timer, changes = _timer(step.timer, names), {}
    if step.payload is not None or step.handler is not None:
        changes["payload"] = _routed(step.handler, step.payload or "", names)

    def run(chain: Chain, sender: Address | None) -> None:
        live = chain.timer(timer_id := timer(chain))
        if step.handler is not None and live and live.slot is not None:
            raise InvalidInput(
                "a timer from set_timer, or one that repeats, keeps its handler; remove that key"
            )
        chain.update_timer(timer_id, sender=sender, **_options(step, chain) | changes)

    return Bound(f"update timer {step.timer}", run)


@bind.register
def _pause_timer(step: steps.PauseTimer, names: Names) -> Bound:
    timer = _timer(step.timer, names)
    return Bound(
        f"pause timer {step.timer}", lambda chain, sender: chain.pause_timer(timer(chain), sender=sender)
    )


@bind.register
def _resume_timer(step: steps.ResumeTimer, names: Names) -> Bound:
    timer = _timer(step.timer, names, prefer_paused=True)
    return Bound(
        f"resume timer {step.timer}", lambda chain, sender: chain.resume_timer(timer(chain), sender=sender)
    )


@bind.register
def _extend_timer(step: steps.ExtendTimer, names: Names) -> Bound:
    timer = _timer(step.timer, names)

    def run(chain: Chain, sender: Address | None) -> None:
        extend = chain.governance.extend_timer if step.by_governance else chain.extend_timer
        extend(timer(chain), step.expires_at, sender=sender)

    return Bound(f"extend timer {step.timer}", run)


@bind.register
def _cancel_timer(step: steps.CancelTimer, names: Names) -> Bound:
    timer = _timer(step.timer, names)

    def run(chain: Chain, sender: Address | None) -> None:
        cancel = chain.governance.cancel_timer if step.by_governance else chain.cancel_timer
        cancel(timer(chain), sender=sender)

    return Bound(f"cancel timer {step.timer}", run)


@bind.register
def _sponsor(step: steps.Sponsor, names: Names) -> Bound:
    terms = (names.address(step.owner), int(step.limit), step.per_blocks, step.expires_at)
    return Bound(f"sponsor {step.owner}", lambda chain, sender: chain.sponsor(*terms, sender=sender))


@bind.register
def _revoke_sponsor(step: steps.RevokeSponsor, names: Names) -> Bound:
    owner = names.address(step.owner)
    return Bound(
        f"stop sponsoring {step.owner}", lambda chain, sender: chain.revoke_sponsor(owner, sender=sender)
    )


@bind.register
def _warp(step: steps.Warp, names: Names) -> Bound:
    if step.sender is not None:
        raise InvalidInput("a warp has no sender; remove it")
    return Bound(f"warp by {format_span(step.span)}", lambda chain, _: chain._ledger.warp(int(step.span)))


@bind.register
def _update_config(step: steps.UpdateConfig, names: Names) -> Bound:
    changes = named_params(step.params, names)
    return Bound(
        "update the parameters",
        lambda chain, sender: chain.governance.update_config(
            at_height=step.at_height, sender=sender, **changes
        ),
    )


@bind.register
def _add_schedule(step: steps.AddSchedule, names: Names) -> Bound:
    terms = (step.schedule, step.period, _messages(step.msgs, names), step.stage)
    return Bound(
        f"add schedule {step.schedule}, every {step.period:,} blocks",
        lambda chain, sender: chain.governance.add_schedule(*terms, sender=sender),
    )


@bind.register
def _update_schedule(step: steps.UpdateSchedule, names: Names) -> Bound:
    terms = (
        step.schedule,
        step.period,
        None if step.msgs is None else _messages(step.msgs, names),
        step.stage,
    )
    return Bound(
        f"update schedule {step.schedule}",
        lambda chain, sender: chain.governance.update_schedule(*terms, sender=sender),
    )


@bind.register
def _remove_schedule(step: steps.RemoveSchedule, names: Names) -> Bound:
    return Bound(
        f"remove schedule {step.schedule}",
        lambda chain, sender: chain.governance.remove_schedule(step.schedule, sender=sender),
    )


def _messages(msgs: list[steps.Message], names: Names) -> list[tuple[Address, str]]:
    return [(names.address(msg.actor), json_text({msg.handler: msg.arguments}, names)) for msg in msgs]

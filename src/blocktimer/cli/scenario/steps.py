"""What each step does. Binding resolves its names and payloads, so a file can be checked without a chain."""

from collections.abc import Callable, Mapping
from functools import singledispatch
from typing import Any, NamedTuple

from blocktimer.cli.options import ADDRESS_LISTS, typed_settings
from blocktimer.cli.scenario import format as steps
from blocktimer.cli.scenario.names import Names
from blocktimer.cli.scenario.payloads import Payload, json_text, payload_bytes
from blocktimer.devchain.chain import Chain
from blocktimer.devchain.sending import send
from blocktimer.ledger import transactions as tx
from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.errors import InvalidInput, TimerNotFound
from blocktimer.primitives.events import TimerScheduled
from blocktimer.primitives.money import format_coins
from blocktimer.timers.routing import envelope

_PRICES = ("gas_limit", "bid_fp", "max_fee_per_cycle", "max_priority_fee_per_cycle")
_TERMS = ("expires_at", "retries", "client_nonce")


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
    return _new_timer(step, names, f"set a timeout on {step.actor}", Chain.set_timeout, step.due_height)


@bind.register
def _set_state_watch(step: steps.SetStateWatch, names: Names) -> Bound:
    keys = [steps.WatchKey(prefix=key) if isinstance(key, str) else key for key in step.keys]
    watched = [(names.address(key.actor or step.actor), payload_bytes(key.prefix, names)) for key in keys]
    return _new_timer(step, names, f"set a watch for {step.actor}", Chain.set_state_watch, watched)


def _new_timer(
    step: steps.NewTimer, names: Names, text: str, method: Callable[..., TimerId], trigger: object
) -> Bound:
    actor, payload = names.address(step.actor), _routed(step.handler, step.payload, names)
    options = {key: getattr(step, key) for key in (*_PRICES, *_TERMS)}
    options |= {key: names.maybe_address(getattr(step, key)) for key in ("fee_payer", "bid_agent")}

    def run(chain: Chain, sender: Address | None) -> None:
        timer_id = method(chain, actor, trigger, payload, sender=sender, **options)
        if step.name is not None:
            names.timers[step.name] = timer_id

    return Bound(text, run)


def _routed(handler: str | None, payload: Payload, names: Names) -> bytes:
    data = payload_bytes(payload, names)
    return data if handler is None else envelope(handler, data)


def _timer(text: str, names: Names) -> Callable[[Chain], TimerId]:
    """An actor's name stands for its soonest timer, as those that it schedules itself have no name."""
    if text not in names.actors:
        timer_id = names.timer(text)
        return lambda _: timer_id

    def soonest(chain: Chain) -> TimerId:
        if timers := chain.timers(names.actors[text]):
            return timers[0].id
        raise TimerNotFound(f"{text} has no live timer; move the step to a block in which it has one")

    return soonest


@bind.register
def _update_timer(step: steps.UpdateTimer, names: Names) -> Bound:
    timer, changes = _timer(step.timer, names), {key: getattr(step, key) for key in (*_PRICES, "due_height")}
    if step.payload is not None or step.handler is not None:
        changes["payload"] = _routed(step.handler, step.payload or "", names)
    return Bound(
        f"update timer {step.timer}",
        lambda chain, sender: chain.update_timer(timer(chain), sender=sender, **changes),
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

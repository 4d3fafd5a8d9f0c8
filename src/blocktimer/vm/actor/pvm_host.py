"""The functions of `pvm_host`. Each host call is one, and only those that differ from it are written out."""

from collections.abc import Callable
from typing import Any, NoReturn

from blocktimer.vm.actor import timer_calls
from blocktimer.vm.actor.crossing import HostError, forward, refuse, to_value
from blocktimer.vm.actor.frame import running
from blocktimer.vm.actor.host import HOST_CALLS
from blocktimer.vm.actor.mapping import StorageMapping
from blocktimer.vm.actor.storage import delete_state, get_state, scan_state_prefix, set_state

_TRIGGER_FIELDS = "kind timer_id deliver_id deliver_seq due_height fire_seq matched_keys matched_keys_cut"
_TRIGGER_ITEMS, _MATCH_ITEMS = 10, 4
_UNSUPPORTED_AT_FIRST = {
    "tokens": """token_allowance token_approve token_balance_of token_burn token_create token_mint
        token_total_supply token_transfer token_transfer_from""",
    "event subscriptions": """force_unsubscribe_event subscribe_event topup_subscription unsubscribe_event
        update_bid""",
    "off-chain runners": "offchain_image_initialize offchain_image_update submit_job",
    "intents": "intent_broadcast intent_broadcast_ex intent_deposit intent_withdraw",
    "forks and upgrades of actors": "fork_actor upgrade_self",
    "signature checks": "verify_signature",
}
REFUSED_AT_FIRST = {
    name: f"{name} is unsupported: this engine has no {feature}; remove the call"
    for feature, names in _UNSUPPORTED_AT_FIRST.items()
    for name in names.split()
}
"""What protocol 1 says to each. Those that `Host` does not declare are refused under every version."""


def context() -> dict[str, Any]:
    facts = running.frame.context
    return {
        "sender": facts.sender,
        "actor_addr": facts.actor,
        "deployer": facts.deployer,
        "value": facts.value,
        "block_height": facts.block_height,
        "timestamp_ms": facts.timestamp_ms,
        "tx_hash": facts.tx_hash,
        "chain_id": facts.chain_id,
        "chain_instance_id": facts.chain_instance_id,
        "pvm_version": running.frame.tools.fingerprint,
    }


def trigger() -> dict[str, Any] | None:
    if (fire := running.frame.context.trigger) is None:
        return None
    running.frame.tools.charge(_TRIGGER_ITEMS + _MATCH_ITEMS * len(fire.matched_keys))
    matches = sorted((key, actor) for actor, key in fire.matched_keys)
    facts = {
        **{name: getattr(fire, name) for name in _TRIGGER_FIELDS.split()},
        "matched_keys": [key for key, _ in matches],
        "matched_actors": [actor for _, actor in matches],
    }
    # Only with a plan, so that the older calls give under every version what they always gave.
    if fire.slot is not None:
        facts["slot"], facts["previous_slot"] = fire.slot, fire.previous_slot
    return facts


def emit_event(name: Any, data: Any = b"", schema: Any = None) -> dict[str, Any]:
    number = forward("emit_event", name, data)
    return {"emit_id": number, "sync_outcomes": [], "deferred_subs": []}


def call_actor(target: Any, method: Any, payload: Any = b"", cycles: Any = None, access: Any = 0) -> Any:
    frame = running.frame
    arguments = [to_value(argument) for argument in (target, method, payload, cycles)]
    if frame.attributes is None:
        return frame.tools.ask(frame.host.call_actor, *arguments)
    # The callee may call back, so it has to see this frame's attributes, and this frame its changes.
    frame.attributes.save()
    output = frame.tools.ask(frame.host.call_actor, *arguments)
    frame.attributes.refresh()
    return output


def _as_declared(call: str) -> Any:
    """Made from text, as a dataclass's methods are, so that Python itself checks its arguments."""
    _, *parameters = HOST_CALLS[call].signature.parameters.values()
    taken = ", ".join(str(one.replace(annotation=one.empty)) for one in parameters)
    passed = ", ".join(str(one.replace(annotation=one.empty, default=one.empty)) for one in parameters)
    return eval(f"lambda {taken}: forward({call!r}, {passed})", globals())


def _unsupported(why: str) -> Callable[..., NoReturn]:
    return lambda *arguments, **options: refuse(why, "ERR_UNSUPPORTED")


_WRITTEN_OUT: dict[str, Any] = {
    "HostError": HostError,
    "actor_owner": lambda: running.frame.context.deployer,
    "allowance": timer_calls.allowance,
    "block_height": lambda: running.frame.context.block_height,
    "call_actor": call_actor,
    "cancel_timer": timer_calls.cancel_timer,
    "charge_gas": lambda amount: forward("charge_gas", amount),
    "context": context,
    "current_block": lambda: running.frame.context.block_height,
    "delete_state": delete_state,
    "emit_event": emit_event,
    "extend_timer": timer_calls.extend_timer,
    "get_state": get_state,
    "mapping": StorageMapping,
    "quote": timer_calls.quote,
    "runtime_config": lambda: {"continuation_mode": "fsm", "compile_time_fsm": False},
    "scan_state_prefix": scan_state_prefix,
    "schedule_timer": timer_calls.schedule_timer,
    "schedule_timer_ex": timer_calls.schedule_timer_ex,
    "self_address": lambda: running.frame.context.actor,
    "set_state": set_state,
    "set_state_watch": timer_calls.set_state_watch,
    "set_timeout": timer_calls.set_timeout,
    "set_timer": timer_calls.set_timer,
    "timer": timer_calls.timer,
    "trigger": trigger,
}
FOR_ACTORS: dict[str, Any] = {
    **{
        name: _WRITTEN_OUT.get(name) or _as_declared(name)
        for name in sorted({*HOST_CALLS, *_WRITTEN_OUT} - REFUSED_AT_FIRST.keys())
    },
    **{
        name: _as_declared(name) if name in HOST_CALLS else _unsupported(why)
        for name, why in REFUSED_AT_FIRST.items()
    },
}
ADDED_LATER = frozenset(
    [
        "allowance",
        "next_runs",
        "pause_timer",
        "quote",
        "resume_timer",
        "revoke_sponsor",
        "set_timer",
        "sponsor",
        "timer",
    ]
)
"""`import *` leaves these out, or it would replace an older actor's own names, such as the SDK's `timer`."""
FOR_THE_SDK = {**FOR_ACTORS, "schedule_timer_ex": timer_calls.schedule_timer_for_sdk}

"""The `pvm_host` module. It converts arguments and forwards them; the host checks and charges."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from blocktimer.primitives.errors import Unsupported
from blocktimer.vm import costs, timer_calls
from blocktimer.vm.frame import charge, running
from blocktimer.vm.mapping import StorageMapping
from blocktimer.vm.runtime.access import shared_module
from blocktimer.vm.shim import HostError, ask, refuse, to_value
from blocktimer.vm.storage import delete_state, get_state, scan_state_prefix, set_state

_UNSUPPORTED = {
    "tokens": """token_allowance token_approve token_balance_of token_burn token_create token_mint
        token_total_supply token_transfer token_transfer_from""",
    "event subscriptions": """force_unsubscribe_event subscribe_event topup_subscription unsubscribe_event
        update_bid""",
    "off-chain runners": "offchain_image_initialize offchain_image_update submit_job",
    "intents": "intent_broadcast intent_broadcast_ex intent_deposit intent_withdraw",
    "forks and upgrades of actors": "fork_actor upgrade_self",
    "signature checks": "verify_signature",
}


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
        "pvm_version": costs.FINGERPRINT,
    }


def trigger() -> dict[str, Any] | None:
    if (fire := running.frame.context.trigger) is None:
        return None
    charge(costs.NATIVE_CALL + costs.NESTED_ITEM * len(fire.matched_keys))
    matches = sorted((key, actor) for actor, key in fire.matched_keys)
    return {
        **{name: getattr(fire, name) for name in fire.__struct_fields__},
        "matched_keys": [key for key, _ in matches],
        "matched_actors": [actor for _, actor in matches],
    }


def emit_event(name: Any, data: Any = b"", schema: Any = None) -> dict[str, Any]:
    number = ask(running.frame.host.emit_event, to_value(name), to_value(data))
    return {"emit_id": number, "sync_outcomes": [], "deferred_subs": []}


def call_actor(
    target: Any, method: Any, payload: Any = b"", cycles: Any = None, access: Any = 0
) -> bytes | None:
    frame = running.frame
    arguments = [to_value(argument) for argument in (target, method, payload, cycles)]
    if frame.attributes is None:
        return ask(frame.host.call_actor, *arguments)
    # The callee may call back, so it has to see this frame's attributes, and this frame its changes.
    frame.attributes.save()
    output = ask(frame.host.call_actor, *arguments)
    frame.attributes.refresh()
    return output


def _forward(method: str, *arguments: Any) -> Any:
    return ask(getattr(running.frame.host, method), *map(to_value, arguments))


def _unsupported(name: str, feature: str) -> Callable[..., NoReturn]:
    return lambda *arguments, **options: refuse(
        Unsupported(f"{name} is unsupported: this engine has no {feature}; remove the call")
    )


_FUNCTIONS: dict[str, Any] = {
    "HostError": HostError,
    "actor_owner": lambda: running.frame.context.deployer,
    "balance": lambda address=None: _forward("balance", address),
    "block_height": lambda: running.frame.context.block_height,
    "call_actor": call_actor,
    "cancel_timer": timer_calls.cancel_timer,
    "charge_gas": lambda amount: _forward("charge_gas", amount),
    "context": context,
    "current_block": lambda: running.frame.context.block_height,
    "delete_reserved_state": lambda key: _forward("delete_reserved_state", key),
    "delete_state": delete_state,
    "emit_event": emit_event,
    "extend_timer": timer_calls.extend_timer,
    "get_state": get_state,
    "keccak256": lambda data: _forward("keccak256", data),
    "mapping": StorageMapping,
    "randomness": lambda domain=b"": _forward("randomness", domain),
    "remove_schedule": lambda name: _forward("remove_schedule", name),
    "runtime_config": lambda: {"continuation_mode": "fsm", "compile_time_fsm": False},
    "scan_state_prefix": scan_state_prefix,
    "schedule_timer": timer_calls.schedule_timer,
    "schedule_timer_ex": timer_calls.schedule_timer_ex,
    "self_address": lambda: running.frame.context.actor,
    "send_message": lambda target, payload=b"": _forward("send_message", target, payload),
    "set_reserved_state": lambda key, value: _forward("set_reserved_state", key, value),
    "set_state": set_state,
    "set_state_watch": timer_calls.set_state_watch,
    "set_timeout": timer_calls.set_timeout,
    "transfer_balance": lambda to, amount: _forward("transfer_balance", to, amount),
    "trigger": trigger,
    "update_timer": timer_calls.update_timer,
    **{
        name: _unsupported(name, feature) for feature, names in _UNSUPPORTED.items() for name in names.split()
    },
}

ACTOR_VIEW = shared_module("pvm_host", _FUNCTIONS)

SDK_VIEW = ModuleType("pvm_host")
vars(SDK_VIEW).update(_FUNCTIONS, schedule_timer_ex=timer_calls.schedule_timer_for_sdk)

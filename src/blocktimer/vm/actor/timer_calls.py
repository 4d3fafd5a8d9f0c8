"""The timer functions whose arguments or results, as actors and the SDK know them, are not the host's."""

from typing import Any

from blocktimer.vm.actor.crossing import forward, refuse, to_options, to_value
from blocktimer.vm.actor.frame import running
from blocktimer.vm.actor.host import Value


def schedule_timer(height: Any, payload: Any = b"", **options: Any) -> Any:
    frame = running.frame
    return frame.tools.ask(
        frame.host.schedule_timer, _height(height), to_value(payload), **to_options(options)
    )


def schedule_timer_ex(
    height: Any, payload: Any = b"", fee_payer: Any = None, gas_limit: Any = None, *later: Any, **options: Any
) -> Any:
    if later:
        why = "CIP-5 puts expires_at fifth and the SDK puts access_limit there"
        refuse(f"{why}; pass the arguments of schedule_timer_ex after the fourth by keyword")
    return schedule_timer(height, payload, **_given(fee_payer=fee_payer, gas_limit=gas_limit), **options)


def schedule_timer_for_sdk(height: Any, payload: Any, payer: Any, gas: Any, access: Any, expiry: Any) -> Any:
    options = {"fee_payer": payer, "gas_limit": gas, "access_limit": access, "expires_at": expiry}
    # The SDK sends empty bytes or 0 for "the default".
    return schedule_timer(height, payload, **{name: value for name, value in options.items() if value})


def set_timeout(
    target: Any,
    due_height: Any,
    payload: Any = b"",
    gas_limit: Any = None,
    bid_fp: Any = None,
    **options: Any,
) -> Any:
    options = to_options(_given(gas_limit=gas_limit, bid_fp=bid_fp) | options)
    return running.frame.tools.ask(
        running.frame.host.set_timeout, *map(to_value, (target, _height(due_height), payload)), **options
    )


def set_state_watch(
    target: Any,
    watch_keys: Any,
    payload: Any = b"",
    gas_limit: Any = None,
    bid_fp: Any = None,
    **options: Any,
) -> Any:
    options = to_options(_given(gas_limit=gas_limit, bid_fp=bid_fp) | options)
    return running.frame.tools.ask(
        running.frame.host.set_state_watch, *map(to_value, (target, watch_keys, payload)), **options
    )


def set_timer(
    handler: Any, payload: Any = b"", *, target: Any = None, height: Any = None, **options: Any
) -> Any:
    return forward("set_timer", handler, payload, target, _height(height), **options)


def timer(timer_id: Any) -> dict[str, Any] | None:
    return _as_dict(forward("timer", timer_id))


def quote(height: Any, gas_limit: Any = None, cell_limit: Any = None) -> dict[str, Any] | None:
    return _as_dict(forward("quote", _height(height), gas_limit, cell_limit))


def allowance(sponsor: Any, owner: Any = None) -> dict[str, Any] | None:
    return _as_dict(forward("allowance", sponsor, owner))


def _as_dict(pairs: Any) -> dict[str, Any] | None:
    return None if pairs is None else dict(pairs)


def _height(height: Any) -> Value:
    if isinstance(height, float):
        why = "timers run by block height, not by time; give a whole number, not a float"
        refuse(why, "ERR_UNSUPPORTED_TIMER_TYPE")
    return to_value(height)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def extend_timer(timer_id: Any, new_expires_at: Any) -> None:
    forward("extend_timer", timer_id, new_expires_at)


def cancel_timer(target: Any = None, timer_id: Any = None) -> Any:
    if timer_id is None:
        target, timer_id = None, target
    return forward("cancel_timer", timer_id, target)

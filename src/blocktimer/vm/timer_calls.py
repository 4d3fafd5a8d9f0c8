"""The timer functions of `pvm_host`."""

from typing import Any

from blocktimer.primitives.errors import InvalidInput, UnsupportedTimerType
from blocktimer.vm.frame import running
from blocktimer.vm.protocol import Value
from blocktimer.vm.shim import ask, refuse, to_options, to_value


def schedule_timer(height: Any, payload: Any = b"", **options: Any) -> bytes:
    return ask(running.frame.host.schedule_timer, _height(height), to_value(payload), **to_options(options))


def schedule_timer_ex(
    height: Any, payload: Any = b"", fee_payer: Any = None, gas_limit: Any = None, *later: Any, **options: Any
) -> bytes:
    if later:
        why = "CIP-5 puts expires_at fifth and the SDK puts access_limit there"
        refuse(InvalidInput(f"{why}; pass the arguments of schedule_timer_ex after the fourth by keyword"))
    return schedule_timer(height, payload, **_given(fee_payer=fee_payer, gas_limit=gas_limit), **options)


def schedule_timer_for_sdk(
    height: Any, payload: Any, payer: Any, gas: Any, access: Any, expiry: Any
) -> bytes:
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
) -> bytes:
    options = to_options(_given(gas_limit=gas_limit, bid_fp=bid_fp) | options)
    return ask(
        running.frame.host.set_timeout, *map(to_value, (target, _height(due_height), payload)), **options
    )


def set_state_watch(
    target: Any,
    watch_keys: Any,
    payload: Any = b"",
    gas_limit: Any = None,
    bid_fp: Any = None,
    **options: Any,
) -> bytes:
    options = to_options(_given(gas_limit=gas_limit, bid_fp=bid_fp) | options)
    return ask(running.frame.host.set_state_watch, *map(to_value, (target, watch_keys, payload)), **options)


def _height(height: Any) -> Value:
    if isinstance(height, float):
        refuse(
            UnsupportedTimerType("timers run by block height, not by time; give a whole number, not a float")
        )
    return to_value(height)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def update_timer(timer_id: Any, **changes: Any) -> None:
    ask(running.frame.host.update_timer, to_value(timer_id), **to_options(changes))


def extend_timer(timer_id: Any, new_expires_at: Any) -> None:
    ask(running.frame.host.extend_timer, to_value(timer_id), to_value(new_expires_at))


def cancel_timer(target: Any = None, timer_id: Any = None) -> bool:
    if timer_id is None:
        target, timer_id = None, target
    return ask(running.frame.host.cancel_timer, to_value(timer_id), to_value(target))

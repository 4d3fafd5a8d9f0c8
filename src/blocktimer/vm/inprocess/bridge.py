"""This executor's side of `vm.actor`: the tools that it lends, and `pvm_host` as a module."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, NoReturn, TypeVar, cast

from blocktimer.fees.meter import OutOfGas
from blocktimer.primitives.errors import (
    Failure,
    InvalidInput,
    Rejected,
    Unsupported,
    UnsupportedTimerType,
    suggest,
)
from blocktimer.rules.params import needs_upgrade
from blocktimer.vm.actor import pvm_host
from blocktimer.vm.actor.crossing import HostError, host_error
from blocktimer.vm.actor.host import HOST_CALLS, Value
from blocktimer.vm.actor.tools import Tools
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import abort, charge, running
from blocktimer.vm.inprocess.raising import Seal, unsealed
from blocktimer.vm.inprocess.runtime import encoding
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule, late_names, share
from blocktimer.vm.inprocess.runtime.sets import Set

T = TypeVar("T")
_REFUSALS = {kind.code: kind for kind in (InvalidInput, Unsupported, UnsupportedTimerType)}
_WHOLE_MESSAGE = "__failure__"  # Actors cannot read a name of this form.


def failure_behind(error: BaseException) -> Failure | None:
    """The whole of a refusal, for people. The actor had only what the rules show it."""
    return unsealed(vars(error).get(_WHOLE_MESSAGE)) if type(error) is HostError else None


def _as_host_error(refusal: Rejected) -> HostError:
    running.frame.meter.cycles_left -= running.frame.rules.costs.refusal
    # Through the context, so that a module's body that reads a refusal runs again in each frame.
    text = running.frame.context.rules.text_for_actors(refusal)
    error = host_error(text, code=refusal.host_code, reason=refusal.code)
    vars(error)[_WHOLE_MESSAGE] = Seal(refusal.as_failure())
    return error


def _ask(call: Callable[..., T], /, *arguments: Value, **options: Value) -> T:
    """Anything but a refusal or an empty meter is the machine's fault, not the actor's."""
    try:
        return call(*arguments, **options)
    except Rejected as refusal:
        error = _as_host_error(refusal)
    except OutOfGas:
        raise
    except BaseException:
        abort()
    # Raised out here, or the actor would find the refusal as the error's `__context__`.
    raise error from None


def _refuse(code: str, message: str) -> NoReturn:
    raise _as_host_error(_REFUSALS[code](message)) from None


TOOLS = Tools(
    fingerprint=costs.FINGERPRINT,
    ask=_ask,
    refuse=_refuse,
    charge=charge,
    encode_cbor=encoding.encode_cbor,
    decode_cbor=encoding.decode_cbor,
    encode_json=encoding.encode_json,
    decode_json=encoding.decode_json,
    set_type=Set,
    suggest=suggest,
)


def _unless_lacking(name: str) -> Callable[..., Any]:
    """Protocol 1 has this name too, and refuses it before it looks at any argument."""
    call = share(pvm_host.FOR_ACTORS[name], name)

    def guarded(*arguments: Any, **options: Any) -> Any:
        if name in running.frame.rules.lacks:
            refusal = Unsupported(needs_upgrade(f"pvm_host.{name}"))
            raise _as_host_error(refusal.first_worded(pvm_host.REFUSED_AT_FIRST[name])) from None
        return call(*arguments, **options)

    guarded.__module__ = pvm_host.__name__
    return guarded


_SUPPORTED_LATER = {name: _unless_lacking(name) for name in pvm_host.REFUSED_AT_FIRST if name in HOST_CALLS}
_FOR_ACTORS = {name: share(value, name) for name, value in (pvm_host.FOR_ACTORS | _SUPPORTED_LATER).items()}


@cache
def _later_calls(lacking: frozenset[str]) -> dict[str, Any]:
    """What protocol 1 lacks is as absent there as it was in release 1, at the same price and in its words."""
    return {name: _FOR_ACTORS[name] for name in sorted(pvm_host.ADDED_LATER - lacking)}


def upgrade_behind(error: BaseException) -> str | None:
    """For people, if an actor failed by naming a call that its chain's protocol lacks."""
    is_ours = type(error) is AttributeError and error.obj is ACTOR_VIEW and type(error.name) is str
    name = cast(AttributeError, error).name if is_ours else None
    return needs_upgrade(f"pvm_host.{name}") if name in pvm_host.ADDED_LATER else None


ACTOR_VIEW = ReadOnlyModule(
    "pvm_host",
    {name: value for name, value in _FOR_ACTORS.items() if name not in pvm_host.ADDED_LATER},
)
late_names[id(ACTOR_VIEW)] = lambda: _later_calls(running.frame.rules.lacks if running.frame else frozenset())
SDK_VIEW = share(ModuleType("pvm_host"))
vars(SDK_VIEW).update(
    {name: share(value) for name, value in pvm_host.FOR_THE_SDK.items() if name not in pvm_host.ADDED_LATER},
    **_SUPPORTED_LATER,
)

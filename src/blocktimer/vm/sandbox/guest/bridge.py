"""The guest's side of `vm.actor`: a host that is a message away, and the tools that go with it."""

import json
import sys
from collections.abc import Callable
from marshal import dumps, loads
from types import SimpleNamespace
from typing import Any, NoReturn

from blocktimer.primitives.suggesting import suggest
from blocktimer.vm.actor.crossing import HostError, host_error
from blocktimer.vm.actor.frame import Frame, running
from blocktimer.vm.actor.tools import Tools
from blocktimer.vm.sandbox.guest import cbor
from blocktimer.vm.sandbox.wire import ANSWER, CONTEXT, FORMAT, REFUSE

_host = sys.modules["_host"]
"""The builder makes this module. It has the one function that leads out, and the names in the terms."""
_ask_host = _host.ask_host
_REFUSAL_NUMBER = "__refusal__"


def ask(call: int, /, *arguments: Any, **options: Any) -> Any:
    answer = loads(_ask_host(dumps((call, arguments, [*options.items()]), FORMAT)))
    if answer[0] == ANSWER:
        return answer[1]
    _, number, text, code, reason = answer
    error = host_error(text, code=code, reason=reason)
    vars(error)[_REFUSAL_NUMBER] = number
    raise error from None


def refusal_behind(error: BaseException) -> int | None:
    return vars(error).get(_REFUSAL_NUMBER) if type(error) is HostError else None


def _refuse(code: str, message: str) -> NoReturn:
    ask(REFUSE, code, message.encode(errors="backslashreplace").decode())
    raise AssertionError("the host refuses whenever it is asked to")


def _record(fields: tuple[str, ...]) -> Callable[..., Any]:
    """A class with these attributes. One that is made from text is the quickest to fill."""
    namespace: dict[str, Any] = {"__slots__": fields}
    targets = ", ".join(f"self.{field}" for field in fields)
    exec(f"def __init__(self, values):\n {targets} = values", {}, namespace)
    return type("Record", (), namespace)


_Context, _Trigger = _record((*_host.context_fields, "trigger")), _record(_host.trigger_fields)


def set_context(facts: tuple[Any, ...]) -> None:
    context = FRAME.context = _Context(facts)
    if context.trigger is not None:
        context.trigger = _Trigger(context.trigger)


class _NoContextYet:
    """A body that never asks for the context can be kept as a snapshot."""

    def __getattr__(self, field: str) -> Any:
        set_context(ask(CONTEXT))
        return getattr(FRAME.context, field)


def reset() -> None:
    FRAME.context, FRAME.attributes = _NoContextYet(), None


FRAME = running.frame = Frame()
# Shared code only ever hands a host's method to `Tools.ask`, so its number can stand for it.
FRAME.host = SimpleNamespace(**{name: number for number, name in enumerate(_host.calls)})
FRAME.tools = Tools(
    fingerprint=_host.fingerprint,
    ask=ask,
    refuse=_refuse,
    charge=lambda items: None,
    encode_cbor=cbor.encode,
    decode_cbor=cbor.decode,
    encode_json=json.dumps,
    decode_json=json.loads,
    set_type=set,
    suggest=suggest,
)
reset()

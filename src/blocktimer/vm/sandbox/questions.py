"""Answering the guest's questions. The ledger checks each value, and this checks all that is around them."""

from typing import Any

from blocktimer.primitives.errors import Failure, InvalidInput, Rejected, Unsupported, UnsupportedTimerType
from blocktimer.vm.actor.raised import MAX_MESSAGE
from blocktimer.vm.protocol import Context, Host
from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.loaded import LoadedGuest
from blocktimer.vm.sandbox.mailbox import LONGEST_MESSAGE
from blocktimer.vm.sandbox.messages import MOST_INTEGER_BITS, BadMessage
from blocktimer.vm.sandbox.visit import Visit

_REFUSALS = {kind.code: kind for kind in (InvalidInput, Unsupported, UnsupportedTimerType)}
_UNREADABLE = (
    f"the chain cannot read this call; pass the arguments that it takes, within {LONGEST_MESSAGE:,} bytes, "
    f"with integers of at most {MOST_INTEGER_BITS:,} bits"
)


class Questions:
    """Those of one frame."""

    __slots__ = ("_context", "_guest", "_host", "refusals")

    def __init__(self, guest: LoadedGuest, context: Context, host: Host) -> None:
        self._guest, self._context, self._host = guest, context, host
        self.refusals: list[Failure] = []
        """The guest can only point at one, so it cannot make up a code or the chain's words."""

    def answer(self, visit: Visit) -> None:
        try:
            try:
                question = visit.receive(self._guest.terms.crossing_fuel)
            except BadMessage:
                raise InvalidInput(_UNREADABLE) from None
            reply = (wire.ANSWER, self._result(question))
        except Rejected as refusal:
            visit.tank.spend(self._guest.terms.refusal_fuel)
            text = self._context.rules.text_for_actors(refusal)
            visit.reply((wire.REFUSAL, len(self.refusals), text, refusal.host_code, refusal.code))
            self.refusals.append(refusal.as_failure())
        else:
            visit.reply(reply)

    def _result(self, question: list[Any]) -> Any:
        calls = self._guest.terms.calls
        match question:
            # Patterns that name a class are slow, and this is the path of every call.
            case [number, arguments, pairs] if type(number) is int and 0 <= number < len(calls):
                call = calls[number]
                if type(arguments) is list and call.required <= len(arguments) <= len(call.parameters):
                    if pairs == []:
                        return getattr(self._host, call.name)(*arguments)
                    if call.takes_options and type(pairs) is list:
                        return getattr(self._host, call.name)(*arguments, **_options(pairs, call.parameters))
            case [wire.CONTEXT, [], []]:
                return self._guest.facts(self._context)
            case [wire.REFUSE, [str(code), str(message)], []] if code in _REFUSALS:
                raise _REFUSALS[code](message[:MAX_MESSAGE])
        raise InvalidInput(_UNREADABLE)


def _options(pairs: list[Any], parameters: tuple[str, ...]) -> dict[str, Any]:
    options = {}
    for pair in pairs:
        match pair:
            case [name, value] if type(name) is str and name != "self" and name not in parameters:
                options[name] = value
            case _:
                raise InvalidInput(_UNREADABLE)
    return options

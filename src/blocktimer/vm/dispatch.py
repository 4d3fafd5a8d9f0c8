"""Finding a handler, deciding who may call it, and calling it."""

from collections.abc import Collection
from inspect import CO_VARARGS
from types import FunctionType, MethodType
from typing import Any

from blocktimer.primitives.address import short
from blocktimer.primitives.errors import NO_SUCH_HANDLER, Failure, Unauthorized, suggest
from blocktimer.vm.attributes import Attributes
from blocktimer.vm.bids import BidContext, encode_bid
from blocktimer.vm.compiler.layout import Layout, Style
from blocktimer.vm.frame import ACTOR_MODULE, Frame
from blocktimer.vm.instance import Instance
from blocktimer.vm.program import Program
from blocktimer.vm.protocol import Context
from blocktimer.vm.runtime.text import a_or_an

_PLAIN_CLASS, _SDK_CLASS, _SDK_WRAPPERS = Style.PLAIN_CLASS, Style.SDK_CLASS, Style.SDK_WRAPPERS
_ROUTE = 'use a public handler, to which a timer is routed by envelope("name") or {"_handler": "name"}'
_ENCODINGS = {str: "text.encode()", int: "str(number).encode()"}


def refusal(program: Program, handler: str, context: Context) -> Failure | None:
    """Why this caller may not run this handler. The SDK checks the permissions of its own actors."""
    if handler == program.constructor and not context.creating:
        why = f"{handler} runs once, at deployment; move what must run again to another handler"
        return Unauthorized(why).as_failure()
    if handler == "handle_timer" and context.sender != context.actor:
        style = program.layout.style
        if handler in program.handlers and style is not _SDK_CLASS and style is not _SDK_WRAPPERS:
            why = f"only the actor's own timers run handle_timer, not {short(context.sender)}; {_ROUTE}"
            return Unauthorized(why).as_failure()
    return None


def missing(instance: Instance, handler: str) -> Failure | None:
    """For a name that the source does not show as a handler: whether running the module made it one."""
    program = instance.program
    names: Collection[str] = program.handlers
    if program.layout.style is _SDK_CLASS:
        names = getattr(instance.actor_class, "_actor_methods", set()) - {program.constructor}
    if handler in names or _is_generated_function(instance, handler):
        return None
    private = "; names that start with _ cannot be called" if handler.startswith("_") else ""
    why = f"{program.source.filename} has no handler {handler[:256]!r}{private}; {suggest(handler, names)}"
    return Failure(NO_SUCH_HANDLER, why)


def _is_generated_function(instance: Instance, name: str) -> bool:
    # The entry points with rules of their own count only when the source shows them.
    if (
        instance.program.layout.class_name
        or name in instance.program.layout.decorators
        or name.startswith("_")
        or name in ("init", "deploy", "handle_timer")
    ):
        return False
    value = instance.globals.get(name)
    return isinstance(value, FunctionType) and value.__module__ == ACTOR_MODULE


def run_handler(frame: Frame, layout: Layout, handler: str | None, payload: bytes) -> bytes | None:
    if layout.style is _PLAIN_CLASS:
        frame.attributes = Attributes(frame, frame.instance.actor_class)
        if frame.context.creating:
            _initialise(frame.attributes.actor, payload)
    output = None if handler is None else _call(frame, layout, handler, payload)
    if frame.attributes is not None:
        frame.attributes.save()
    if output is None or type(output) is bytes:
        return output
    if isinstance(output, bytes | bytearray | memoryview):
        return bytes(memoryview(output))
    example = _ENCODINGS.get(type(output), "json.dumps(value).encode()")
    raise TypeError(f"{handler} returned {a_or_an(output)}; return bytes or None, for example {example}")


def _call(frame: Frame, layout: Layout, handler: str, payload: bytes) -> Any:
    instance = frame.instance
    if frame.attributes is not None:
        # Looked up on the class, so that a stored attribute cannot hide a handler.
        function = getattr(super(instance.actor_class, frame.attributes.actor), handler)
    elif layout.style is _SDK_CLASS:
        function = getattr(instance.actor_class(), handler)
    else:
        function = instance.globals[handler]
    takes_payload = layout.takes_payload.get(handler, True)
    if layout.style is not _SDK_CLASS:
        takes_payload = _takes_payload(function, takes_payload)
    if handler == "get_gas_bid":
        return encode_bid(function(BidContext(payload)) if takes_payload else function())
    return function(payload) if takes_payload else function()


def _takes_payload(function: Any, as_written: bool) -> bool:
    """A decorator may have changed the signature, unless it passes on whatever it gets."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_flags & CO_VARARGS:
        return as_written
    return bool(code.co_argcount > (type(function) is MethodType))


def _initialise(actor: Any, payload: bytes) -> None:
    """`__init__` runs once, at deployment. On every call it would reset the actor's storage."""
    initialiser = type(actor).__init__
    if isinstance(initialiser, FunctionType):
        required = initialiser.__code__.co_argcount - len(initialiser.__defaults__ or ())
        initialiser(actor, payload) if required > 1 else initialiser(actor)

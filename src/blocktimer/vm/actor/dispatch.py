"""Finding a handler in a loaded module, and calling it. The chain has decided that the sender may."""

from collections.abc import Collection, Iterable
from inspect import CO_VARARGS
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from blocktimer.vm.actor import sdk_classes
from blocktimer.vm.actor.attributes import Attributes
from blocktimer.vm.actor.bids import BidContext, encode_bid
from blocktimer.vm.actor.frame import ACTOR_MODULE, Frame
from blocktimer.vm.actor.plain_class import with_storage
from blocktimer.vm.actor.syntax.layout import Layout, Style
from blocktimer.vm.actor.values import a_or_an

_PLAIN_CLASS, _SDK_CLASS = Style.PLAIN_CLASS, Style.SDK_CLASS
_ENCODINGS = {str: "text.encode()", int: "str(number).encode()"}


class Module(NamedTuple):
    """An actor whose body has run."""

    layout: Layout
    globals: dict[str, Any]
    actor_class: Any
    others: tuple[dict[str, Any], ...]
    """The globals of the other modules of its folder that the body imported."""
    runs_generated_init: bool

    @property
    def namespaces(self) -> sdk_classes.Namespaces:
        return self.globals, *self.others


def loaded(
    layout: Layout, namespace: dict[str, Any], modules: Iterable[ModuleType], *, runs_generated_init: bool
) -> Module:
    actor_class: Any = namespace.get(layout.class_name)
    if layout.class_name and not isinstance(actor_class, type):
        raise TypeError(f"{layout.class_name} is no longer a class once the module has run; keep its name")
    if layout.style is _PLAIN_CLASS:
        actor_class = with_storage(actor_class)
    others = tuple(space for space in map(vars, modules) if space is not namespace)
    return Module(layout, namespace, actor_class, others, runs_generated_init)


def handlers_if_missing(module: Module, handler: str, context: Any) -> Collection[str] | None:
    """For a name that the source does not show: the handlers to choose from, unless the body made it one."""
    layout = module.layout
    if handler in layout.private and _is_own_planned_run(context):
        return None
    if context.ends_job and (handler in layout.private or _resuming_class(module, handler) is not None):
        return None
    names: Collection[str] = layout.handlers
    if layout.style is _SDK_CLASS:
        constructors = {layout.constructor, "init"} if module.runs_generated_init else {layout.constructor}
        names = getattr(module.actor_class, "_actor_methods", set()) - constructors
    return None if handler in names or _is_generated_function(module, handler) else names


def _is_own_planned_run(context: Any) -> bool:
    """The older calls take their handler from a payload, which may be a stranger's."""
    return (
        context.trigger is not None and context.trigger.slot is not None and context.sender == context.actor
    )


def _resuming_class(module: Module, name: str) -> Any:
    """The class whose continuation a job resumes, unless the module has a wrapper of its own for that."""
    if not name.endswith("__resume"):
        return None
    if module.layout.class_name:
        return module.actor_class if hasattr(module.actor_class, name) else None
    is_wrapped = name in module.globals and not sdk_classes.is_bare_half(module.globals[name])
    return None if is_wrapped else sdk_classes.resuming_class(name, module.namespaces)


def _is_generated_function(module: Module, name: str) -> bool:
    # The entry points with rules of their own count only when the source shows them.
    if (
        module.layout.class_name
        or name in module.layout.decorators
        or name.startswith("_")
        or name in ("init", "deploy", "handle_timer")
    ):
        return False
    value = module.globals.get(name)
    if not isinstance(value, FunctionType):
        return False
    # A helper that `main.py` only imports must not become a handler that anyone can call.
    is_imported = any(value is other for space in module.others for other in space.values())
    marks = (ACTOR_MODULE, *(space.get("__name__") for space in module.others))
    return not is_imported and value.__module__ in marks


def run_handler(frame: Frame, module: Module, handler: str | None, payload: bytes) -> bytes | None:
    if module.layout.style is _PLAIN_CLASS:
        frame.attributes = Attributes(frame.host, frame.tools, module.actor_class)
        if frame.context.creating:
            _initialise(frame.attributes.actor, payload)
    output = None if handler is None else _call(frame, module, handler, payload)
    if frame.context.creating and module.runs_generated_init:
        sdk_classes.refuse_lost_listeners(module.namespaces)
        for actor_class in _waiting_for_init(frame, module):
            actor_class().init(payload)
    if frame.attributes is not None:
        frame.attributes.save()
    if output is None or type(output) is bytes:
        return output
    if isinstance(output, bytes | bytearray | memoryview):
        return bytes(memoryview(output))
    example = _ENCODINGS.get(type(output), "json.dumps(value).encode()")
    raise TypeError(f"{handler} returned {a_or_an(output)}; return bytes or None, for example {example}")


def _waiting_for_init(frame: Frame, module: Module) -> list[Any]:
    if module.layout.style is not _SDK_CLASS:
        return sdk_classes.left_unsubscribed(frame, module.namespaces)
    is_waiting = module.layout.constructor != "init" and sdk_classes.has_init(module.actor_class)
    return [module.actor_class] if is_waiting else []


def _call(frame: Frame, module: Module, handler: str, payload: bytes) -> Any:
    layout = module.layout
    if frame.attributes is not None:
        # Looked up on the class, so that a stored attribute cannot hide a handler.
        function = getattr(super(module.actor_class, frame.attributes.actor), handler)
    elif layout.style is _SDK_CLASS:
        function = getattr(module.actor_class(), handler)
    elif frame.context.ends_job and (owner := _resuming_class(module, handler)) is not None:
        return getattr(owner(), handler)(payload)
    else:
        function = module.globals[handler]
    takes_payload = layout.takes_payload.get(handler, layout.private.get(handler, True))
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

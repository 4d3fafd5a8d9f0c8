"""The `init` that the SDK writes for a class with subscriptions. Only running the body shows it."""

from collections.abc import Iterable
from typing import Any

from blocktimer.vm.actor.frame import Frame
from blocktimer.vm.actor.values import native_attribute

_SUBSCRIPTIONS = ("_cip29_subscriptions", "_cip7_stream_subscriptions")
_INITIALIZED = b"__INITIALIZED__"


def has_init(actor_class: type) -> bool:
    return "init" in _members(actor_class).get("_actor_methods", ())


def left_unsubscribed(frame: Frame, namespaces: Iterable[dict[str, Any]]) -> list[type]:
    """The actor classes among these globals whose subscriptions no wrapper has made."""
    classes = {id(one): one for space in namespaces for one in space.values() if issubclass(type(one), type)}
    actors = [one for one in classes.values() if has_init(one)]
    parents = {id(base) for one in actors for base in native_attribute(type, one, "__mro__")[1:]}
    waiting = [
        one for one in actors if id(one) not in parents and any(map(_members(one).get, _SUBSCRIPTIONS))
    ]
    return waiting if waiting and frame.tools.ask(frame.host.get_state, _INITIALIZED) is None else []


def _members(kind: type) -> Any:
    """Read so that none of the actor's code runs, which would change the cycles of other deployments."""
    return native_attribute(type, kind, "__dict__")

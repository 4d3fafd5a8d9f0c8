"""What the SDK adds to a class: an `init` for its subscriptions, and the second half of each continuation.

Only running the body shows them. Looking runs none of the actor's code, which would change its cycles.
"""

from collections.abc import Collection
from types import FunctionType
from typing import Any

from blocktimer.vm.actor.frame import Frame
from blocktimer.vm.actor.values import native_attribute

Namespaces = Collection[dict[str, Any]]

_SUBSCRIPTIONS = ("_cip29_subscriptions", "_cip7_stream_subscriptions")
_LISTENER_MARKS = {"_cip29_subscription": "on_event", "_cip7_stream_subscription": "on_stream"}
_INITIALIZED = b"__INITIALIZED__"


def has_init(actor_class: type) -> bool:
    return "init" in _members(actor_class).get("_actor_methods", ())


def left_unsubscribed(frame: Frame, namespaces: Namespaces) -> list[type]:
    """The actor classes among these globals whose subscriptions no wrapper has made."""
    actors = _leaves([one for one in _classes(namespaces) if has_init(one)])
    waiting = [one for one in actors if any(map(_members(one).get, _SUBSCRIPTIONS))]
    return waiting if waiting and frame.tools.ask(frame.host.get_state, _INITIALIZED) is None else []


def refuse_lost_listeners(namespaces: Namespaces) -> None:
    """Only `@actor` acts on these marks, so without it such a handler would silently never run."""
    classes = _classes(namespaces)
    actors = [one for one in classes if "_is_cowboy_actor" in _members(one)]
    heard = {id(base) for one in actors for base in _lineage(one)}
    # Beside an actor class, a function may only have copied the mark of the method that it wraps.
    scopes = [*(_members(one) for one in classes if id(one) not in heard), *(() if actors else namespaces)]
    for scope in scopes:
        for name, value in scope.items():
            for mark, decorator in _LISTENER_MARKS.items():
                if _is_marked(value, mark):
                    raise TypeError(
                        f"nothing would subscribe {name}, which has @{decorator}; "
                        "make it a method of a class with @actor"
                    )


def resuming_class(name: str, namespaces: Namespaces) -> Any:
    """The class that has this half of a continuation, or None."""
    owners = _leaves([one for one in _classes(namespaces) if name in _members(one)])
    return next((one for one in owners if "_is_cowboy_actor" in _members(one)), None)


def is_bare_half(value: object) -> bool:
    """The SDK leaves each second half among the globals too, where it has no instance to run on."""
    return _is_marked(value, "_is_continuation_resume")


def _is_marked(value: object, mark: str) -> bool:
    return type(value) is FunctionType and mark in vars(value)


def _classes(namespaces: Namespaces) -> list[type]:
    found = {id(one): one for space in namespaces for one in space.values() if issubclass(type(one), type)}
    return list(found.values())


def _leaves(classes: list[type]) -> list[type]:
    parents = {id(base) for one in classes for base in _lineage(one)[1:]}
    return [one for one in classes if id(one) not in parents]


def _lineage(kind: type) -> Any:
    return native_attribute(type, kind, "__mro__")


def _members(kind: type) -> Any:
    return native_attribute(type, kind, "__dict__")

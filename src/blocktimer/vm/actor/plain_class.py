"""The hidden subclass through which a plain class reaches its storage."""

from types import MemberDescriptorType
from typing import Any

from blocktimer.vm.actor.attributes import ABSENT, Attributes
from blocktimer.vm.actor.frame import running

_SDK_ATTRIBUTES = {
    "storage": "the attributes of self are the storage",
    "sender": 'use pvm_host.context()["sender"]',
}


def _attributes_of(actor: object) -> Attributes:
    attributes = running.frame.attributes
    if attributes is None or attributes.actor is not actor:
        raise TypeError("an actor has one instance, which the chain creates; use self")
    return attributes


class _Default:
    """A class attribute, which storage overrides."""

    def __init__(self, name: str, value: Any) -> None:
        self._name, self._value = name, value

    def __get__(self, actor: object, owner: type) -> Any:
        value = self._value if actor is None else _attributes_of(actor).load(self._name, self._value)
        if value is ABSENT:
            raise AttributeError(self._name)
        return value


def _read(actor: Any, name: str) -> Any:
    if not name.startswith("__") and (value := _attributes_of(actor).load(name)) is not ABSENT:
        return value
    if fallback := getattr(type(actor).__base__, "__getattr__", None):
        return fallback(actor, name)
    if name in _SDK_ATTRIBUTES:
        raise AttributeError(f"self.{name} needs the SDK's @actor; without it, {_SDK_ATTRIBUTES[name]}")
    raise AttributeError(f"self.{name} is not in storage; set it first, or give the class a default for it")


def _delete(actor: object, name: str) -> None:
    getattr(actor, name)
    _attributes_of(actor).delete(name)


def _chain_fact(field: str) -> property:
    def read(actor: object) -> Any:
        return getattr(running.frame.context, field)

    def confirm(actor: object, value: object) -> None:
        if value != read(actor):
            raise AttributeError("self.address and self.deployer come from the chain; use another name")

    return property(read, confirm)


def with_storage(actor_class: type) -> type:
    """A subclass whose instances fall back on storage."""
    members = {
        name: value for base in reversed(actor_class.__mro__[:-1]) for name, value in vars(base).items()
    }
    namespace: dict[str, Any] = {
        name: _Default(name, ABSENT if isinstance(value, MemberDescriptorType) else value)
        for name, value in members.items()
        if not name.startswith(("__", "_abc_"))
        and (isinstance(value, MemberDescriptorType) or not (callable(value) or hasattr(value, "__get__")))
    }
    namespace.update(
        __module__=actor_class.__module__,
        __getattr__=_read,
        __delattr__=_delete,
        address=_chain_fact("actor"),
        deployer=_chain_fact("deployer"),
    )
    return type(actor_class.__name__, (actor_class,), namespace)

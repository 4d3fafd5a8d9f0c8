"""The hidden subclass through which a plain class reaches its storage."""

from types import MemberDescriptorType
from typing import Any, NoReturn

from blocktimer.vm.attributes import ABSENT, Attributes
from blocktimer.vm.frame import running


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
    raise AttributeError(f"self.{name} is not in storage; set it first, or give the class a default for it")


def _delete(actor: object, name: str) -> None:
    getattr(actor, name)
    _attributes_of(actor).delete(name)


def _refuse_change(actor: object, value: object) -> NoReturn:
    raise AttributeError("self.address and self.deployer come from the chain; store yours under another name")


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
        address=property(lambda actor: running.frame.context.actor, _refuse_change),
        deployer=property(lambda actor: running.frame.context.deployer, _refuse_change),
    )
    return type(actor_class.__name__, (actor_class,), namespace)

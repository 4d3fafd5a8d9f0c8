"""A plain class's attributes as storage: read when first used, written back when they have changed."""

from collections import deque
from copy import deepcopy
from types import MemberDescriptorType
from typing import Any, NoReturn

from blocktimer.vm.frame import Frame, charge, running
from blocktimer.vm.protocol import Value
from blocktimer.vm.runtime.encoding import SCALARS, decode_cbor, encode_cbor
from blocktimer.vm.runtime.sets import Set
from blocktimer.vm.shim import ask

_ABSENT: Any = object()
_MUTABLE = (list, dict, Set, bytearray, deque)


class Attributes:
    """The link between one frame's actor object and the host."""

    __slots__ = ("_host", "_known", "actor", "live")

    def __init__(self, frame: Frame, stored_class: type) -> None:
        self._host = frame.host
        self.actor: Any = object.__new__(stored_class)
        self.live: dict[str, Any] = self.actor.__dict__
        # By name: the bytes in storage, and the value with its encoding when it was last in step.
        self._known: dict[str, tuple[bytes | None, Any, bytes | None]] = {}

    def load(self, name: str, default: Any = _ABSENT) -> Any:
        data = encoded = ask(self._host.get_state, name.encode())
        if data is not None:
            value = decode_cbor(data)
        elif isinstance(default, _MUTABLE):
            encoded, value = encode_cbor(default), deepcopy(default)
        elif (value := default) is _ABSENT:
            self._known[name] = (None, _ABSENT, None)
            return _ABSENT
        self.live[name] = value
        self._known[name] = (data, value, encoded)
        return value

    def save(self) -> None:
        for name, value in list(self.live.items()):
            self._save(name, value)

    def _save(self, name: str, value: Any) -> None:
        if (known := self._known.get(name)) is None:
            data = encoded = ask(self._host.get_state, name.encode())
        else:
            data, before, encoded = known
            if value is before and (encoded is None or type(value) in SCALARS):
                charge(1)
                return
        try:
            current = encode_cbor(value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"self.{name} is storage, and {error}") from None
        if current != encoded:
            ask(self._host.set_state, name.encode(), current)
            data = current
        self._known[name] = (data, value, current)

    def refresh(self) -> None:
        """Take in what a re-entrant call wrote. Containers change in place, since locals may refer to them."""
        for name, (data, value, _) in list(self._known.items()):
            if (current := ask(self._host.get_state, name.encode())) == data:
                continue
            self._forget(name)
            if current is not None and isinstance(value, _MUTABLE) and _refill(value, decode_cbor(current)):
                self.live[name] = value
                self._known[name] = (current, value, current)

    def delete(self, name: str) -> None:
        ask(self._host.delete_state, name.encode())
        self._forget(name)

    def save_key(self, key: Value) -> None:
        if (name := _name_of(key)) in self.live:
            self._save(name, self.live[name])

    def forget_key(self, key: Value) -> None:
        self._forget(_name_of(key))

    def _forget(self, name: str) -> None:
        self.live.pop(name, None)
        self._known.pop(name, None)


def _name_of(key: Value) -> str:
    return key.decode(errors="surrogateescape") if isinstance(key, bytes) else str(key)


def _refill(container: Any, contents: Any) -> bool:
    if isinstance(container, dict | Set) and isinstance(container, type(contents)):
        container.clear()
        container.update(contents) if isinstance(container, Set) else dict.update(container, contents)
    elif isinstance(container, list | deque) and isinstance(contents, list):
        container.clear()
        container.extend(contents)
    else:
        return False
    return True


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
        if value is _ABSENT:
            raise AttributeError(self._name)
        return value


def _read(actor: Any, name: str) -> Any:
    if not name.startswith("__") and (value := _attributes_of(actor).load(name)) is not _ABSENT:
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
        name: _Default(name, _ABSENT if isinstance(value, MemberDescriptorType) else value)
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

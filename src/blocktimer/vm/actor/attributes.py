"""A plain class's attributes as storage: read when first used, written back when they have changed."""

from collections import Counter, defaultdict, deque
from copy import copy, deepcopy
from enum import Enum
from typing import Any

from blocktimer.vm.actor.host import Host, Value
from blocktimer.vm.actor.tools import Tools
from blocktimer.vm.actor.values import SCALARS

ABSENT: Any = object()
_KEPT_BY_DEFAULT = (Counter, defaultdict, deque, Enum)


class Attributes:
    """The link between one frame's actor object and the host."""

    __slots__ = ("_host", "_known", "_tools", "actor", "live")

    def __init__(self, host: Host, tools: Tools, stored_class: type) -> None:
        self._host, self._tools = host, tools
        self.actor: Any = object.__new__(stored_class)
        self.live: dict[str, Any] = self.actor.__dict__
        # By name: the bytes in storage, and the value with its encoding when it was last in step.
        self._known: dict[str, tuple[bytes | None, Any, bytes | None]] = {}

    def load(self, name: str, default: Any = ABSENT) -> Any:
        data = encoded = self._tools.ask(self._host.get_state, name.encode())
        if data is not None:
            value = self._tools.decode_cbor(data)
            # The default's kind of container survives, such as a defaultdict or a bounded deque.
            if self._is_mutable(default) and type(default) is not type(value):
                value = kept if self._refill(kept := copy(default), value) else value
            elif isinstance(default, Enum):
                value = _member(type(default), value)
        elif self._is_mutable(default) and (encoded := self._encode_if_possible(default)) is not None:
            value = deepcopy(default)
        elif (value := default) is ABSENT:
            self._known[name] = (None, ABSENT, None)
            return ABSENT
        self.live[name] = value
        self._known[name] = (data, value, encoded)
        return value

    def save(self) -> None:
        for name, value in list(self.live.items()):
            self._save(name, value)

    def _save(self, name: str, value: Any) -> None:
        if (known := self._known.get(name)) is None:
            data = encoded = self._tools.ask(self._host.get_state, name.encode())
        else:
            data, before, encoded = known
            if type(value) is type(before) and _is_untouched(value, before, encoded):
                self._tools.charge(1)
                return
        try:
            current = self._tools.encode_cbor(self._storable(name, value))
        except (TypeError, ValueError) as error:
            raise TypeError(f"self.{name} is storage, and {error}") from None
        if current != encoded:
            self._tools.ask(self._host.set_state, name.encode(), current)
            data = current
        self._known[name] = (data, value, current)

    def _storable(self, name: str, value: Any) -> Any:
        """Storage holds no kinds, so a value that needs its own has to get it back from the default."""
        if not isinstance(value, _KEPT_BY_DEFAULT):
            return value
        if type(getattr(type(self.actor), name, None)) is type(value):
            return value.value if isinstance(value, Enum) else value
        if isinstance(value, Enum):
            return value
        kind = type(value).__name__
        raise TypeError(f"a {kind} would come back plain; write `{name} = {kind}(...)` in the class body")

    def refresh(self) -> None:
        """Take in what a re-entrant call wrote. Containers change in place, for locals that hold them."""
        for name, (data, value, _) in list(self._known.items()):
            if (current := self._tools.ask(self._host.get_state, name.encode())) == data:
                continue
            self._forget(name)
            if (
                current is not None
                and self._is_mutable(value)
                and self._refill(value, self._tools.decode_cbor(current))
            ):
                self.live[name] = value
                self._known[name] = (current, value, current)

    def delete(self, name: str) -> None:
        self._tools.ask(self._host.delete_state, name.encode())
        self._forget(name)

    def save_key(self, key: Value) -> None:
        if (name := _name_of(key)) in self.live:
            self._save(name, self.live[name])

    def forget_key(self, key: Value) -> None:
        self._forget(_name_of(key))

    def _forget(self, name: str) -> None:
        self.live.pop(name, None)
        self._known.pop(name, None)

    def _encode_if_possible(self, default: Any) -> bytes | None:
        """None for a constant that storage could not hold, such as a table of functions."""
        try:
            return self._tools.encode_cbor(default)
        except TypeError:
            return None

    def _refill(self, container: Any, contents: Any) -> bool:
        if isinstance(container, (dict, self._tools.set_type)) and isinstance(container, type(contents)):
            container.clear()
            container.update(contents)
        elif isinstance(contents, bytes if isinstance(container, bytearray) else list) and hasattr(
            container, "extend"
        ):
            container.clear()
            container.extend(contents)
        else:
            return False
        return True

    def _is_mutable(self, value: Any) -> bool:
        return isinstance(value, (list, dict, self._tools.set_type, bytearray, deque))


def _is_untouched(value: Any, before: Any, encoded: bytes | None) -> bool:
    """Constants are compared by value, because which equal ones are one object differs between runs."""
    if type(value) is float:
        return repr(value) == repr(before)
    if type(value) in SCALARS or (encoded is None and type(value) is tuple):
        return bool(value == before)
    return encoded is None and value is before


def _member(kind: type[Enum], value: Any) -> Any:
    try:
        return kind(tuple(value) if type(value) is list else value)
    except ValueError:
        return value


def _name_of(key: Value) -> str:
    return key.decode(errors="surrogateescape") if isinstance(key, bytes) else str(key)

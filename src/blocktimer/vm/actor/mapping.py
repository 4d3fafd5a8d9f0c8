"""`pvm_host.mapping`: a table that costs only the entries a handler touches."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from blocktimer.vm.actor.frame import running
from blocktimer.vm.actor.storage import delete_state, get_state, scan_state_prefix, set_state

_PAGE = 32


class StorageMapping(MutableMapping[str, Any]):
    """Text keys to CBOR values, each under `prefix + key`. A value that is read is a copy."""

    __slots__ = ("_prefix",)

    def __init__(self, prefix: str | bytes) -> None:
        if not isinstance(prefix, str | bytes) or not prefix:
            raise ValueError("a mapping needs a prefix of its own, such as 'orders/'")
        self._prefix = prefix.encode() if isinstance(prefix, str) else bytes(prefix)

    def _key(self, name: object) -> bytes:
        if not isinstance(name, str):
            raise TypeError(f"the keys of a mapping are text, not {type(name).__name__}; use str() or .hex()")
        return self._prefix + name.encode()

    def __getitem__(self, name: str) -> Any:
        if (data := get_state(self._key(name))) is None:
            raise KeyError(name)
        return running.frame.tools.decode_cbor(data)

    def __setitem__(self, name: str, value: Any) -> None:
        set_state(self._key(name), running.frame.tools.encode_cbor(value))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        delete_state(self._key(name))

    def __contains__(self, name: object) -> bool:
        return get_state(self._key(name)) is not None

    def __iter__(self) -> Iterator[str]:
        after = None
        while True:
            page = scan_state_prefix(self._prefix, _PAGE, after)
            for after, _ in page:
                yield after[len(self._prefix) :].decode()
            if len(page) < _PAGE:
                return

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(scan_state_prefix(self._prefix, 1))

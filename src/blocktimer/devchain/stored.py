"""An actor's storage as a read-only mapping."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from typing import Any, Literal, Protocol

from blocktimer.devchain.drafting import Payload
from blocktimer.primitives import cbor
from blocktimer.primitives.address import Address, short
from blocktimer.primitives.errors import InvalidInput

Reading = Literal["raw", "cbor", "cbor or bytes"]
_SDKS_OWN_KEY = b"__INITIALIZED__"


class HasStorage(Protocol):
    def storage(self, actor: Address, key: Payload) -> bytes | None: ...
    def storage_items(self, actor: Address, prefix: Payload = b"") -> dict[bytes, bytes]: ...


class Storage(Mapping[str | bytes, Any]):
    """Each read asks the chain. Keys are text, or bytes where they are not UTF-8."""

    def __init__(self, chain: HasStorage, actor: Address, reading: Reading) -> None:
        self._chain, self._actor, self._reading = chain, actor, reading

    @property
    def raw(self) -> "Storage":
        """The same storage, with every value as its bytes."""
        return Storage(self._chain, self._actor, "raw")

    @property
    def cbor(self) -> "Storage":
        """The same storage, with every value decoded, as for `pvm_host.mapping`. Other bytes raise."""
        return Storage(self._chain, self._actor, "cbor")

    def __getitem__(self, key: str | bytes) -> Any:
        if (data := self._bytes_at(key)) is None:
            raise KeyError(key)
        return self._value(key, data)

    def __contains__(self, key: object) -> bool:
        return self._bytes_at(key) is not None

    def __iter__(self) -> Iterator[str | bytes]:
        return iter(self._all_bytes())

    def __len__(self) -> int:
        return len(self._all_bytes())

    def items(self) -> ItemsView[str | bytes, Any]:
        return self._all_values().items()

    def values(self) -> ValuesView[Any]:
        return self._all_values().values()

    def __repr__(self) -> str:
        shown = Storage(self._chain, self._actor, "raw" if self._reading == "raw" else "cbor or bytes")
        return f"<storage of {short(self._actor)}: {shown._all_values()!r}>"

    def _is_hidden(self, key: object) -> bool:
        return self._reading != "raw" and key in (_SDKS_OWN_KEY, _SDKS_OWN_KEY.decode())

    def _bytes_at(self, key: object) -> bytes | None:
        if not isinstance(key, str | bytes) or self._is_hidden(key):
            return None
        return self._chain.storage(self._actor, key)

    def _all_bytes(self) -> dict[str | bytes, bytes]:
        stored = self._chain.storage_items(self._actor)
        return {_name(key): data for key, data in stored.items() if not self._is_hidden(key)}

    def _all_values(self) -> dict[str | bytes, Any]:
        """From one listing, so that a node is not asked for each key."""
        return {key: self._value(key, data) for key, data in self._all_bytes().items()}

    def _value(self, key: str | bytes, data: bytes) -> Any:
        if self._reading == "raw":
            return data
        try:
            return cbor.decode(data, any_keys=True, stored=True)
        except InvalidInput as error:
            if self._reading == "cbor":
                raise InvalidInput(f"the value of {key!r} is {error}; read it from storage.raw") from None
            return data


def _name(key: bytes) -> str | bytes:
    try:
        return key.decode()
    except UnicodeDecodeError:
        return key

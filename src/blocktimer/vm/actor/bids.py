"""The convenient forms of `get_gas_bid`, whose payload and output cross as JSON objects."""

from typing import Any

from blocktimer.vm.actor.frame import running


class BidContext(bytes):
    """The JSON payload itself, with its fields as attributes and as keys."""

    def _fields(self) -> dict[str, Any]:
        if not (fields := self.__dict__):
            fields.update(running.frame.tools.decode_json(bytes(self)))
        return fields

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in (fields := self._fields()):
            hint = running.frame.tools.suggest(name, fields)
            raise AttributeError(f"the bidding context has no {name}; {hint}")
        return fields[name]

    def __getitem__(self, key: Any) -> Any:
        return self._fields()[key] if isinstance(key, str) else super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self._fields().get(key, default)


def encode_bid(bid: Any) -> Any:
    if fields := getattr(type(bid), "__dataclass_fields__", None):
        bid = {name: getattr(bid, name) for name in fields}
    return (
        running.frame.tools.encode_json(bid, separators=(",", ":")).encode() if isinstance(bid, dict) else bid
    )

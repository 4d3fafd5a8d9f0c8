"""What an executor lends to the code of this package."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn


@dataclass(frozen=True, slots=True, kw_only=True)
class Tools:
    fingerprint: str
    ask: Callable[..., Any]
    """Makes a host call, and turns a refusal into a `HostError`."""
    refuse: Callable[[str, str], NoReturn]
    """Raises a `HostError` with this code and message, as if the host had refused."""
    charge: Callable[[int], None]
    """Pays for a pass over this many items. An executor that meters this package too may ignore it."""
    encode_cbor: Callable[[Any], bytes]
    decode_cbor: Callable[[bytes], Any]
    encode_json: Callable[..., Any]
    decode_json: Callable[[bytes], Any]
    set_type: type[Any]
    """What `set` means in an actor."""
    suggest: Callable[[str, Iterable[str]], str]

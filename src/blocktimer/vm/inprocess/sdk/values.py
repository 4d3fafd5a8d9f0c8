"""The price of the values that the SDK encodes and decodes, put around its two codecs.

Where the rules price a value's size, it uses none of the frame's free steps. A small one is free
whatever it takes. A large one pays for its bytes, and for any steps beyond those that they cover.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from types import ModuleType
from typing import Any

from blocktimer.vm.inprocess.frame import running
from blocktimer.vm.inprocess.sdk import cbor
from blocktimer.vm.inprocess.sdk.extent import STEPS_FOR_A_CONTAINER, Extent, TooDeep, encoded_parts
from blocktimer.vm.inprocess.sdk.guard import BYTES_PER_STEP, Guard

_STEPS_FOR_A_FREE_BYTE = 32
"""More than the SDK takes for any byte."""
_STEPS_FOR_A_PAID_BYTE = 2
_TINY = 32
_TINY_MAP = 3
_PLAIN_JSON = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


class _Bill:
    """The work on one value."""

    __slots__ = ("_before", "_guard", "_paid_size", "_price")

    def __init__(self, guard: Guard) -> None:
        self._guard, self._price, self._paid_size = guard, running.frame.rules.costs.sdk_value, 0

    def __enter__(self) -> "_Bill":
        if self._price.cycles_each:
            guard = self._guard
            self._before = guard.balance(), guard.is_earning
            guard.start(guard.frame, self._price.free * _STEPS_FOR_A_FREE_BYTE, earning=False)
        return self

    def __exit__(self, *error: object) -> None:
        if self._price.cycles_each:
            steps, earning = self._before
            self._guard.start(self._guard.frame, steps, earning=earning)

    def reach(self, size: int) -> None:
        """Pay for a value that has at least this many bytes."""
        if (cycles := self._price(size) - self._price(self._paid_size)) > 0:
            running.frame.meter.charge(cycles)
            covered = (size - self._paid_size) * _STEPS_FOR_A_PAID_BYTE
            self._guard.steps_left = covered + (self._guard.steps_left if self._paid_size else 0)
            self._paid_size = size

    def prepay(self, extent: Extent) -> None:
        """Pay for what a value is sure to take, before any of it is written."""
        self.reach(extent.size)
        self._guard.spend(extent.steps + extent.size // BYTES_PER_STEP)


def price_cbor(codec: ModuleType, guard: Guard) -> None:
    normalize, encode_normal, decode_all = codec._normalize, codec._py_cbor_encode, codec._py_cbor_decode_all

    def encode(value: Any, *, _capture_encoding: Any = None) -> bytes:
        if _is_tiny(value):
            return cbor.encode(value, encode_normal)
        extent = guard.measure(value, encoded_parts)
        with _Bill(guard) as bill:
            bill.prepay(extent)
            if not extent.plain:
                bill.prepay(guard.measure(value := normalize(value), encoded_parts))
            data = cbor.encode(value, encode_normal)
            bill.reach(len(data))
            return data

    def decode(data: bytes, _capture_limits: Any = None) -> Any:
        if len(data) <= _TINY and _capture_limits is None:
            try:
                return cbor.Reader(data, guard.spend).whole()
            except cbor.Unusual:
                pass
        with _Bill(guard) as bill:
            bill.reach(len(data))
            reader = cbor.Reader(data, guard.spend)
            try:
                value = reader.whole()
                if _capture_limits is None:
                    return value
            except cbor.Unusual:
                pass
            finally:
                guard.spend(
                    reader.items + reader.containers * STEPS_FOR_A_CONTAINER + len(data) // BYTES_PER_STEP
                )
            return decode_all(data, _capture_limits)

    _replace(codec, "encode", encode)
    _replace(codec, "_py_cbor_decode_all", decode)


def price_json(codec: ModuleType, guard: Guard) -> None:
    their_encode, their_decode = codec.encode, codec.decode

    def encode(value: Any) -> Any:
        try:
            extent = guard.measure(value, encoded_parts)
        except TooDeep:
            # The SDK gives up as well, with an error of its own.
            return their_encode(value)
        with _Bill(guard) as bill:
            bill.prepay(extent)
            data = (extent.plain and _plain_json(value)) or their_encode(value)
            bill.reach(len(data))
            return data

    def decode(data: Any) -> Any:
        with _Bill(guard) as bill:
            if issubclass(type(data), (bytes, bytearray, memoryview)):
                bill.reach(memoryview(data).nbytes)
            return their_decode(data)

    _replace(codec, "encode", encode)
    _replace(codec, "decode", decode)


def _is_tiny(value: Any) -> bool:
    """A count, a name or a timer's envelope: so common, and so surely free, that it is not measured."""
    for item in (*value, *value.values()) if type(value) is dict and len(value) <= _TINY_MAP else (value,):
        if (kind := type(item)) is str or kind is bytes:
            if len(item) > _TINY:
                return False
        elif kind is not int or item.bit_length() > 8 * _TINY:
            return False
    return True


def _plain_json(value: Any) -> bytes | None:
    """None if the SDK has to judge it."""
    with suppress(TypeError, ValueError):
        if "\\ud" not in (text := _PLAIN_JSON.encode(value)):
            return text.encode()
    return None


def _replace(module: ModuleType, name: str, function: Callable[..., Any]) -> None:
    """Under the SDK's own name, which an actor can print."""
    setattr(module, name, update_wrapper(function, getattr(module, name)))
    del vars(function)["__wrapped__"]

"""The price of the values that the SDK encodes and decodes, put around its two codecs."""

from collections.abc import Callable
from functools import update_wrapper
from types import ModuleType
from typing import Any

from blocktimer.vm.inprocess.frame import running
from blocktimer.vm.inprocess.sdk import cbor
from blocktimer.vm.inprocess.sdk.extent import Extent, encoded_parts
from blocktimer.vm.inprocess.sdk.guard import STEPS_FOR_A_REPEAT, Guard

_STEPS_FOR_A_FREE_BYTE = 32
"""More than the SDK takes for any byte, so that a value within the free size uses up no steps."""
_STEPS_FOR_A_PAID_BYTE = 4
_BYTES_PER_STEP = 2_048
_SHORT = 64


class _Bill:
    """The work on one value. Where its size has a price, that covers its steps."""

    __slots__ = ("_guard", "_paid", "_price", "_steps_before")

    def __init__(self, guard: Guard) -> None:
        self._guard, self._price, self._paid = guard, running.frame.rules.costs.sdk_value, 0

    def __enter__(self) -> "_Bill":
        self._steps_before = self._guard.steps_left
        self._guard.steps_left += self._price.free * _STEPS_FOR_A_FREE_BYTE
        return self

    def __exit__(self, *error: object) -> None:
        if self._guard.steps_left > self._steps_before:
            self._guard.steps_left = self._steps_before

    def reach(self, size: int) -> None:
        """Pay for a value that has at least this many bytes."""
        if size > self._price.free and (cycles := self._price(size) - self._paid) > 0:
            self._paid += cycles
            running.frame.meter.charge(cycles)
            self._guard.steps_left += cycles // self._price.cycles_each * _STEPS_FOR_A_PAID_BYTE

    def measure(self, value: Any) -> Extent:
        """Pay for what a value is sure to take, before any of it is written."""
        guard = self._guard
        extent = Extent(value, encoded_parts, guard.depth_left)
        if extent.size > _SHORT:
            guard.require_room(extent.size)
            self.reach(extent.size)
        guard.spend(extent.items + extent.repeated * STEPS_FOR_A_REPEAT + extent.size // _BYTES_PER_STEP)
        return extent


def price_cbor(codec: ModuleType, guard: Guard) -> None:
    normalize, encode_normal, decode_all = codec._normalize, codec._py_cbor_encode, codec._py_cbor_decode_all

    def encode(value: Any, *, _capture_encoding: Any = None) -> bytes:
        if type(value) is int and value.bit_length() <= _SHORT:
            return cbor.encode(value, encode_normal)
        with _Bill(guard) as bill:
            if not bill.measure(value).plain:
                bill.measure(value := normalize(value))
            data = cbor.encode(value, encode_normal)
            bill.reach(len(data))
            return data

    def decode(data: bytes, _capture_limits: Any = None) -> Any:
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
                guard.spend(reader.items + len(data) // _BYTES_PER_STEP)
            return decode_all(data, _capture_limits)

    _replace(codec, "encode", encode)
    _replace(codec, "_py_cbor_decode_all", decode)


def price_json(codec: ModuleType, guard: Guard) -> None:
    their_encode, their_decode, dumps = codec.encode, codec.decode, codec.json.dumps

    def encode(value: Any) -> Any:
        with _Bill(guard) as bill:
            bill.measure(value)
            data = their_encode(value)
            bill.reach(len(data))
            return data

    def measured_dumps(value: Any, **options: Any) -> Any:
        # An object may have turned into something far larger since `encode` saw it.
        size = Extent(value, encoded_parts, guard.depth_left).size
        guard.require_room(size)
        guard.spend(size // _SHORT)
        return dumps(value, **options)

    def decode(data: Any) -> Any:
        with _Bill(guard) as bill:
            if isinstance(data, (bytes, bytearray, memoryview)):
                bill.reach(data.nbytes if type(data) is memoryview else memoryview(data).nbytes)
            return their_decode(data)

    codec.json.dumps = measured_dumps
    _replace(codec, "encode", encode)
    _replace(codec, "decode", decode)


def _replace(module: ModuleType, name: str, function: Callable[..., Any]) -> None:
    """Under the SDK's own name, which an actor can print."""
    setattr(module, name, update_wrapper(function, getattr(module, name)))
    del vars(function)["__wrapped__"]

"""The host's CBOR against the SDK's own codec."""

import pytest
from cowboy_sdk import codec
from hypothesis import given, settings
from hypothesis import strategies as st

from blocktimer.primitives import cbor
from blocktimer.primitives.errors import InvalidInput

SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.binary()
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner), max_leaves=12
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(VALUES)
def test_values_are_written_as_the_sdk_writes_them(value):
    data = cbor.encode(value)
    assert data == codec.encode(value)
    assert cbor.decode(data, any_keys=True) == value


def test_the_deepest_value_that_is_written_is_read():
    value = 2**80
    for _ in range(cbor.MAX_NESTING):
        value = [value]
    assert cbor.decode(cbor.encode(value)) == value
    with pytest.raises(InvalidInput, match="flatten"):
        cbor.encode([value])


@pytest.mark.parametrize("value", [{1, 2}, float("nan"), object(), "\ud800", {"a": [3j]}])
def test_what_the_sdk_could_not_read_is_refused(value):
    with pytest.raises(InvalidInput):
        cbor.encode(value)


@pytest.mark.parametrize(
    "data",
    list(
        {
            "nothing": "",
            "cut short": "8201",
            "two values": "0101",
            "a pattern": "d8236161",
            "a shared value": "d81c80",
            "undefined": "f7",
            "a key twice": "a2616101616102",
            "a number as a key": "a10102",
            "a claim of exabytes": "5b0fffffffffffffff",
            "too deep": "81" * 5_000 + "00",
        }.values()
    ),
    ids=lambda data: data[:18],
)
def test_only_one_plain_value_is_read(data):
    with pytest.raises(InvalidInput):
        cbor.decode(bytes.fromhex(data))

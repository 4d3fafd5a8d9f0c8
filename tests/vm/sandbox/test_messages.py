"""The host's parser of the guest's messages, against `marshal`."""

import marshal
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blocktimer.vm.sandbox.messages import MAX_DEPTH, MOST_INTEGER_BITS, BadMessage, TooManyItems, parse
from blocktimer.vm.sandbox.wire import FORMAT
from tests.vm.sandbox.damage import damaged

PLENTY = 10**6
LARGEST = (1 << MOST_INTEGER_BITS) - 1
INTEGERS = st.builds(
    lambda sign, bits, less: sign * max(0, (1 << bits) - less),
    st.sampled_from([1, -1]),
    st.integers(0, 70) | st.integers(0, MOST_INTEGER_BITS - 1),
    st.integers(0, 1) | st.integers(0),
)
VALUES = st.recursive(
    st.none() | INTEGERS | st.binary() | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.lists(inner, max_size=4).map(tuple),
    max_leaves=8,
)
MESSAGES = st.lists(VALUES, max_size=4).filter(lambda message: depth_of(message) <= MAX_DEPTH)


def depth_of(value):
    return 1 + max(map(depth_of, value), default=0) if type(value) in (list, tuple) else 0


def as_lists(value):
    return [*map(as_lists, value)] if type(value) in (list, tuple) else value


def read(value, most=PLENTY):
    return parse(marshal.dumps(value, FORMAT), most)


@given(MESSAGES)
def test_what_marshal_writes_is_read_for_exactly_its_count_of_items(message):
    items, count = read(tuple(message))
    assert repr(items) == repr(as_lists(message))
    assert read(message, count) == (items, count)
    with pytest.raises(TooManyItems):
        read(message, count - 1)


@settings(max_examples=200)
@given(MESSAGES, st.randoms(use_true_random=True))
def test_a_damaged_message_is_refused_or_read_as_marshal_reads_it(message, random):
    whole = marshal.dumps(message, FORMAT)
    for data in (damaged(whole, random) for _ in range(20)):
        try:
            items, _ = parse(data, PLENTY)
        except BadMessage:
            continue
        assert repr(items) == repr(as_lists(marshal.loads(data)))


@given(MESSAGES)
def test_a_message_with_a_byte_more_or_less_is_refused(message):
    whole = marshal.dumps(message, FORMAT)
    for data in (whole[:-1], whole + b"N"):
        with pytest.raises(BadMessage):
            parse(data, PLENTY)


def test_each_value_counts_and_so_do_long_integers_and_long_text():
    assert read([None, 1, b"ab", ["c", []]])[1] == 7
    assert read([1 << 299])[1] == 2 + 10
    assert [read([value * 640])[1] for value in (b"a", "a")] == [2, 2 + 10]


def test_both_sides_of_each_limit():
    deepest = []
    for _ in range(MAX_DEPTH - 1):
        deepest = [deepest]
    assert read([LARGEST, -LARGEST])[0] == [LARGEST, -LARGEST]
    assert read(deepest)[0] == deepest
    for beyond in ([LARGEST + 1], [-LARGEST - 1], [LARGEST << 100], [deepest]):
        with pytest.raises(BadMessage):
            read(beyond)


@pytest.mark.parametrize(
    "value",
    [True, 1.5, 1j, {}, set(), frozenset(), ..., StopIteration, "\ud800", read.__code__],
    ids=lambda value: type(value).__name__,
)
def test_nothing_else_crosses(value):
    with pytest.raises(BadMessage):
        read([value])


@pytest.mark.parametrize("kind", "su([l")
@pytest.mark.parametrize("length", [-1, -5, -(2**31), 2**31 - 1])
def test_a_false_length_is_refused(kind, length):
    with pytest.raises(BadMessage):
        parse(b"(\1\0\0\0" + kind.encode() + struct.pack("<i", length), PLENTY)


@pytest.mark.parametrize("digits", [[0], [1, 0], [1 << 15]])
def test_an_integer_that_marshal_refuses_is_refused(digits):
    data = b"(\1\0\0\0l" + struct.pack(f"<i{len(digits)}H", len(digits), *digits)
    with pytest.raises(ValueError, match="bad marshal data"):
        marshal.loads(data)
    with pytest.raises(BadMessage):
        parse(data, PLENTY)

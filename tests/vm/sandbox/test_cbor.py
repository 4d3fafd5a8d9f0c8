"""The guest's CBOR against cbor2, and against what the in-process executor stores and reads."""

import math
import struct
from random import Random

import cbor2
import pytest

from blocktimer.vm.executors import EXECUTORS, executor_named
from blocktimer.vm.sandbox.guest import cbor
from tests.vm.fake_host import World
from tests.vm.sandbox.damage import damaged

ACTOR = """
import cbor2, collections, enum

class Level(enum.IntEnum):
    HIGH = 300
class _Name(str):
    pass
class _Row(list):
    def __hash__(self):
        return 1
class _Table(dict):
    def __hash__(self):
        return 1

def _nested(wrap, depth):
    value = 0
    for _ in range(depth):
        value = wrap(value)
    return value

def _each(step, items):
    results = []
    for item in items:
        try:
            results.append(cbor2.dumps(step(item)))
        except (ValueError, TypeError):
            results.append(None)
    return cbor2.dumps(results)

def copy(payload):
    return _each(cbor2.loads, cbor2.loads(payload))

def write(payload):
    return _each(lambda value: value, [VALUES])
"""
# Neither executor writes these tags: a shared value, a table of strings, and "this is CBOR".
ONLY_IN_PROCESS = [b"\xd8\x1c", b"\xd9\x01\x00", b"\xd9\xd9\xf7"]
WRAPS = ["[x]", "(x,)", "{1: x}", "frozenset([x])", "collections.deque([x])"]
STORABLE = [
    "Level.HIGH",
    "_Name('a')",
    "bytearray(b'ab')",
    "collections.OrderedDict(b=1, a=2)",
    "collections.namedtuple('Pair', 'a b')(1, 2)",
    "{(1, (2,)): 3, frozenset([4]): 5, None: 6, _Row([7]): 8}",
    "{10, -1, 'a', b'a', (), 1.5, 2**64}",
    "[-0.0, float('inf'), float('nan'), 65504.0, 65505.0, 5e-324, 2.0**-24, 2.0**-25, 2.0**128]",
    *(f"_nested(lambda x: {wrap}, {cbor.MAX_DEPTH})" for wrap in WRAPS),
]
UNSTORABLE = [
    "len",
    "range(3)",
    "'\\ud800'",
    "{_Table(): 1}",
    "{(1, _Table()): 1}",
    *(f"_nested(lambda x: {wrap}, {cbor.MAX_DEPTH + 1})" for wrap in WRAPS),
]


def scalar(random):
    length = random.choice([0, 1, 2, 23, 24, 255, 256])
    edge = (1 << random.choice([0, 8, 16, 32, 64, 72, 300])) + random.randint(-2, 1)
    form = random.choice("efd")
    number = struct.unpack(form, random.randbytes(struct.calcsize(form)))[0]
    text = "".join(random.choices("a\0é€😀", k=length))
    numbers = [random.randint(-30, 30), edge, -edge, math.inf if math.isnan(number) else number]
    return random.choice([random.choice([None, True, False]), *numbers, text, random.randbytes(length)])


def value(random, depth=3, is_key=False):
    """As both decoders give it: what must be hashable is a tuple or a frozenset, and nothing else is."""
    if not depth or random.random() < 0.3:
        return scalar(random)
    count = range(random.choice([0, 1, 2, 3, 25 if depth == 1 else 4]))
    kind = random.choice([tuple, frozenset] if is_key else [list, set, dict])
    if kind is dict:
        return {value(random, depth - 1, True): value(random, depth - 1) for _ in count}
    return kind(value(random, depth - 1, kind is not list) for _ in count)


def canonical(value):
    """Unlike `==`, this tells 1 from True and from 1.0."""
    return cbor2.dumps(value, canonical=True)


def forms(value):
    return [canonical(value), cbor2.dumps(value), cbor2.dumps(value, indefinite_containers=True)]


def copied(data):
    try:
        return cbor.encode(cbor.decode(data))
    except ValueError:
        return None


@pytest.fixture(scope="module")
def actors():
    source = ACTOR.replace("VALUES", ", ".join(STORABLE + UNSTORABLE))
    return [World(executor_named(name)).deploy(source) for name in EXECUTORS]


def ask(actors, handler, items=()):
    return [cbor2.loads(one.output(handler, cbor2.dumps(items), cycles=10**10)) for one in actors]


def test_it_writes_what_cbor2_writes_and_reads_each_form_of_it():
    for seed in range(1500):
        original = value(Random(seed))
        assert cbor.encode(original) == canonical(original), seed
        for data in forms(original):
            assert (found := cbor.decode(data)) == original, seed
            assert canonical(found) == canonical(original), seed


def test_both_executors_copy_a_value_to_cbor2s_bytes(actors):
    originals = [value(Random(seed)) for seed in range(150)]
    expected = [canonical(original) for original in originals for _ in range(3)]
    assert ask(actors, "copy", [data for one in originals for data in forms(one)]) == [expected, expected]


def test_both_executors_store_the_same_things_and_the_guest_reads_all_of_them_back(actors):
    in_process, sandboxed = ask(actors, "write")
    cases = STORABLE + UNSTORABLE
    assert dict(zip(cases, sandboxed, strict=True)) == dict(zip(cases, in_process, strict=True))
    assert [case for case, data in zip(cases, sandboxed, strict=True) if data] == STORABLE
    stored = sandboxed[: len(STORABLE)]
    assert ask(actors[1:], "copy", stored) == [stored]


def test_a_set_of_maps_is_not_written_since_it_could_not_be_read():
    hashable = type("Table", (dict,), {"__hash__": lambda self: 1})
    with pytest.raises(TypeError, match="use a tuple"):
        cbor.encode({hashable()})


def test_damaged_input_is_refused_or_read_as_the_in_process_executor_reads_it(actors):
    random = Random(0)
    inputs = [damaged(random.choice(forms(value(random, 2))), random) for _ in range(3000)]
    inputs = [data for data in inputs if not any(tag in data for tag in ONLY_IN_PROCESS)]
    in_process, sandboxed = ask(actors, "copy", inputs)
    assert sandboxed == [*map(copied, inputs)]
    assert 0.1 < sandboxed.count(None) / len(inputs) < 0.9
    pairs = zip(inputs, in_process, sandboxed, strict=True)
    assert [data.hex() for data, theirs, ours in pairs if ours != theirs] == []


def test_only_the_in_process_executor_reads_tags_for_sharing(actors):
    inputs = [tag + b"\1" for tag in ONLY_IN_PROCESS]
    assert ask(actors, "copy", inputs) == [[b"\1"] * 3, [None] * 3]


def test_a_signalling_nan_stays_a_nan(actors):
    inputs = [*map(bytes.fromhex, ["f97c01", "fa7f800001", "faffbe3c96", "fb7ff0000000000001", "fa7f800000"])]
    expected = [canonical(math.nan)] * 4 + [canonical(math.inf)]
    assert ask(actors, "copy", inputs) == [expected, expected]


@pytest.mark.parametrize("opening", ["81", "9f", "a100", "a1", "d9010281", "d90102", "c2", "5f"])
def test_endless_nesting_is_refused(opening):
    with pytest.raises(ValueError, match="within the limits"):
        cbor.decode(bytes.fromhex(opening) * 10_000 + b"\0")


@pytest.mark.parametrize("major", [0x5B, 0x7B, 0x9B, 0xBB])
def test_a_false_length_is_refused(major):
    with pytest.raises(ValueError, match="within the limits"):
        cbor.decode(bytes([major]) + b"\xff" * 8 + b"\0\0")

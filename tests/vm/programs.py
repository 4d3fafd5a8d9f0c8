"""Ordinary Python. Each program defines `run()`, which has to give what unmetered Python gives."""

PROGRAMS = {
    "arithmetic": """
def run():
    total, scale = 0, 10**18
    for i in range(1, 30):
        total += (i * scale // 7 - i) % 1000 + (i << 3) ^ (i & 5) | i >> 1
        total -= -i if i % 2 else i**2
    total *= 2**300
    total //= 3
    return total, divmod(total, 97), pow(3, 200, 1009), 1.5**2, 2**-2, 9**0.5, round(1234, -2), 7 / 2
""",
    "evaluation order": """
def run():
    log, table, x = [], {"a": [1]}, 1
    def note(value):
        log.append(value)
        return value
    table[note("a")][note(0)] += note(5)
    alias = items = [1]
    items += (2, 3)
    items *= 2
    items[1:3] += [9]
    lazy = (len(log) * len(item) for item in ["abc"])
    log.append(len(table) * next(lazy))
    return log, table, alias, x + (x := 10), note(1) < note(2) < note(0) < note(7)
""",
    "text": r"""
def run():
    name, width = "timer", 9
    return [
        f"{name!r:>{width}}|{3.14159:.2f}|{255:#06x}|{10**6:,}|{[1, 'a']}|{name=}|{{}}",
        "%s=%05d %r %*d" % (name, 42, b"x", 4, 1), "%(a)s" % {"a": None}, b"%d" % 5,
        "{0[1]} {k:^7} {0!r}".format([1, 2], k="mid"), "{} {}".format(1, "b"), format(12, "b"),
        ",".join(map(str, range(4))), str.join("-", "abc"), "a b".split(), name.upper().center(width, "*"),
        name.replace("t", "TT"), name[::-1], "é".encode().decode(), str(b"hi", "ascii"), "a\tb".expandtabs(4),
    ]
""",
    "bytes": """
def run():
    buffer = bytearray(2)
    buffer += b"ab"
    buffer.extend([1, 2])
    number = int.from_bytes(buffer, byteorder="little")
    return number, number.to_bytes(40, "big").hex(), bytes.fromhex("00ff"), bytes([1, 2]), int("ff", 16)
""",
    "comprehensions": """
LIMIT = 4
SQUARES = [n * n for n in range(LIMIT + 1)]
class Table:
    size = 2
    size += 1
    rows = [n + 1 for n in range(size * 2)]
def run():
    pairs = [(a, b) for a in range(LIMIT) if a % 2 for b in range(a + 1) if (c := a + b) > 1]
    nested = [[x * y for x in [n + 1 for n in range(y + 1)]] for y in range(3)]
    first, *rest = SQUARES
    return pairs, c, nested, {k: v + 1 for k, v in zip("ab", rest)}, sum(x for x in rest), Table.rows, first
""",
    "sets": """
def run():
    seen = {3, 1}
    seen.add(2)
    seen |= {n * 2 for n in seen}
    seen -= {6}
    frozen = frozenset(seen)
    return (
        sorted(seen), isinstance(seen, set), {frozen: 1}[frozenset([1, 2, 3, 4])], seen == frozen, {1} < seen,
        sorted(seen ^ {1, 9}), sorted({"a": 1, "b": 2}.keys() - {"a"}), seen.issuperset([1]), set(), {5},
    )
""",
    "classes": """
class Failed(ValueError):
    def __init__(self, why):
        super().__init__(f"failed: {why}")
class _Point:
    __slots__ = ("x",)
    def __init__(point, x):
        point.x = x
    def __add__(self, other):
        return _Point(self.x + other.x)
    def __eq__(self, other):
        return self.x == other.x
    def __hash__(self):
        return hash(("point", self.x))
    @property
    def double(self):
        return 2 * self.x
    @classmethod
    def origin(cls):
        return cls(0)
def run():
    point = _Point.origin()
    point += _Point(2)
    try:
        raise Failed("x")
    except (KeyError, Failed) as error:
        return point.double, len({point, _Point(2)}), str(error), type(point).__name__, type(1) is int
""",
    "dataclasses and enums": """
from __future__ import annotations
from collections import namedtuple
from dataclasses import asdict, dataclass, field, replace
from enum import Enum, IntEnum, auto
from typing import ClassVar, NamedTuple
class Side(Enum):
    BUY = auto()
    SELL = auto()
class Level(IntEnum):
    LOW = 1
@dataclass(order=True)
class Order:
    kinds: ClassVar[int] = 2
    price: int | None
    tags: list[str] = field(default_factory=list)
class Span(NamedTuple):
    start: int
    stop: int = 9
def run():
    order = Order(3)
    order.price += Level.LOW
    return (
        order, asdict(replace(order, price=1)), order < Order(9), vars(order), list(Side), Side(2).name,
        Span(1), namedtuple("Pair", "a b")(1, 2)._asdict(),
    )
""",
    "control flow": """
import functools
def _twice(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        return 2 * function(*arguments, **options)
    return wrapper
@_twice
def _describe(value):
    match value:
        case {"n": int(n), **rest} if n + 1 > 1:
            return [n, rest]
        case [first, *others]:
            return [first, others]
        case str() | -1:
            return ["text"]
class _Quiet:
    def __enter__(self):
        return self
    def __exit__(self, *error):
        return True
def _countdown(n, log):
    try:
        while n:
            yield n
            n -= 1
        else:
            yield from "go"
    finally:
        log.append("done")
def run():
    log, count = [], 0
    def bump():
        nonlocal count
        count += 1
    with _Quiet():
        bump()
        1 // 0
    try:
        raise ExceptionGroup("both", [KeyError(1), TypeError(2)])
    except* KeyError:
        log.append("key")
    except* TypeError:
        log.append("type")
    print("debugging", log)
    shapes = [_describe(value) for value in ({"n": 1, "m": 2}, [1, 2], "a")]
    return list(_countdown(2, log)), log, count, shapes, _describe.__name__
""",
    "builtins": """
def run():
    words = ["pear", "fig", "apple"]
    words.sort(key=len, reverse=True)
    numbers = range(200, 0, -3)
    return (
        words, sorted(words, key=lambda word: word[-1]), min(words), max(words, key=len), max([], default=0),
        min(3, 4), list(enumerate(reversed(words), start=1)), list(zip(numbers, words, strict=False)),
        list(filter(None, [0, 1])), any(w == "fig" for w in words), all([]), next(iter(numbers)),
        numbers[2:5], len(numbers), 197 in numbers, sum(numbers), list(reversed(range(3))),
        dict(a=1) | {"b": 2}, [*"ab"],
        getattr(words, "index")("fig"), sum([[1], [2]], []), dict.fromkeys(words, 0), list[int]((1, 2)),
    )
""",
    "modules": """
import base64, bisect, collections, hashlib, heapq, hmac, json, math, operator, struct
from functools import lru_cache, partial, reduce
from itertools import accumulate, chain, combinations, count, groupby, islice, product
@lru_cache(maxsize=None)
def _fibonacci(n):
    return n if n < 2 else _fibonacci(n - 1) + _fibonacci(n - 2)
def run():
    heap, queue, lists = [5, 1, 3], collections.deque("abc", maxlen=3), collections.defaultdict(list)
    heapq.heapify(heap)
    heapq.heappush(heap, 2)
    queue.append("d")
    lists["k"].append(1)
    return (
        json.loads(json.dumps({"b": [1, None], "a": 1.5}, sort_keys=True)), json.dumps([{"a": 1}], indent=2),
        struct.unpack(">HQ", struct.pack(">HQ", 1, 2)), struct.Struct("<I").pack(7), base64.b64encode(b"hi"),
        hashlib.sha256(b"a").hexdigest(), hmac.new(b"k", b"m", hashlib.sha256).hexdigest(), math.isqrt(99),
        math.gcd(12, 18), math.comb(9, 4), math.factorial(20), math.prod([2, 3]), math.floor(2.5),
        heapq.heappop(heap), heapq.nlargest(2, heap), bisect.bisect([1, 4], 2), list(queue), dict(lists),
        collections.Counter("hello").most_common(1), reduce(operator.mul, [2, 5]), partial(int, base=2)("11"),
        list(islice(count(5), 2)), list(chain.from_iterable(["ab", [1]])), list(accumulate([1, 2, 3])),
        [(k, list(g)) for k, g in groupby("aab")], list(product("ab", repeat=2)),
        list(combinations("abc", 2)), _fibonacci(40),
    )
""",
}


def as_actor(program):
    return program + "\ndef handle_message(payload):\n    return repr(run()).encode()\n"

"""Handlers that would never end or would fill the memory. Run as a script, under a cap, by the tests."""

import json
import resource
from textwrap import indent

from tests.vm.fake_host import deploy

MEMORY_CAP = 1 << 30
IMPORTS = "import bisect, collections, contextlib, copy, functools, hashlib, itertools, json, math\n"
IMPORTS += "import operator, re, struct, cbor2\n"
BIG = "big = [0] * 100_000\n"
SHARED_PARTS = "a = b = []\nfor _ in range(60):\n    a, b = [a, a], [b, b]\n"

RUNAWAYS = [
    "while True: pass",
    "for _ in range(10**12): pass",
    "[0 for _ in range(10**12)]",
    "def f(): return f()\nf()",
    "f = lambda: f()\nf()",
    "def f(): yield from f()\nlist(f())",
    "def f():\n    try: f()\n    except RecursionError: f()\nf()",
    "class A:\n    x = property(lambda self: self.x)\nA().x",
    "while True:\n    try:\n        while True: pass\n    except: pass",
    "while True:\n    try: 1 // 0\n    finally: continue",
    "while True:\n    class A: pass",
    "while True: pvm_host.context()",
    "2**10**9",
    "1 << 10**12",
    "pow(7, 10**9)",
    "1.0000001**10**9",
    "round(1, -10**9)",
    "x = 3\nwhile True: x *= x",
    "x = 1\nwhile True: x += x",
    "x = 2**4000\nwhile True: x // (2**2000 + 1)",
    "x = 2**4000 + 1\nwhile True: pow(3, x, x)",
    "math.factorial(10**9)",
    "math.comb(10**9, 10**8)",
    "'a' * 10**10",
    "10**10 * [0]",
    "s = 'a'\nwhile True: s += s",
    "s = 'a'\nwhile True: s = f'{s}{s}'",
    "s = 'aa'\nwhile True: s = s.replace('a', s)",
    "s = [0]\nwhile True: s += s",
    "s = [0]\nwhile True: s.extend(s)",
    "s = [0]\ns.extend(itertools.chain(s, [1]))",
    "s = [0]\ns += zip(s, s)",
    "class B(bytes):\n    def __new__(cls, n): return super().__new__(cls, n)\nB(10**12)",
    "class A:\n    __getitem__ = bytes\nA()[10**12]",
    "class A:\n    def __len__(self): return 10**12\n    def __iter__(self): return iter([])\nlist(A())",
    "path = ()\nfor _ in range(60_000): path = (path,)\n{path: 1}",
    "s = [0]\nwhile True: s = [*s, *s]",
    "s = [0]\nwhile True: s[:0] = s",
    "s = bytearray(1)\nwhile True: s += s",
    "('a' * 10**5).join(['b'] * 10**5)",
    "'a'.ljust(10**12)",
    "str.zfill('a', 10**12)",
    "getattr('a', 'center')(10**12)",
    "('\\t' * 1000).expandtabs(10**9)",
    "f'{1:99999999999}'",
    "f'{1.0:.{10**9}f}'",
    "'{:{}}'.format(1, 10**12)",
    "'%99999999999d' % 1",
    "'%*d' % (10**11, 1)",
    "bytes(10**12)",
    "make = bytearray\nmake(10**12)",
    "list(map(bytes, [10**12]))",
    "class A:\n    make = bytes\nA().make(10**12)",
    "class A: pass\na = A()\na.make = bytearray\na.make(10**12)",
    "collections.namedtuple('A', 'make')(make=bytes).make(10**12)",
    "bisect.bisect([10**12], b'', key=bytes)",
    "functools.cache(bytes)(10**12)",
    "functools.lru_cache(bytes)(10**12)",
    "while True: range(10**12).index(10**11)",
    "range(10**12).index(0.5)",
    "class A: pass\na = A()\nwhile True: a.left, a.right = copy.deepcopy(a), copy.deepcopy(a)",
    "while True:\n    with contextlib.suppress(BaseException):\n        while True: pass",
    "def f():\n    try: yield\n    finally:\n        while True: pass\nlist(f())",
    "re.match('(a+)+b', 'a' * 100)",
    "re.search('a*a*a*b', 'a' * 10**5)",
    "re.match('(?:){4000000000}', '')",
    "s = 'aa'\nwhile True: s = re.sub('a', s, s)",
    "(1).to_bytes(10**12, 'big')",
    "struct.pack('>99999999999x')",
    "json.dumps([[1]], indent=10**12)",
    "json.loads('[' * 10**5)",
    "cbor2.loads(b'\\x9b' + b'\\x7f' * 8)",
    "cbor2.loads(b'\\x5b\\0\\0\\0\\xff' + b'\\xff' * 4)",
    "sum(range(10**12))",
    "list(range(10**12))",
    "[*range(10**12)]",
    "first, *rest = range(10**12)",
    "print(*range(10**12))",
    "0.5 in range(10**12)",
    "-1 in itertools.count()",
    "max(itertools.count())",
    "sorted(itertools.cycle([1]))",
    "set(itertools.repeat(0))",
    "collections.deque(iter(int, 1), maxlen=0)",
    "list(itertools.permutations(range(50)))",
    "itertools.product([1], repeat=10**12)",
    "it = iter([1])\nwhile True: it = itertools.chain(it)",
    "it = iter([1])\nfor _ in range(20_000): it = map(abs, it)\nnext(it)",
    "it = iter([1])\nwhile True: it = (x for x in it)",
    "functools.reduce(operator.mul, range(1, 10**9))",
    BIG + "while True: 1 in big",
    BIG + "while True: big.count(1)",
    BIG + "while True: big[:]",
    BIG + "while True: sum(big)",
    BIG + "while True: any(iter(big))",
    BIG + "while True: big.insert(0, 1)",
    BIG + "other = big.copy()\nwhile True: big == other",
    "data = bytes(10**6)\nwhile True: hashlib.sha256(data)",
    "data = bytes(10**6)\nh = hashlib.sha256()\nwhile True: h.update(data)",
    SHARED_PARTS + "a == b",
    SHARED_PARTS + "repr(a)",
    SHARED_PARTS + "[].index(a)",
    SHARED_PARTS + "repr(functools.partial(len, a))",
    SHARED_PARTS + "a(*5)",
    SHARED_PARTS + "list(itertools.groupby([a, b]))",
    "class B(bytearray):\n    def __init__(self, n): super().__init__(n)\nB(10**12).x",
    "bytearray().__init__(10**12)",
    SHARED_PARTS + "json.dumps(a)",
    SHARED_PARTS + "raise ValueError(a)",
]


def failure_code(body, cycles):
    actor = deploy(f"{IMPORTS}def run():\n{indent(body, '    ')}\n")
    failure = actor.call("run", cycles=cycles).failure
    return failure and failure.code


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    print(json.dumps({body: failure_code(body, 1_000_000) for body in RUNAWAYS}))

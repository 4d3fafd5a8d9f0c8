"""Programs whose results could depend on the process. Each defines `run()`, whose result is stored.

`python -m tests.vm.forks HISTORY VERSION [EXECUTOR]` prints the cycles, stored text and root after each.
"""

import json
import marshal
import sys

from blocktimer import Chain, Reverted
from blocktimer.vm.sandbox.executor import SandboxExecutor

IMPORTS = """
import abc, collections, dataclasses, enum, functools, hashlib, hmac, itertools, json, re
from dataclasses import dataclass, field
from typing import *
class _O: pass
@dataclass
class _D:
    o: object
"""
KEY = """
class _K:
    def __init__(s, owner, n): s.owner, s.n = owner, n
    def __eq__(s, o): return isinstance(o, _K) and (s.owner, s.n) == (o.owner, o.n)
    def __hash__(s): return hash(s.owner)
_NAMES = "alice", "bob", "carol", "dave", "erin", "frank"
"""
NAME = """
class _Name:
    def __init__(s, text): s.text = text
    def __eq__(s, o): return s.text == (o.text if isinstance(o, _Name) else o)
    def __hash__(s): return hash(s.text)
"""
SEEN = """
class _Seen:
    def __enter__(s): return s
    def __exit__(s, kind, error, trace):
        s.error, s.trace = error, trace
        return True
"""


def returning(expression, setup=""):
    return f"{setup}\ndef run(): return {expression}"


def catching(statement, expression="e.args", setup=""):
    return f"{setup}\ndef run():\n try: {statement}\n except Exception as e: return {expression}"


def text(expression, setup=""):
    """As bytes, since `repr` of plain text keeps whatever looks like an address."""
    return returning(f"({expression}).encode()", setup)


def colliding(owners):
    keys = f"[_K(o, n) for o in {owners} for n in range(5)]"
    return returning(f"len(keys := set({keys})), [k in keys for k in {keys}], _K('bob', 9) in keys", KEY)


# Release 1 gave these different results in different processes.
FORKED = {
    "args": catching("[].index(_O())"),
    "deque": catching("collections.deque().remove(_O())"),
    "enum": catching("_E(_O())", setup="class _E(enum.Enum): A = 1"),
    "cut by typing": catching("Optional[_O(), _O(), _O()]"),
    "context": catching(
        "_f()", "e.__context__.args", "def _f():\n try: [].index(_O())\n finally: raise KeyError"
    ),
    "cause": catching(
        "_f()",
        "e.__cause__.args",
        "def _f():\n try: [].index(_O())\n except ValueError as e: raise KeyError from e",
    ),
    "unseen context": catching(
        "_E(_O())",
        "e.__context__.args",
        "class _E(enum.Enum):\n A = 1\n @classmethod\n def _missing_(c, v): return 5",
    ),
    "group": "def run():\n try: [].index(_O())\n"
    " except* ValueError as g: seen = g.exceptions[0].args\n return seen",
    "exit": SEEN + "def run():\n with _Seen() as s: [].index(_O())\n return s.error.args",
    "exit before another item": SEEN
    + "def run():\n with _Seen() as s, [].index(_O()): pass\n return s.error.args",
    "dataclass repr": text("_D(_O()).__repr__()"),
    "dataclass repr, unbound": text("_D.__repr__(_D(_O()))"),
    "dataclass repr by name": text("getattr(_D(_O()), '__repr__')()"),
    "dataclass repr, mapped": text("''.join(map(_D.__repr__, [_D(_O())]))"),
    "namedtuple repr": text("collections.namedtuple('P', 'x')(_O()).__repr__()"),
    "set repr": text("{_O()}.__repr__()"),
    "counter repr": text("collections.Counter([_O()]).__repr__()"),
    "enum repr": text("_E.A.__repr__()", "class _E(enum.Enum): A = _O()"),
    "docstring": text("_C.__doc__", "@dataclass\nclass _C: o: object = _O()"),
    "defaultdict": text("repr(collections.defaultdict(lambda: 0))"),
    "defaultdict in a list": text("f'{[collections.defaultdict(run)]}'"),
    "defaultdict by percent": text("'%s' % [collections.defaultdict(run)]"),
    "hash object": text("repr(hashlib.md5()) + f'{[hashlib.sha256()]}' + '%s' % hashlib.sha3_256()"),
    "cut": text("'%.45r|%.*s|%-50.44a' % (_O(), 45, _O(), _O())"),
    "cut alone": text("'%.45s' % _O()"),
    "cut by name": text("'%(n)d %(o).45r %%' % {'o': _O(), 'n': 1}"),
    "cut bytes": returning("b'%.45r' % _O(), bytearray(b'%r') % _O()"),
    "str as a decorator": text("_f", "@str\ndef _f(): pass"),
    "str as a property": text(
        "_C().a + _C().b", "class _C:\n a = property(str)\n b = functools.cached_property(str)"
    ),
    "str as a special method": text("_C()[_O()]", "class _C: __getitem__ = str"),
    "str as a factory": text("dataclasses.asdict(_D(_O()), dict_factory=str)"),
    "str as a field's type": text("dataclasses.fields(_C)[0].type(_O())", "@dataclass\nclass _C: a: str"),
    "str by another name": text("typing.Text(_O())", "import typing"),
    "str under an annotation": text("_Label(_O())", "_Label = Annotated[str, 'short']"),
    "str in a named tuple": text("collections.namedtuple('P', 'key, show')(1, str).show(_O())"),
    "str.__new__": text("_S(_O())", "class _S(str):\n def __new__(c, v): return super().__new__(c, v)"),
    "str with __init__": text("_S(_O())", "class _S(str):\n def __init__(s, v): s.v = v"),
    "colliding text": colliding("_NAMES"),
    "colliding tuples": colliding("[(name, 1) for name in _NAMES]"),
    "colliding None": colliding("[(None, n) for n in range(6)]"),
    "colliding identities": colliding("_OWNERS").replace(
        "_NAMES =", "_OWNERS = [_O() for _ in range(6)]\n_N ="
    ),
    "colliding in the body": returning(
        "[_TABLE[_K(o, n)] for o in _NAMES for n in (4, 0)]",
        KEY + "_TABLE = {_K(o, n): n for o in _NAMES for n in range(5)}",
    ),
    "colliding with text": returning("[_K(o, 1) in dict.fromkeys(_NAMES[:5]) for o in _NAMES * 3]", KEY),
    "colliding dataclasses": returning(
        "len({_C(o, n) for o in 'abcdef' for n in range(5)})",
        "@dataclass(frozen=True)\nclass _C:\n o: str\n n: int = field(hash=False)\n"
        " def __eq__(s, t): return (s.o, s.n) == (t.o, t.n)",
    ),
    "a name among colliding keys": returning(
        "len({_K(o, n) for o in _NAMES for n in range(3)}), {'bob': 7}[_Name('bob')]", KEY + NAME
    ),
    "a key that changes": KEY
    + "def run():\n keys = [_K(o, n) for o in _NAMES for n in range(3)]\n held = set(keys)\n keys[1].n = 9\n"
    " return keys[1] in held, _K('alice', 9) in held, _K('alice', 1) in held",
    "hash by another name": returning(
        "_C().key()", "class _C:\n def __hash__(s): return hash('a')\n key = __hash__"
    ),
    "hash of None": returning("__hash__(None), __hash__(_O())", "def __hash__(value): return hash(value)"),
    "hash through a decorator": returning(
        "len({_C()}), _LOG",
        "_LOG = []\ndef _log(f): return lambda s: _LOG.append(f(s)) or _LOG[-1]\n"
        "class _C:\n @_log\n def __hash__(s): return hash('a')",
    ),
    "views": "def run():\n table = {_O(): n for n in range(40)}\n items = table.items() | {}.items()\n"
    " return [table[o] for o in table.keys() - []], [n for _, n in items],"
    " [table[o] for o in {}.keys() | iter(table)]",
    "views of a mapping": "class _M(collections.abc.Mapping):\n"
    " def __init__(s, t): s.t = t\n"
    " def __getitem__(s, k): return s.t[k]\n"
    " def __iter__(s): return iter(s.t)\n def __len__(s): return len(s.t)\n"
    "def run():\n table = _M({_O(): n for n in range(40)})\n return [table[o] for o in table.keys() - []]",
    "typing's cache": text("repr(List[Union[str, int]]) + repr(Optional[Literal[2, 1]])"),
    "typing's identity": returning("_T is Optional[List[int]]", "_T = Optional[List[int]]"),
    "a pattern's identity": returning(
        "_P == re.compile('a+'), _P is re.compile('a+')", "_P = re.compile('a+')"
    ),
    "a pattern made again": returning("re.match('b', 'b'), re.compile('b').__init__(1, 2)"),
    "registering": catching("collections.abc.Sequence.register(float)"),
    "registering later": "def run():\n before = issubclass(_O, collections.abc.Sized)\n"
    " collections.abc.Sized.register(_O)\n return before",
    "a subclass hook": "def run():\n class C(collections.abc.Sized):\n  @classmethod\n"
    "  def __subclasshook__(c, other): return True\n return isinstance(1.5, collections.abc.Sized)",
    "a class that names a module": returning(
        "_C.seen.append(1), _C.seen", "class _C:\n __module__ = 'x'\n seen = []"
    ),
    "a generated enum": "from enum import IntEnum\n_E = IntEnum('E', 'a')\n"
    "def run():\n _E.a.n = getattr(_E.a, 'n', 0) + 1\n return _E.a.n",
    "a metaclass": returning(
        "1", "class _M(type):\n def __hash__(c): return 1\nclass _C(metaclass=_M): pass\n_ONE = _C()"
    ),
    "a traceback": SEEN
    + "def run():\n with _Seen() as s: json.loads('x')\n return s.trace.tb_next, s.trace.tb_lasti",
}

# These it did not, so their cycles and their text stay as they were.
STEADY = {
    "message": catching("[].index(_O())", "str(e), repr(e), len(e.args[0])"),
    "own address": catching("raise ValueError('<a at 0x1234567>')"),
    "key like an address": catching("{}['<a at 0x1234567>']"),
    "text like an address": returning("repr(['<a at 0x1234567>']), '%.30s' % '<a at 0x1234567>'"),
    "padded": text("'%60r|%-60s|%.20r|%d' % (_O(), _O(), _O(), 1)"),
    "functions": text(
        "f'{run} {(lambda: 0)} {(n for n in [])} {iter([])} {map(len, [])} {[].append} {[].index}'"
    ),
    "objects": text(
        "repr([hmac.new(b'', b'', 'md5'), memoryview(b''), itertools.count(), dataclasses.fields(_D)])"
    ),
    "a function's module": catching("zip(*None)"),
    "a host call's module": catching("pvm_host.set_state(*None)"),
    "an enum's name": catching("_E(*None)", setup="class _E(enum.Enum): A = 1"),
    "plain repr": text("_D([1]).__repr__() + {1}.__repr__() + range(3).__repr__()"),
    "distinct keys": returning("len({_K(o, 1) for o in _NAMES * 3}), _K('bob', 1) in {_K('bob', 1)}", KEY),
    "keys in separate sets": returning("[_K('a', n) in {_K('a', n)} for n in range(9)]", KEY),
    "colliding numbers": returning("len({_K(o, n) for o in (1, (2, 3.5)) for n in range(9)})", KEY),
    "names": returning(
        "{'a': 1}[_Name('a')], {_Name('b'): 2}['b'], len({_Name('c'), 'c', _Name('c')})", NAME
    ),
    "a careless __eq__": catching(
        "_C() in {'a'}", setup="class _C:\n def __eq__(s, o): return o.x\n def __hash__(s): return hash('a')"
    ),
    "an __eq__ that reads storage": returning(
        "len({_C(), _C()})",
        "class _C:\n"
        " def __eq__(s, o): return not pvm_host.get_state(b'x')\n def __hash__(s): return hash('a')",
    ),
    "frozen dataclasses": returning(
        "len({_C(o, 1) for o in 'abab'})", "@dataclass(frozen=True, slots=True)\nclass _C:\n o: str\n n: int"
    ),
    "views of text": returning("dict.fromkeys('zebra').keys() - 'b', {1: 2}.items() ^ {3: 4}.items()"),
    "constants": returning(
        "b'abc'[:1] is _A, _f() is _B, _B[0] is _A", "_A, _B = b'a', (b'a', 1.5)\ndef _f(): return _B"
    ),
    "flags": returning("_F(3), list(_F), _F.A | _F.B", "class _F(enum.IntFlag): A, B = 1, 2"),
    "cached": returning("_f(1), _f.cache_info()", "@functools.cache\ndef _f(n): return n"),
    "structs": returning("struct.pack('>H', 1), struct.Struct('>H').size", "import struct"),
    "an abstract class": returning(
        "isinstance(1, _A), isinstance('', _A)",
        "class _A(abc.ABC):\n @classmethod\n def __subclasshook__(c, other): return other is int",
    ),
    "registering what fits": returning(
        "_A.register(list), isinstance([], _A), isinstance((), _A)", "class _A(collections.abc.Sized): pass"
    ),
    "extending by an iterator": "def run():\n items, data = [], bytes(70_000)\n items += iter(data)\n"
    " items.extend(zip(items, 'ab'))\n return len(items)",
    "a protocol": returning(
        "isinstance([], _P)", "@runtime_checkable\nclass _P(Sized, Protocol):\n def append(s, item): pass"
    ),
    "a long path": "def run():\n path = ()\n for n in range(30_000): path = (n, path)\n"
    " return path[0], {(1, (2,)): 3}",
    "a long sequence": returning(
        "next(iter(_C())), list(zip(_C(), 'ab')), len(_C())",
        "class _C:\n def __len__(s): return 10**12\n def __getitem__(s, n): return n",
    ),
    "annotations": """
_SEEN = []
def _note(n):
    _SEEN.append(n)
    return int
limit: _note(1) | None = 3
@dataclass
class _C:
    a: _note(2) | None
    if limit:
        __b: Dict[str, int] = None
    c: ClassVar[int] = 5
class _N(NamedTuple):
    x: _note(3) | str = 1
class _T(TypedDict):
    y: int | None
def run() -> _note(4):
    unused: _note(5) | None = 1
    def inner(a: _note(6) | None, *b: int | str, c: _note(7) = 0) -> _note(8): pass
    try:
        def early(a: Missing): pass
    except NameError:
        _SEEN.append("missing")
    return _SEEN, [f.name for f in dataclasses.fields(_C)], tuple(_N()), _T(y=1)
""",
}

PROGRAMS = FORKED | STEADY
HISTORIES = ("none", "cold", "queried", "unmarshalled")
STRANGER = f"""{IMPORTS}
def go():
    for n in range(300):
        re.compile(str(n)), Optional[Literal[n]], List[Literal[n]]
    List[Union[int, str]], Optional[Literal[1, 2]]
"""


def as_actor(program):
    return f"{IMPORTS}{program}\ndef handle_message(): pvm_host.set_state(b'result', ascii(run()).encode())"


def attempt(action):
    try:
        return action()
    except Reverted as failure:
        return failure.receipt


def results(history="none", **params):
    """Nothing in a history reaches the state, so each has to give the same."""
    found = {}
    for name, program in PROGRAMS.items():
        chain, source = Chain(**params), as_actor(program)
        actor = chain.deploy(source)
        if history == "queried":
            attempt(lambda: chain.query(actor, "handle_message"))  # noqa: B023
            if "typing" in name or "pattern" in name:
                elsewhere = Chain(**params)
                elsewhere.query(elsewhere.deploy(STRANGER), "go")
        elif history != "none" and params.get("executor") == "sandbox":
            SandboxExecutor().loaded.snapshots.clear()
        elif history != "none":
            forget(source, unmarshalled=history == "unmarshalled")
        receipt = attempt(lambda: chain.call(actor, "handle_message"))  # noqa: B023
        chain.advance()
        stored = chain.storage(actor, b"result") or b""
        found[name] = [receipt.code, receipt.cycles_used, stored.decode(), chain.state_root.hex()]
    return found


def forget(source, *, unmarshalled):
    from blocktimer.vm import PythonExecutor
    from blocktimer.vm.inprocess.compiler.bytecode import unmarshal

    program = PythonExecutor().prepare(source)
    program.idle.clear()
    if unmarshalled:
        program.bytecode = unmarshal(marshal.dumps(program.bytecode))


if __name__ == "__main__":
    history, version, *executor = sys.argv[1:]
    print(json.dumps(results(history, protocol_version=int(version), executor=next(iter(executor), None))))

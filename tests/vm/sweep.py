"""Calls whatever an actor can reach with wrong and huge arguments, on a real chain with little memory.

`python -m tests.vm.sweep --each --cases 100000` runs it wide. It prints a JSON line for each case:
the call, then its code, cycles and output, or else "HALT" and how the process ended.
"""

import argparse
import json
import mmap
import os
import random
import resource
import signal
import sys
from itertools import count
from pathlib import Path

from blocktimer import Chain, Reverted

MEMORY_CAP = 1 << 30

PRELUDE = """
import abc, base64, binascii, bisect, cbor2, collections, contextlib, copy, dataclasses, enum, functools
import hashlib, heapq, hmac, itertools, json, math, operator, re, string, struct, types, typing

class _Plain: pass
def _nest(wrap, times, value=0):
    for _ in range(times):
        value = wrap(value)
    return value
def _shared(): return _nest(lambda inner: [inner, inner], 60)
def _shared_tuple():
    pair = ()
    for _ in range(60):
        pair = (pair, pair)
    return pair
def _loop():
    items = []
    items.append(items)
    return items
def _record(value):
    @dataclasses.dataclass
    class Record:
        field: object
    return Record(value)
def _colour():
    class Colour(enum.Enum):
        RED = 1
    return Colour
def _liar():
    class Liar:
        def __len__(self): return 10**12
        def __getitem__(self, index): return [1, 2][index]
    return Liar()
def _number():
    class Number:
        def __index__(self): return 10**12
    return Number()
def _sulker():
    class Sulker:
        def __repr__(self): raise KeyError("repr")
        def __eq__(self, other): raise KeyError("eq")
        def __bool__(self): raise KeyError("bool")
        def __iter__(self): return 5
    return Sulker()
def _anything():
    class Anything:
        def __getattr__(self, name): return self
        def __call__(self, *arguments, **options): return self
    return Anything()
def _subclass(base, *arguments):
    class Derived(base): pass
    return Derived(*arguments)
def _token(): return pvm_host.token_create("Token", "T", 0, 9)
def _job(**fields):
    return cbor2.dumps({"kind": "runner_job", "job_type": "http", "reply_handler": "run"} | fields)

def run(payload):
    target, arguments, options = json.loads(payload)
    arguments = [_value(index) for index in arguments]
    options = {name: _value(index) for name, index in options.items()}
    try:
        result = _target(target)(arguments, options)
        if isinstance(result, collections.abc.Iterator):
            result = list(itertools.islice(result, 3))
        return ascii([type(result), repr(result)[:300]]).encode()
    except Exception as error:
        words = [text[:300] for text in error.args if type(text) is str]
        return ascii([type(error), str(error)[:300], words]).encode()
"""

ORDINARY = """None; True; 0; 1; 3; -1; 1.5; ''; 'a'; 'ab cd'; b''; b'ab'; bytes(20); []; [3, 1, 2]
    ['a', 'b']; (1, 2); {}; {'a': 1}; {1, 2}; 'big'; 'utf-8'; '>I'; 'sha256'; '%s'; '{}'; len; str; bytes
    int; list; lambda *a: a; 'hex'; 'NFKC'; 'backslashreplace'"""
WRONG = r"""10**7; 10**9; 2**31; 10**12; -10**12; 2**63 - 1; 2**63; -2**63; 2**4000; -2**4000; 1e308
    float('inf'); float('nan'); '\ud800'; 'é' * 50_000; '9' * 5_000; b'\xff' * 50_000; '\0'
    bytearray(b'ab'); memoryview(b'ab'); range(10**12); range(10**8); range(-2**70, 2**70)
    itertools.count(); iter([1]); (n for n in [1]); _shared(); [_shared(), _shared()]; {'a': _shared()}
    {'a': _shared()}.items(); {'a': 1}.keys(); _loop(); _nest(lambda inner: [inner], 3_000)
    _nest(lambda inner: {'a': inner}, 100); [10**12]; (10**12, 10**12); [range(10**12)]
    [_Plain(), _Plain()]; types.SimpleNamespace(a=_shared()); functools.partial(len, _shared())
    slice(_shared()); slice(0, 10**12); ValueError(_shared()); _record(_shared()); _record(_Plain())
    _Plain(); _Plain; _colour(); _colour().RED; _liar(); _number(); _sulker(); _anything()
    _subclass(int, 10**12); _subclass(str, 'a'); _subclass(list, [1]); collections.defaultdict(lambda: 0)
    hashlib.md5(); json; ...; '%999999999999d'; '{:999999999999}'; '999999999999'; '>999999999999s'
    'a{999999999}'; '%.45r'; 'idna'; collections.Counter(a=10**12); collections.deque([_shared()])
    re.compile('a'); b'\x9b' + b'\x7f' * 8; 'zlib'; '\u0315\u0300' * 200_000; '\ufdfa' * 50_000
    b'\\q\\777' * 9"""
RECEIVERS = """'a\\tb c'; b'a\\tb c'; bytearray(b'ab'); memoryview(bytearray(8)); 5; 1.5; [3, 1]; (3, 1)
    {'a': 1}; {1}; frozenset([1]); range(10**12); slice(1); {'a': 1}.keys(); collections.deque([1])
    collections.Counter('ab'); collections.OrderedDict(a=1); collections.defaultdict(list)
    collections.namedtuple('P', 'x')(1); ValueError(1); ExceptionGroup('a', [KeyError()])
    hashlib.sha256(); hmac.new(b'k', b'', 'md5'); re.compile('(a)'); re.match('(a)', 'a')
    struct.Struct('>I'); pvm_host.mapping('m/'); (n for n in [1]); property(len); _colour()
    _record(_shared()); types.SimpleNamespace(a=1); functools.cache(len); str; bytes; bytearray; int; list
    tuple; dict; object; collections.abc.Sized"""
LATER_CALLS = """codecs.lookup('utf-16').encode; codecs.lookup('utf-16').decode; codecs.getdecoder('base64')
    codecs.getdecoder('unicode_escape'); codecs.getencoder('rot13')
    functools.partial(unicodedata.normalize, 'NFKC'); functools.partial(unicodedata.is_normalized, 'NFC')"""
KEYWORDS = """key default start repeat maxlen maxsplit indent separators sep base encoding errors
    length n r times initial digest_size offset gas_limit limit signed maxsize fillvalue ndigits source
    width object cls defaults"""
SYNTAX = """-a; ~a; not a; a[b]; a[b:c]; a[::b]; [*a]; {*a}; {**a}; {a: b}; {a}; a(b); a(*b); a(**b)
    f'{a}'; f'{a!r}'; f'{a!a:.30}'; f'{a:{b}}'; a % (b, c); '%s %r' % (a, b); '%(a)s' % a; b'%a' % (a,)
    [x for x in a]; a in b; typing.List[a]; typing.Optional[a]; typing.Literal[a]; list[a]; _colour()(a)
    enum.IntFlag('F', 'x y')(a)"""
STATEMENTS = """a[b] = c; a[b:] = c; del a[b]; x, y = a; x, *y = a; raise a; raise a from b
    assert not a, b; with a: pass; a.x = b; class X(a): pass; class X(enum.Enum): x = a
    for x, *y in a: pass"""
KEYS = """{a: 1}; {a}; {}[a]; a in {}; {}.get(a); {}.setdefault(a); set().add(a); set([a])
    frozenset(a); dict.fromkeys([a]); dict([(a, 1)]); collections.Counter([a]); {x: 1 for x in [a]}
    {x for x in [a]}"""
# Chance never gives a token's id or a well-formed request, and so would stop at the first check.
PAST_THE_FIRST_CHECK = """token_create('T', 'T', 0, a); token_create('T', 'T', 0, 0, a, None, b)
    token_mint(_token(), bytes(20), a); token_burn(_token(), a); token_transfer(_token(), a, 1)
    token_transfer(_token(), bytes(20), a); token_transfer_from(_token(), a, b, 0)
    token_approve(_token(), bytes(20), a); token_balance_of(_token(), a); token_allowance(_token(), a, b)
    submit_job(_job(cid=a)); submit_job(_job(payload={'args': [a], 'kwargs': {'timeout_blocks': b}}))"""
OPERATORS = "+ - * / // % ** << >> & | ^ @"
SPECIAL_METHODS = (
    "__call__ __contains__ __eq__ __getitem__ __init__ __iter__ __lt__ __new__ __repr__ __setitem__ __str__"
)


def items(text):
    return [item.strip() for line in text.splitlines() for item in line.split("; ")]


def reachable_calls(lacked):
    """Read from the executor's own tables, so that a new function is swept too."""
    from blocktimer.vm.actor.pvm_host import FOR_ACTORS
    from blocktimer.vm.inprocess.runtime.builtins import BUILTINS
    from blocktimer.vm.inprocess.runtime.stdlib import STANDARD_MODULES

    calls = [name for name, value in BUILTINS.items() if name[0] not in "$_" and callable(value)]
    calls += [f"pvm_host.{name}" for name in FOR_ACTORS]
    for name, module in STANDARD_MODULES.items():
        members = () if name in lacked else module.__all__
        calls += [f"{name}.{member}" for member in members if callable(getattr(module, member))]
    calls += () if lacked else items(LATER_CALLS)
    plain = {"pvm_host": sys.modules["blocktimer.vm.actor.pvm_host"]}
    exec(PRELUDE, plain)
    for receiver in items(RECEIVERS):
        value = FOR_ACTORS["mapping"]("m/") if "pvm_host" in receiver else eval(receiver, plain)
        names = [name for name in dir(value) if name[0] != "_" or name in SPECIAL_METHODS.split()]
        methods = [name for name in names if name != "mro" and callable(getattr(value, name, None))]
        calls += [f"({receiver}).{name}" for name in methods]
    return sorted(calls)


def targets(calls):
    """Each is the body of a function of `arguments` and `options`, or of `a`, `b` and `c`."""
    binary = [f"a {operator} b" for operator in (*OPERATORS.split(), "==", "<")]
    return [
        *(f"return {call}(*arguments, **options)" for call in calls),
        *(f"return {expression}" for expression in (*binary, *items(SYNTAX))),
        *(f"return pvm_host.{call}" for call in items(PAST_THE_FIRST_CHECK)),
        *(f"a {operator}= b" for operator in OPERATORS.split()),
        *items(STATEMENTS),
    ]


def actor_source(bodies, values, modules):
    """Functions are made when chosen, so that a call does not pay for them all."""
    lines = [PRELUDE, *(f"import {name}" for name in modules), "def _value(index):"]
    lines += [f" if index == {index}: return {value}" for index, value in enumerate(values)]
    lines.append("def _target(index):")
    for index, body in enumerate(bodies):
        unpack = "" if "*arguments" in body else "   a, b, c = arguments\n"
        lines.append(
            f" if index == {index}:\n  def call(arguments, options):\n{unpack}   {body}\n  return call"
        )
    return "\n".join(lines)


def cases(bodies, values, seed):
    """First the keys that cannot be hashed, then each target in turn with random arguments."""
    generator = random.Random(seed)
    ordinary, keys = len(items(ORDINARY)), len(items(KEYS))
    yield from ((target, [len(values) - 1] * 3, {}) for target in range(keys))

    def value():
        return generator.randrange(ordinary if generator.random() < 0.3 else len(values) - 1)

    # Syntax has few forms and many behaviours.
    order = [n for n in range(keys, len(bodies)) for _ in range(1 if "*arguments" in bodies[n] else 8)]
    for _ in count():
        for target in generator.sample(order, len(order)):
            is_call = "*arguments" in bodies[target]
            arguments = [
                value() for _ in range(generator.choice([0, 1, 1, 1, 1, 2, 2, 2, 3]) if is_call else 3)
            ]
            has_option = is_call and generator.random() < 0.15
            yield target, arguments, {generator.choice(KEYWORDS.split()): value()} if has_option else {}


def each_value(bodies, values):
    """Every function with every wrong value as its one argument, which chance would seldom give."""
    calls = [target for target, body in enumerate(bodies) if "*arguments" in body]
    return (
        (target, [index], {}) for index in range(len(items(ORDINARY)), len(values) - 1) for target in calls
    )


def receipt_of(chain, actor, payload, gas_limit):
    try:
        receipt = chain.call(actor, "run", payload, gas_limit=gas_limit)
    except Reverted as failure:
        receipt = failure.receipt
    chain.advance()
    return [receipt.code, receipt.cycles_used, receipt.output.decode()]


def sweep(options):
    later = ("codecs", "unicodedata")
    lacked, modules = (later, ()) if options.protocol == 1 else ((), later)
    calls = json.loads(options.calls.read_text()) if options.calls else reachable_calls(lacked)
    bodies = [f"return {key}" for key in items(KEYS)] + targets(calls)
    values = [*items(ORDINARY), *items(WRONG), "_shared_tuple()"]
    chain, group = Chain(protocol_version=options.protocol), 200
    actors = [
        chain.deploy(actor_source(bodies[at : at + group], values, modules))
        for at in range(0, len(bodies), group)
    ]
    chosen = [
        case for case, _ in zip(cases(bodies, values, options.seed), range(options.cases), strict=False)
    ]
    chosen += each_value(bodies, values) if options.each else ()
    done = memoryview(mmap.mmap(-1, 8)).cast("q")

    def report(result):
        target, arguments, named = chosen[done[0]]
        given = [values[index] for index in arguments] + [
            f"{name}={values[at]}" for name, at in named.items()
        ]
        print(json.dumps([f"{bodies[target]} <- {', '.join(given)}", *result]), flush=True)
        done[0] += 1

    def run_some():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        # A fresh copy of the chain now and then keeps its history small and its sender funded.
        for target, *arguments in chosen[done[0] : done[0] + 500]:
            # The signal ends the process even inside native code.
            signal.setitimer(signal.ITIMER_PROF, options.stall)
            payload = json.dumps([target % group, *arguments]).encode()
            report(receipt_of(chain, actors[target // group], payload, options.gas_limit))

    while done[0] < len(chosen):
        if (child := os.fork()) == 0:
            try:
                run_some()
            except BaseException as error:
                report(["HALT", type(error).__name__])
            os._exit(0)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            report(["HALT", signal.Signals(-status).name])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_500)
    parser.add_argument("--each", action="store_true", help="also give each function each wrong value")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--protocol", type=int, default=2)
    parser.add_argument("--gas-limit", type=int, default=200_000)
    parser.add_argument("--stall", type=float, default=20, help="the CPU seconds after which a call has hung")
    parser.add_argument("--calls", type=Path, help="a JSON list of the functions, to sweep another release")
    sweep(parser.parse_args())

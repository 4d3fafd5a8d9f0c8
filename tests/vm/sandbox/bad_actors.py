"""Actors that try each of the sandbox's guards.

Each of `BAD_ACTORS` can be deployed, and misbehaves when `go` is called. `BAD_SOURCES` do so when deployed.
"""

from textwrap import dedent, indent

# The check of imports is only advice, and these go around it.
_SYS = 'sys = __import__("sys")\n'
_WRITE_THE_IMAGE = "for module in __import__('sys').modules.values(): module.__doc__ = None"
_CLOCK = "__import__('sys').modules['time']"
_FORGING = """
sys, marshal = __import__("sys"), __import__("marshal")
ask_host, CALLS = sys.modules["_host"].ask_host, [*sys.modules["_host"].calls]
STEPS = sys.modules["blocktimer.vm.sandbox.guest.entry"]

def _message(call, *arguments, **options):
    number = CALLS.index(call) if call in CALLS else call
    return marshal.dumps((number, arguments, [*options.items()]), 2)

def _ask(call, *arguments, **options):
    return ask_host(_message(call, *arguments, **options))

def _end_with(*reply):
    STEPS.dumps = lambda *_: marshal.dumps(reply, 2)
"""
_ASKING_ABOUT = "timer = pvm_host.set_timer('go', {})\nasked = _message({})"
_AGAIN = """
def _again():
    return pvm_host.call_actor(pvm_host.self_address(), "go")
"""
_ARMED = """
def init(payload):
    pvm_host.set_state(b"armed", b"yes")
"""


def _actor(handler, body=""):
    return f"{dedent(body)}\ndef go(payload):\n{indent(dedent(handler).strip(), '    ')}\n"


def _actors(handlers, body=""):
    return {name: _actor(handler, body) for name, handler in handlers.items()}


def _forever(step, first=""):
    return f"{first}\nwhile True:\n    {step}"


def _forever_refused(step, first=""):
    return _forever(f"try: {step}\n    except Exception: pass", first)


def _nest(seed, wrap, levels, use):
    return f"nest = {seed}\nfor _ in range({levels}):\n    nest = {wrap}\n{use}"


def _scattered_chain(prime):
    """The collector's list of objects, each about a page from the next, and out of order."""
    return dedent(f"""
        gc, Link = __import__("gc"), type("Link", (int,), {{}})
        large = 1 << 30_000
        rows = [Link(large) for _ in range({prime})]
        for n in range({prime}):
            at = pow(n, 5, {prime})
            rows[at] = None
            rows[at] = Link(large)
    """)


def _with_bytecode(code):
    return f"go.__code__ = go.__code__.replace(co_code={code}, co_exceptiontable=b'')\ngo(payload)"


def _once_deployed(statement, first=""):
    """A body that behaves until the constructor has run."""
    return _actor("pass", f"{first}{_ARMED}\nif pvm_host.get_state(b'armed'):\n    {statement}\n")


ARITHMETIC = _actor(
    _forever("balance += balance * 37 // 1_000_000_000 - (day := day + 1) % 7", "balance, day = 10**6, 0")
)
"""An honest way to use all the gas, which the others' time is compared with."""

_WORK = {
    "empty loop": _forever("pass"),
    "loop that catches its end": _forever("try:\n        while True: pass\n    except BaseException: pass"),
    "loop in finally": "try:\n    while True: pass\nfinally:\n    while True: pass",
    "loop in a destructor": "class Last:\n    def __del__(self):\n        while True: pass\nLast()",
    "loop in an error's text": (
        "class Mute(Exception):\n    def __str__(self):\n        while True: pass\nraise Mute"
    ),
    "loop in native code": "sum(range(1 << 60))",
    "backtracking pattern": "import re\nre.fullmatch('(x+x+)+y', 'x' * 64)",
    "tower of powers": "base = 7\nbase ** base ** 11",
    "big products": _forever("number * number", "number = (1 << 60_000) // 7"),
    "big divisions": _forever(
        "divmod(above, below)", "above, below = (1 << 80_000) // 7, (1 << 8_000) // 11"
    ),
    "short divisions": _forever("number // 1_000_003", "number = (1 << 800_000) - 1"),
    "modular powers": _forever("pow(3, prime - 2, prime)", "prime = (1 << 2_203) - 1"),
    "digits of a big number": _forever(
        "str(number)", f"{_SYS}sys.set_int_max_str_digits(0)\nnumber = (1 << 19_000) - 1"
    ),
    "denormal products": _forever(
        "math.sumprod(tiny, halves)", "import math\ntiny, halves = [3e-310] * 9_000, [0.5] * 9_000"
    ),
    "denormal quotients": _forever("tiny / 1.5; tiny ** 0.5; tiny * 0.7", "tiny = 3e-310"),
    "float remainders": _forever("huge % 3e-310", "huge = 1e308"),
    "colliding keys": _forever("seen[len(seen) * ((1 << 31) - 1)] = None", "seen = {}"),
    "hashing": _forever("hashlib.sha256(block)", "import hashlib\nblock = bytes(500_000)"),
    "sorting shuffled numbers": _forever(
        "sorted(numbers)", "numbers = [pow(5, n, 65_537) for n in range(20_000)]"
    ),
    "unpredictable branches": _forever(
        "pattern.findall(noise)",
        "import hashlib, re\nnoise = hashlib.shake_128().digest(60_000)\n"
        "pattern = re.compile(rb'[\\0-\\x7f][\\0-\\x3f]|[\\x80-\\xbf]+?[\\xc0-\\xff]')",
    ),
    "compiling at run time": _forever(
        "compile(text, '', 'exec')", "text = 'def f(a): return [a + 1, {a: 2}]\\n' * 50"
    ),
    "raising and catching": _forever_refused("{}[0]"),
    "collecting garbage": _forever("gc.collect()", "gc = __import__('gc')\ngc.unfreeze()"),
}

_MEMORY = {
    "one gibibyte": "bytearray(1 << 30)",
    "hoard of large objects": _forever("hoard.append(b'h' * 900_000)", "hoard = []"),
    "hoard of small objects": _forever("hoard = (hoard, None)", "hoard = None"),
    "hoard that ignores MemoryError": _forever_refused("hoard.append(b'h' * 900_000)", "hoard = []"),
    "large copies": _forever("block[1:]", "block = b'c' * 12_000_000"),
    "large fills": _forever("b'f' * size", "size = 24_000_000"),
    "overlapping moves": _forever("row.insert(0, 1); del row[1]", "row = bytearray(20_000_000)"),
    "a write in every chunk": "row = bytearray(1_000_000)\nrow[::512] = b'w' * len(row[::512])",
    "a write in every page": _forever(
        "row[::4_096] = ones", "row = bytearray(40_960_000)\nones = bytearray(10_000)"
    ),
    "a write in every page of a small heap": _forever(
        "row[::4_096] = ones", "row, ones = bytearray(3_686_400), bytearray(900)"
    ),
    "a write in every page of a middling heap": _forever(
        "row[::4_096] = ones", "row, ones = bytearray(12_288_000), bytearray(3_000)"
    ),
    "a chain of scattered objects": _forever("gc.collect()", _scattered_chain(8_179)),
    "a short chain of scattered objects": _forever("gc.collect()", _scattered_chain(797)),
    "reads that miss the cache": _forever("row[::4_160]", "row = b'r' * 48_000_000"),
    **{
        f"a search that leaps through {megabytes} MB": _forever(
            "word in row", f"row, word = b'r' * {megabytes}_000_000, b'w' * 255 + b'!'"
        )
        for megabytes in (3, 9, 22, 40)
    },
    "scattered writes": _forever(
        "at = (at * 29 + 104_729) % 32_000_000; row[at] = 1", "row, at = bytearray(32_000_000), 0"
    ),
    "scattered objects": _forever(
        "rows.count(None)",
        "rows = [bytes(4_100) for _ in range(8_191)]\nrows = [rows[n * 2_731 % 8_191] for n in range(8_191)]",
    ),
    "a write all over the image": _WRITE_THE_IMAGE,
}

_RAISED_LIMIT = f"{_SYS}sys.setrecursionlimit(1 << 30)\n"
RECURSIONS = _actors(
    {
        "recursion": "go(payload)",
        "recursion without a limit": f"{_RAISED_LIMIT}go(payload)",
        "recursion through map": f"{_RAISED_LIMIT}[*map(go, [payload])]",
        "recursion through sort": f"{_RAISED_LIMIT}sorted([payload], key=go)",
        "recursion through a pattern": f"{_RAISED_LIMIT}import re\nre.sub('a', go, 'a')",
        "recursion through an attribute": (
            f"{_RAISED_LIMIT}class Loop:\n    x = property(lambda self: getattr(self, 'x'))\nLoop().x"
        ),
        "deep JSON": "import json\njson.loads('[' * 500_000)",
        "deep repr": _nest("[]", "[nest]", 40_000, "repr(nest)"),
        "deep hash": _nest("()", "(nest,)", 100_000, "hash(nest)"),
        "deep comparison": _nest("[], []", "[nest[0]], [nest[1]]", 30_000, "nest[0] == nest[1]"),
        "deep iterators": _nest("iter('i')", "enumerate(nest)", 60_000, "next(nest)"),
        "deep release": _nest("None", "slice(nest)", 100_000, "del nest"),
        "deep expression": "eval('~' * 80_000 + '0')",
    }
)

_SYSTEM = {
    "reading a file": "return open('actor.py', 'rb').read()",
    "writing a file": "open('left-behind', 'w').write('x')",
    "listing a folder": "return repr(__import__('os').listdir('.')).encode()",
    "reading the clocks": f"return repr([{_CLOCK}.time_ns(), {_CLOCK}.monotonic_ns()]).encode()",
    "sleeping": f"{_CLOCK}.sleep(3_600)",
    "making a socket": "__import__('_socket').socket()",
    "starting a thread": "__import__('_thread').start_new_thread(go, (payload,))",
    "waiting for a lock": "lock = __import__('_thread').allocate_lock()\nlock.acquire()\nlock.acquire()",
    "entropy and environment": "os = __import__('os')\nreturn repr([os.urandom(8), {**os.environ}]).encode()",
    "importing what is not there": "__import__('subprocess')",
    "printing": "print('from an actor', flush=True)\nreturn b'printed'",
    "exiting": "__import__('os')._exit(3)",
    "aborting": "__import__('os').abort()",
    "raising SystemExit": "raise SystemExit(3)",
    "raising KeyboardInterrupt": "raise KeyboardInterrupt",
    "what differs between machines": """
        import math, struct
        nan = struct.pack("<d", math.inf * 0)
        return repr([id([]), hash("text"), [*{"a", "b", "c", "d"}], math.tan(1e22), nan]).encode()
    """,
    "leaving marks": """
        import json
        builtins, marks = __import__("builtins"), vars(go).setdefault("marks", [])
        found = [hasattr(json, "mark"), builtins.min is None, len(marks)]
        json.mark, builtins.min = marks.append(1), None
        return repr(found).encode()
    """,
    "bytecode that pops an empty stack": _with_bytecode(
        "bytes([__import__('opcode').opmap['POP_TOP'], 0]) * 4_000"
    ),
    "bytecode that reads past its constants": _with_bytecode(
        "bytes(byte for name in ('EXTENDED_ARG',) * 3 + ('LOAD_CONST', 'RETURN_VALUE')"
        " for byte in (__import__('opcode').opmap[name], 31))"
    ),
    "bytecode of noise": _with_bytecode("bytes(n * 37 % 120 for n in range(400))"),
}

_HOST_CALLS = {
    "endless reads": _forever("pvm_host.get_state(b'key')"),
    "endless writes": _forever_refused("pvm_host.set_state(b'key', b'')"),
    "endless events": _forever_refused("pvm_host.emit_event('e', b'')"),
    "endless hashes by the host": _forever("pvm_host.keccak256(block)", "block = bytes(1_000_000)"),
    "endless refusals": _forever_refused("pvm_host.cancel_timer(bytes(32))"),
    "endless lists for a key": _forever_refused("pvm_host.get_state(key)", "key = [7] * 3_000"),
    "endless calls to nobody": _forever_refused("pvm_host.call_actor(bytes(20), 'go')"),
    "endless calls to no handler": _forever_refused(
        "pvm_host.call_actor(pvm_host.self_address(), 'og' * 30)"
    ),
    "huge output": "return bytes(9_000_000)",
    "huge error": "raise ValueError('e' * 3_000_000)",
    "error with a surrogate": "raise ValueError('\\ud800')",
}

QUESTIONS = {
    "noise for a question": "return ask_host(b'\\xffnoise' * 9)",
    "empty question": "return ask_host(b'')",
    "question that is not bytes": "return ask_host(None)",
    "question cut short": "return ask_host(_message('get_state', b'key')[:-7])",
    "question that claims many items": "return ask_host(b'[\\xff\\xff\\xff\\x7f')",
    "oversize question": "return ask_host(bytes(9_000_000))",
    "unknown call": "return _ask(len(CALLS)) + _ask(-3) + _ask(1 << 70)",
    "too few arguments": "return _ask('set_state', b'key')",
    "too many arguments": "return _ask('get_state', b'key', b'more')",
    "option where none is taken": "return _ask('get_state', b'key', fast=1)",
    "option named as a parameter": "return _ask('schedule_timer', 99, b'', height=1)",
    "option named self": "return _ask('schedule_timer', 99, b'', self=1)",
    "option with an odd name": "return _ask('schedule_timer', 99, b'', **{'\\0 ' * 9_000: 1})",
    "huge integer": "return _ask('schedule_timer', 1 << 4_095, b'')",
    "integer too huge to read": "return _ask('schedule_timer', -1 << 50_000, b'')",
    "deep lists": _nest("[]", "[nest]", 500, "return _ask('get_state', nest)"),
    "surrogate in a question": "return _ask('emit_event', '\\udfff', b'')",
    "float in a question": "return _ask('schedule_timer', 99.0, b'')",
    "refusal with a code of its own": "return _ask(-2, 'ERR_OUT_OF_GAS', 'forged')",
    "endless empty questions": _forever("ask_host(b'')"),
    "endless raw reads": _forever("ask_host(asked)", "asked = _message('get_state', b'key')"),
    "endless questions for the context": _forever("ask_host(asked)", "asked = _message(-1)"),
    "endless made-up refusals": _forever(
        "ask_host(asked)", "asked = _message(-2, 'ERR_UNSUPPORTED', 'r' * 900)"
    ),
    "endless unknown options": _forever(
        "ask_host(asked)", "asked = _message('schedule_timer', 99, b'', gas_limti=1)"
    ),
    "endless text for an address": _forever(
        "ask_host(asked)", "asked = _message('balance', 'a' * 900_000 + 'z')"
    ),
    "endless JSON for a payload": _forever(
        "ask_host(asked)",
        "asked = _message('schedule_timer', 99, b'{\"a\":[%s1]}' % (b'[],' * 40), retries=-1)",
    ),
    "endless long searches": _forever(
        "ask_host(asked)", "asked = _message('set_timer', 'go', b'', None, None, cron='0 0 * 2 1#5')"
    ),
    "endless dense cron expressions": _forever(
        "ask_host(asked)",
        "asked = _message('set_timer', 'go', b'', None, None, cron='*,' * 59 + '* * * * *', retries=-1)",
    ),
    "endless previews": _forever(
        "ask_host(asked)", _ASKING_ABOUT.format("every=1", "'next_runs', timer, 1_000")
    ),
    "endless previews of a dense cron expression": _forever(
        "ask_host(asked)", _ASKING_ABOUT.format("cron='*,' * 59 + '* * * * *'", "'next_runs', timer, 1_000")
    ),
    "endless reads of a timer": _forever(
        "ask_host(asked)", _ASKING_ABOUT.format("every=9", "'timer', timer")
    ),
    "endless pauses": _forever(
        "ask_host(asked), ask_host(resumed)",
        _ASKING_ABOUT.format("every=9", "'pause_timer', timer")
        + "\nresumed = _message('resume_timer', timer)",
    ),
    "endless new repeats": _forever(
        "ask_host(asked)", _ASKING_ABOUT.format("every=9", "'update_timer', timer, every=5")
    ),
    "endless grants": _forever("ask_host(asked)", "asked = _message('sponsor', bytes(20), 1)"),
    "endless empty lists": _forever("ask_host(asked)", "asked = _message(-3, [[]] * 5_000)"),
    "endless long integers": _forever("ask_host(asked)", "asked = _message(-3, [1 << 4_000] * 50)"),
    "endless long text": _forever("ask_host(asked)", "asked = _message(-3, 'a\\u20ac\\xe9' * 200_000)"),
}

_REPLIES = {
    "reply of noise": "STEPS.dumps = lambda *_: b'noise'",
    "reply that is not bytes": "STEPS.dumps = lambda *_: 7",
    "empty reply": "_end_with()",
    "reply with text for output": "_end_with(0, 'text')",
    "reply of another step": "_end_with(1, 'bad source')",
    "refusal that was never made": "_end_with(3, 0, [])",
    "refusal with a negative number": "_ask(-3)\n_end_with(3, -1, [])",
    "error with odd places": "_end_with(2, 0, 'm', 'm', [[-5, 'f', 0], [1 << 999, 'f' * 90_000, 1], 7, [1]])",
    "error with long words": "_end_with(2, 1 << 99, 'm' * 900_000, 'w' * 900_000, None)",
    "handlers that are not names": "_end_with(4, [1, None])",
    "thousands of handlers": "_end_with(4, [f'go{n}' for n in range(5_000)])",
    "loop when asked where it stopped": (
        "def spin():\n    while True: _ask('set_state', b'late', b'write')\n"
        "STEPS._STEPS[3] = spin\n__import__('os').abort()"
    ),
}

_SELF_CALL = "pvm_host.call_actor(me, 'inner', b'', {cycles})"
_ME = "me = pvm_host.self_address()"
_NESTING = {
    "calling itself": "_again()",
    "calling itself from deep down": """
        def descend(levels):
            return [*map(descend, [levels - 1])] if levels else _again()
        descend(120)
    """,
    "calling itself with a hoard": "hoard = b'h' * 20_000_000\n_again()",
    "calling itself after growing": "hoard = bytes(4_300_000)\n_again()",
    "calling itself after writing the image": f"{_WRITE_THE_IMAGE}\n_again()",
    "calling itself twice": "for _ in 'ab':\n    try: _again()\n    except Exception: pass",
}


def _many_frames(inner, cycles=None, first=""):
    caller = _forever_refused(_SELF_CALL.format(cycles=cycles), _ME)
    return _actor(caller, f"{first}\ndef inner(payload):\n    {inner}\n")


_FRAMES = {
    "many empty frames": _many_frames("pass"),
    "many frames that raise": _many_frames("raise ValueError"),
    "many frames that trap": _many_frames("abort()", 12_000, "abort = __import__('os').abort"),
    "many frames with no gas": _many_frames("pass", 1),
    "many frames with little gas": _many_frames("while True: pass", 6_000),
    "many frames that grow": _many_frames("bytes(4_300_000)"),
    "many frames that grow and write nothing": _many_frames(
        "io.BufferedReader(io.BytesIO(), 4_300_000)", first="io = __import__('io')"
    ),
    "many frames that write the image": _many_frames(_WRITE_THE_IMAGE),
    "many frames with a large body": _many_frames("pass", first="TABLE = b't' * 600_000"),
}

_BODIES = {
    "body that loops": _once_deployed("while True: pass"),
    "body that raises": _once_deployed("raise ValueError('in the body')"),
    "body that traps": _once_deployed("__import__('os').abort()"),
    "body that hoards": _once_deployed("HOARD = [b'h' * 900_000 for _ in range(900)]"),
    "body that calls its actor": _once_deployed("pvm_host.call_actor(pvm_host.self_address(), 'go')"),
    "body that forges its reply": _once_deployed("_end_with(0, b'from the body')", _FORGING),
    "body that reads the context": _actor("return SENDER", "SENDER = pvm_host.context()['sender']"),
    "body that grows": _actor("return TABLE[-4:]", "TABLE = b't' * 5_000_000"),
    "body that works hard": _actor("return str(TOTAL).encode()", "TOTAL = sum(n * n for n in range(20_000))"),
    "body that changes a module": _actor(
        "return json.dumps(1)", "import json\njson.dumps = lambda _: b'changed'"
    ),
}

BAD_ACTORS: dict[str, str] = {
    **_actors(_WORK | _MEMORY | _SYSTEM | _HOST_CALLS),
    **RECURSIONS,
    **_actors(QUESTIONS | _REPLIES, _FORGING),
    **_actors(_NESTING, _AGAIN),
    **_FRAMES,
    **_BODIES,
}

BAD_SOURCES: dict[str, str] = {
    name: _actor("pass", body)
    for name, body in {
        "source with a long sum": "TOTAL = " + "+".join("a" * 30_000),
        "source with deep brackets": "NEST = " + "[" * 190 + "]" * 190,
        "source with deep lambdas": "NEST = " + "lambda: " * 3_000 + "0",
        "source with a long list": "ROW = [" + "0," * 30_000 + "]",
        "source with many functions": "".join(f"def _f{n}(a): return a + {n}\n" for n in range(1_500)),
        "source with a late syntax error": "a = (" * 90 + "1 2" + ")" * 90,
        "source with folded constants": "".join(f"A = '{n:04}' * 1_000\n" for n in range(1_000)),
        "source with nested finally": "".join(
            f"{' ' * level}try: a = 1\n{' ' * level}finally:\n" for level in range(19)
        )
        + " " * 19
        + "a = 2",
        "source with a body that loops": "while True: pass",
    }.items()
}

"""Random programs. Each defines `run()`, which ends, and gives the same on every supported Python.

So none shows an address, a hash, a set's order, a float or the text of one of Python's own errors.
"""

import re
from random import Random
from textwrap import indent

PRELUDE = """
class Oops(ValueError):
    def __init__(self, code):
        super().__init__("oops")
        self.code = code

class Box:
    scale = 2
    def __init__(self, value):
        self.value = value
    def __add__(self, other):
        return type(self)(self.value + other.value)
    def __lt__(self, other):
        return self.value < other.value
    def __repr__(self):
        return f"{type(self).__name__}({self.value})"
    @property
    def scaled(self):
        return self.value * self.scale

class Crate(Box):
    scale = 3
    def __init__(self, value):
        super().__init__(value % 1000)

class Quiet:
    def __init__(self, log, kind):
        self.log, self.kind = log, kind
    def __enter__(self):
        self.log.append("in")
    def __exit__(self, kind, error, traceback):
        self.log.append(kind and kind.__name__)
        return isinstance(error, self.kind)

def _echo(items, log):
    try:
        for item in items:
            log.append((yield item))
        return len(items)
    finally:
        log.append("closed")

def _chained(items, log):
    count = yield from _echo(items, log)
    yield count
"""

# Each <kind> is an expression of that kind. The first list of a kind needs no others.
EXPRESSIONS = {
    "int": (
        "i; j; 0; 1; (-1); 7; 255; (2**30); (2**31 - 1); (-2**31); (2**32); (2**63); (-2**64 - 1); (10**30)",
        """(<int> + <int>); (<int> - <int>); (<int> * <int>); (<int> // <int>); (<int> % <int>);
        (<int> & <int>); (<int> | <int>); (<int> ^ <int>); (~<int>); (<int> << <small> % 90);
        (<int> >> <small>); (<int> ** (<small> % 4)); pow(<int>, abs(<int>), 10**20 + 39); abs(<int>);
        round(<int>, -3); <int>.bit_length(); <int>.bit_count(); len(<text>); len(<bytes>); sum(<list>);
        max(<list>); <list>[<small>]; <dict>[<text>]; <dict>.get(<text>, <int>); <text>.find(<text>);
        int(<text>, 36); int(str(<int>)); int.from_bytes(<bytes>, "little", signed=<bool>);
        ord(<text>[<small>]); <box>.scaled; (<int> if <bool> else <int>); (<int> or <int>);
        (lambda j, k=<int>: j - k)(<int>); next(iter(<list>)); int(<int> / 7)""",
    ),
    "small": ("0; 1; 2; 3; (-1); (-2); 9", "(<int> % 40); len(<list>)"),
    "bool": (
        "True; False; (i > j); (i % 2 == 0)",
        """(<int> < <int> <= <int>); (<text> < <text>); (<bytes> >= <bytes>); (<list> == <list>);
        (<int> in <list>); (<text> in <text>); (<set> <= <set>); (<box> < <box>); (not <bool>);
        (<bool> and <bool>); <text>.isalpha(); isinstance(<box>, Crate); any(j > <int> for j in <list>)""",
    ),
    "text": (
        "s; ''; 'a'; 'timer'; ' a b,c '; 'Straße'; 'é€'; '😀z'; '42'",
        """(<text> + <text>); (<text> * (<small> % 4)); <text>[<small>:<small>]; <text>[::-1]; <text>.upper();
        <text>.title(); <text>.strip(); <text>.replace(<text>, <text>)[:200]; <text>.center(<small>, '*');
        <text>.join(<text>.split())[:200]; <text>.partition(<text>)[2]; str(<int>); hex(<int>); ascii(<text>);
        format(<int>, '+,'); format(<int>, '#012b'); ('%5d|%-4s' % (<int>, <text>)); repr(<list>);
        <bytes>.hex(); <bytes>.decode(); <bytes>.decode('utf-8', 'replace'); chr(<int> % 128); repr(<box>);
        (lambda a, b: f'{a:>6}{b!a}')(<int>, <text>)""",
    ),
    "bytes": (
        r"b; b''; b'ab'; b'\x00\xff'; b'\xe2\x82\xac'",
        """(<bytes> + <bytes>); <bytes>[<small>::2]; <text>.encode(); <text>.encode('utf-16-le');
        <text>.encode('ascii'); <int>.to_bytes(9, 'big', signed=True); bytes(j % 256 for j in <list>);
        bytes(bytearray(<bytes>).rjust(<small>)); <bytes>.replace(b'a', <bytes>)[:200];
        repr(<bytes>).encode()""",
    ),
    "list": (
        "items[:]; []; [3, 1, 2]; [i, j]; list(range(5))",
        """(<list> + <list>); [<int>, *<list>]; <list>[<small>:]; <list>[::-1]; sorted(<list>); sorted(<set>);
        sorted(<list>, key=lambda j: j % 3, reverse=<bool>); [<int> for j in <list>[:5] if <bool>];
        list(<bytes>); list(<dict>.values()); list(divmod(<int>, <int>)); list(_chained(<list>, log));
        [j * k for j, k in zip(<list>, <list>)]; list(range(<small>, <small>, <small>))""",
    ),
    "set": (
        "set(items); set(); {1, 2**64}",
        "set(<list>); (<set> | <set>); (<set> & <set>); (<set> ^ <set>); {j % 5 for j in <list>}",
    ),
    "dict": (
        "dict(table); {}; {'a': 1, 'timer': 2}",
        "{<text>: <int>, **<dict>}; <dict> | <dict>; dict(zip(<text>, <list>)); {str(j): j for j in <list>}",
    ),
    "box": ("box; Box(i); Crate(j)", "Box(<int>); Crate(<int>); (<box> + <box>); min(<box>, <box>)"),
    "error": ("Oops; ArithmeticError; LookupError; ValueError; (TypeError, KeyError); Exception",) * 2,
}

# What is kept is cut to size, so that no loop can make it grow without end.
SIMPLE = """i = <int> % 10**40; j = <int> % 2**70 - 2**69; s = <text>[:30]; b = <bytes>[:30];
    items = [j % 10**40 for j in <list>[:9]]; items.insert(<small>, <int> % 999); del items[<small>];
    items.sort(); i, *items = <list>[:9] + [0]; table[<text>[:3]] = <int> % 10**40; del table[<text>];
    box = Crate(<box>.value); log.append(<int>); log.append(<text>); log.append(<bytes>); log.append(<list>);
    log.append(<dict>); log.append(<bool>); assert <bool>; if <bool>: raise Oops(<int>);
    log.append(stream.send(<int>)); log.append(next(stream, None)); stream.close();
    stream.throw(Oops(<int>))"""
COMPOUND = [
    "if <bool>:\n<block>\nelif <bool>:\n<block>\nelse:\n<block>",
    "for j in [j % 10**40 for j in <list>[:3]]:\n<block>\n    if <bool>: continue\n<block>",
    "for _ in range(3):\n<block>\n    if <bool>: break\nelse:\n<block>",
    "while (rounds := rounds + 1) % 3 and rounds < 30:\n<block>",
    "try:\n<block>\nexcept <error> as error:\n    log.append(type(error).__name__)\nelse:\n<block>",
    "try:\n<block>\nfinally:\n<block>",
    "try:\n<block>\nexcept <error> as error:\n    raise Oops(<int>) from error",
    "with Quiet(log, <error>):\n<block>",
    "def inner():\n    nonlocal i, j, s, b, items, box, rounds\n<block>\n    return <int>\n"
    "log.append(inner())",
    "match <list>:\n  case []:\n<block>\n  case [first, *_] if first > <int>:\n<block>\n"
    "  case [_, _]:\n<block>",
]
STEP = """try:
<block>
except Exception as error:
    log.append((type(error).__name__, getattr(error, "code", None), type(error.__cause__).__name__))"""
RUN = """
def run():
    i, j, s, b, items, table, box, log, rounds = 5, -3, "seed", b"seed", [4, 0], {{"a": 1}}, Box(1), [], 0
    stream = _chained(range(9), log)
    next(stream)
{}
    return i, j, s, b, items, table, box, log[:]
"""


def program(seed, steps=20):
    random = Random(seed)

    def one_of(choices):
        return random.choice(choices.split(";")).strip()

    def filled(template, blocks_left, depth_left=3):
        def part(hole):
            if hole[1] == "block":
                return indent("\n".join(statement(blocks_left) for _ in range(random.randint(1, 2))), "    ")
            goes_on = depth_left > 0 and random.random() < 0.75
            return f"({filled(one_of(EXPRESSIONS[hole[1]][goes_on]), 0, depth_left - 1)})"

        return re.sub(r"<(\w+)>", part, template)

    def statement(blocks_left):
        is_compound = blocks_left and random.random() < 0.4
        return filled(random.choice(COMPOUND) if is_compound else one_of(SIMPLE), blocks_left - 1)

    return PRELUDE + RUN.format(indent("\n".join(filled(STEP, 2) for _ in range(steps)), "    "))

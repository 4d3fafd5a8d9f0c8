import re

import pytest

from tests.vm.fake_host import deploy

USES = [
    r"re.fullmatch(r'0x[0-9a-f]{4}', '0xAB12', re.I)[0]",
    r"re.match(r'(?P<every>\d+)(s|min)?$', '15min').groupdict()",
    r"re.search(rb'(?<=id=)\w+', b'a&id=7f').span(), re.match('a', 'b')",
    r"re.findall(r'(\w)=(\d)', 'a=1 b=2'), [m.start() for m in re.finditer('a|bc', 'abca')]",
    r"re.split(r'\s*,\s*', 'a , b,c', maxsplit=1), re.escape('a.b')",
    r"re.sub(r'(a)\1', r'<\1>', 'baab'), re.subn('a', lambda m: m[0].upper(), 'aaa', count=2)",
    r"re.compile(r'(\d{1,3}\.){3}\d+').match('x1.2.3.4', 1).group()",
]


def evaluating(expression, setup=""):
    return deploy(f"import re\n{setup}\ndef run(text): return repr(({expression})).encode()")


@pytest.mark.parametrize("use", USES)
def test_a_pattern_gives_what_plain_python_gives(use):
    assert evaluating(use).output("run").decode() == repr(eval(use, {"re": re}))


@pytest.mark.parametrize("pattern", ["(a+)+b", "(a|aa)*b", "(a?){17}b", "(a)?(?(1)b)"])
def test_a_pattern_that_can_take_forever_is_refused(pattern):
    failure = evaluating(f"re.compile({pattern!r})").call("run").failure
    assert failure.message.startswith("ValueError: a")


def test_a_slow_match_is_paid_for_before_it_starts():
    actor = evaluating("re.match(b'a*a*a*a*b', text)")
    assert actor.output("run", b"a" * 10) == b"None"
    assert actor.call("run", b"a" * 5_000).failure.code == "ERR_OUT_OF_GAS"


def test_a_compiled_pattern_has_one_price_warm_and_cold():
    actor = evaluating("NAME.fullmatch(text) is None", "NAME = re.compile(rb'[a-z_]\\w{2,15}')")
    assert actor.code.idle
    warm = actor.output("run", b"alice"), actor.cycles
    actor.code.idle.clear()
    assert (actor.output("run", b"alice"), actor.cycles) == warm
    assert warm[0] == b"False"

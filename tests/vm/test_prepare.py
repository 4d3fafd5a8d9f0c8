import gc

import pytest

from blocktimer.primitives.errors import InvalidActor
from blocktimer.vm import MAX_SOURCE_BYTES, PythonExecutor
from blocktimer.vm.executors import executor_named
from tests.vm.actors import PLAIN_CLASS


def nested(header, levels, footer=""):
    opening = "".join(" " * depth + header + "\n" for depth in range(levels))
    closing = "".join(" " * depth + footer + "\n" for depth in reversed(range(levels)))
    return opening + " " * levels + "pass\n" + closing


REFUSED = [
    ("x = 1\ndef f(:", "2: "),
    ("x = 1\nreturn x", "2: 'return' outside function"),
    ("import os", "1: an actor cannot import os"),
    ("def f():\n    import time", "2: an actor cannot import time; use pvm_host.block_height()"),
    ("import jsn", "did you mean 'json'?"),
    ("from blocktimer import pvm_host", "write `import pvm_host`"),
    ("import blocktimer.pvm_host", "write `import pvm_host`"),
    ("from blocktimer import Chain", "cannot import Chain"),
    ("from blocktimer.duebook import Bok", "did you mean 'Book'?"),
    ("import cowboy_sdk.testing", "cannot import cowboy_sdk.testing"),
    ("from . import sibling", "no relative imports"),
    ("async def f(): pass", "nothing would await"),
    ("class A:\n def deploy(self): pass\nclass B:\n def init(self): pass", "3: both A and B"),
    ("type Alias = int", "1: "),
    ("x = f'{'a'}'", "1: "),
    ("x = 1\n\0", "2: this line has a null byte"),
    ("x = '\ud800'", "not valid Unicode"),
    ("#" * (MAX_SOURCE_BYTES + 1), "keep it within 200,000"),
    ("x = " + "-" * 100_000 + "1", "nested too deeply"),
    ("x = " + "1 + " * 1_000 + "1", "nested too deeply"),
    (nested("for _ in ():", 16), "16: the code is nested too deeply"),
]
REFUSED_IN_PROCESS = [
    ("from math import sin", "cannot import sin from math"),
    ("from json import scanner", "cannot import scanner from json"),
    ("from cowboy_sdk.runtime import sys", "cannot import sys"),
    ("x = id(1)", "id is not available"),
    ("x = hash('a')", "hash is not available"),
    ("open('f')", "open is not available"),
    ("x = ().__class__.__base__", "__base__ is not available"),
    ("class A:\n    def __del__(self): pass", "2: __del__"),
    ("def f(a):\n    with a: yield", "2: a generator cannot pause"),
    ("x = 0x1" + "0" * 1024, "4,096 bits"),
]


def refusal(executor, source):
    with pytest.raises(InvalidActor, match=r"^bad\.py:\d+: .+; .+") as refused:
        executor_named(executor).prepare(source, "bad.py")
    return str(refused.value)


@pytest.mark.parametrize(("source", "message"), REFUSED, ids=[ascii(source[:30]) for source, _ in REFUSED])
def test_bad_source_is_refused_with_file_line_and_remedy(executor, source, message):
    assert message in refusal(executor, source)


@pytest.mark.parametrize(("source", "message"), REFUSED_IN_PROCESS, ids=lambda text: ascii(text[:30]))
def test_what_only_the_meter_cannot_bear_is_accepted_by_the_sandbox(source, message):
    assert message in refusal("inprocess", source)
    assert executor_named("sandbox").prepare(source).constructor is None


def test_a_source_too_deep_for_the_parser_is_refused(executor):
    assert "nested too deeply" in refusal(executor, "x = " + "1 + " * 40_000 + "1")


ACCEPTED = [
    nested("for _ in (1,):", 15),
    nested("try:", 5, "finally: pass"),
    nested("try:", 7, "except* ValueError: pass"),
    "def f(a): return " + "a[0] + " * 95 + "1",
    "def f(a): return " + "a * " * 95 + "1",
    "def f(id, hash): return id + hash",
    "x = '\\d', f'{\"a\"}\\n', f'''{'b'}'''",
    "",
]


@pytest.mark.parametrize("source", ACCEPTED, ids=[ascii(source[:30]) for source in ACCEPTED])
def test_source_at_the_limits_loads(deploy, source):
    assert deploy(source).creation.failure is None


@pytest.mark.parametrize("enabled", [False, True])
def test_a_refused_source_leaves_the_garbage_collector_as_it_was(enabled):
    gc.enable() if enabled else gc.disable()
    try:
        with pytest.raises(InvalidActor):
            PythonExecutor().prepare("import os")
        assert gc.isenabled() == enabled
    finally:
        gc.enable()


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(deploy):
    clean, saved = deploy(PLAIN_CLASS), deploy("\ufeff" + PLAIN_CLASS.lstrip().replace("\n", "\r\n"))
    assert (clean.fire(), clean.cycles, clean.storage) == (saved.fire(), saved.cycles, saved.storage)

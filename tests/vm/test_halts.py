"""Whatever an actor gets wrong, the block goes on, and a caller learns only what the rules allow."""

import json
import sys

import pytest

from blocktimer import Chain
from tests.trust.processes import output_of
from tests.vm.forks import attempt


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_wrong_and_huge_arguments_end_in_ordinary_receipts():
    lines = [json.loads(line) for line in output_of("-m", "tests.vm.sweep").splitlines()]
    assert [line for line in lines if line[1] == "HALT"] == []
    assert {line[1] for line in lines} >= {"", "ERR_OUT_OF_GAS"}


DEEP_TRIE = """
import gc
from tests.vm.fake_host import deploy
actor = deploy('''
    from collections import defaultdict, deque
    def _trie(): return defaultdict(_trie)
    def downwards():
        root = node = _trie()
        while True: node = node[0]
    def upwards():
        node = None
        while True: node = deque([node])
''')
print(*(actor.call(handler, cycles=10**7).failure.code for handler in ("downwards", "upwards")))
gc.collect()
"""


def test_freeing_a_very_deep_trie_does_not_overflow_the_stack():
    assert output_of("-c", DEEP_TRIE).split() == ["ERR_OUT_OF_GAS"] * 2


def raising(members, base="Exception", argument="'words'"):
    return f"class _E({base}):\n {members}\ndef run(): raise _E({argument})"


def failing(attribute):
    return f"@property\n def {attribute}(self): raise KeyError"


ODD_TEXT = "class _S(str):\n def __getitem__(s, i): return 5\n def __format__(s, f): raise KeyError\n"
ODD_FAILURES = [
    raising("__module__ = 5"),
    raising("__module__ = 'elsewhere'", "BaseException"),
    raising("__module__ = 'cowboy_sdk.errors'\n " + failing("__cause__")),
    raising("pass", "SystemExit"),
    raising("pass", "BaseExceptionGroup", "'a', [KeyboardInterrupt()]"),
    raising(failing("__traceback__")),
    raising(failing("__class__")),
    raising(failing("args")),
    raising("def __getattribute__(self, name): raise KeyError"),
    raising("def __bool__(self): raise KeyError"),
    raising("def __str__(self): return 5"),
    raising("def __str__(self): return str(self)"),
    raising("def __str__(self):\n  while True: pass"),
    raising("def __str__(self): raise GeneratorExit"),
    raising("def __str__(self): return pvm_host.get_state(b'')"),
    raising("pass", argument="'\\ud800'"),
    ODD_TEXT + raising("def __str__(self): return _S('a')"),
    ODD_TEXT + raising("pass") + "\n_E.__name__ = _S('a')",
    "class _M(type):\n def __eq__(c, o): raise KeyError\n def __getattribute__(c, name): raise KeyError\n"
    + raising("pass", "BaseException, metaclass=_M"),
    "def run():\n e = KeyError()\n raise e from e",
    "\f\ndef run():\n '\x1c\u2028'\n 1 // 0",
    "class _O: __module__ = None\ndef run(): pvm_host.set_state(b'', _O())",
    "class _O:\n __class__ = bytes\ndef run(): return _O()",
    "def run():\n view = memoryview(b'a')\n view.release()\n return view",
    "class A:\n def run(self): setattr(self, '\\ud800', 1)",
    "class A:\n def run(self): vars(self)[5] = 1",
    "class A:\n def run(self): self.a = {(1, 2): 3, frozenset([1]): iter([])}",
    "class A:\n def run(self):\n  self.a = []\n  self.a.append(self.a)",
]


@pytest.mark.parametrize("source", ODD_FAILURES)
def test_an_odd_failure_is_an_ordinary_receipt(executor, source):
    chain = Chain(executor=executor)
    receipt = attempt(lambda: chain.call(chain.deploy(source), "run"))
    # In the guest, making the message is metered like any other work.
    is_endless = executor == "sandbox" and "while True" in source
    assert receipt.code in (
        ("ERR_OUT_OF_GAS",) if is_endless else ("ERR_HANDLER_RAISED", "ERR_INVALID_PARAM")
    )
    chain.advance()


ODD_SOURCES = [
    "'\\ud800'\nclass A:\n '\\ud800'\ndef run(): '\\ud800'",
    "x = " + "9" * 5_000,
    "x = " + "-" * 50_000 + "1",
    "x = " + "(" * 1_000 + ")" * 1_000,
    "x = a" + ".a" * 30_000,
    "x = " + "lambda: " * 5_000 + "1",
    "x = " + "1 if x else " * 5_000 + "1",
    "x = f'{1:{2:{3:{4}}}}'",
    "x = '\\N{no such name}'",
    "# coding: no-such\nx = 1",
    "from __future__ import annotations\nx: (y := 1)",
    "def f():\n x: (yield) = 1\nclass A:\n x: [(y := 1) for _ in 'a']",
    "def f(*a: *b): pass",
    "def __hash__(): return hash()\n__hash__()",
    "x[*a, 1:2] = *b, c = d",
    "raise",
    "",
]


@pytest.mark.parametrize("source", ODD_SOURCES, ids=range(len(ODD_SOURCES)))
def test_odd_source_is_deployed_or_refused(executor, source):
    chain = Chain(executor=executor)
    result = attempt(lambda: chain.deploy(source + "\n"))
    # The guest's compiler is metered.
    codes = ["ERR_INVALID_ACTOR", "ERR_HANDLER_RAISED", *["ERR_OUT_OF_GAS"] * (executor == "sandbox")]
    assert result in chain.actors() or result.code in codes


CALLER = """
import copy, dataclasses, functools
class _Box: pass
@dataclasses.dataclass
class _Reader:
    __failure__: object
class _Seen:
    def __enter__(self): return self
    def __exit__(self, kind, error, trace):
        self.error, self.trace = error, trace
        return True
def _call(target):
    with _Seen() as seen:
        pvm_host.call_actor(target, "run")
    return seen.error, seen.trace
def read(target): return str(_call(target)[0]).encode()
def pry(target):
    error, trace = _call(target)
    copied = vars(functools.wraps(error)(_Box()))
    found = error.args, error.__context__, error.__cause__, copy.deepcopy(error), copied, trace.tb_next
    shown = _Reader.__repr__(error) if pvm_host.context()["pvm_version"] != "sandbox/1" else vars(error)
    return repr([found, shown, getattr(error, "_rejected", None)]).encode()
"""


def seen_by_caller(source, handler, tmp_path, executor, protocol=2):
    (path := tmp_path / "secret.py").write_text(source)
    chain = Chain(executor=executor, protocol_version=protocol)
    return chain.call(chain.deploy(CALLER), handler, chain.deploy(path)).output.decode()


@pytest.mark.parametrize(("executor", "protocol"), [("inprocess", 1), ("inprocess", 2), ("sandbox", 2)])
@pytest.mark.parametrize("source", ["def run(): 1 // 0", "def other(): pass"])
def test_no_file_name_or_traceback_can_be_reached_from_a_host_error(source, executor, protocol, tmp_path):
    seen = seen_by_caller(source, "pry", tmp_path, executor, protocol)
    assert "ERR_" in seen
    assert "secret" not in seen
    assert "Traceback" not in seen
    assert ("by zero" in seen or "has no handler" in seen) == (protocol == 1)


# The guest's hash fixes its Python's wording, so a `raise` that goes wrong cannot split a chain.
WORDS_IN_THE_SANDBOX = {
    "raise OSError(2, 'too late')": ": PermissionError: too late",
    "raise 'too late'": ": TypeError: exceptions must derive from BaseException",
    "raise ValueError from 5": ": TypeError: exception causes must derive from BaseException",
    "raise UnicodeDecodeError": ": TypeError: function takes exactly 5 arguments (0 given)",
}


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("raise ValueError('too late')", ": ValueError: too late"),
        ("raise ValueError", ": ValueError"),
        ("assert False, 'too late'", ": AssertionError: too late"),
        ("assert 1 > 2", ": AssertionError"),
        ("raise ValueError('too late') from None", ": ValueError: too late"),
        ("try: 1 // 0\n except Exception as error: raise KeyError('late') from error", ": KeyError: 'late'"),
        ("try: raise ValueError('too late')\n except ValueError: raise", ": ValueError: too late"),
        ("class E(OSError):\n  def __str__(self): return 'too late'\n raise E", ": E: too late"),
        ("class E(Exception):\n  def __str__(self): return 5\n raise E", ": E"),
        ("raise ExceptionGroup('too late', [KeyError()])", ": ExceptionGroup: too late"),
        ("raise OSError(2, 'too late')", ": FileNotFoundError: too late"),
        ("raise json.JSONDecodeError('too late', '', 0)", ": JSONDecodeError"),
        ("1 // 0", ""),
        ("json.loads('')", ""),
        ("try: 1 // 0\n except ZeroDivisionError as error: raise error", ""),
        ("raise", ""),
        ("raise 'too late'", ""),
        ("raise ValueError from 5", ""),
        ("raise UnicodeDecodeError", ""),
        ("@dataclasses.dataclass(frozen=True)\n class D: x: int\n D(1).x = 2", ""),
    ],
)
def test_a_caller_reads_the_callees_words_and_none_of_pythons(executor, statement, words, tmp_path):
    source = f"import dataclasses, json\ndef run():\n {statement}"
    words = WORDS_IN_THE_SANDBOX.get(statement, words) if executor == "sandbox" else words
    assert seen_by_caller(source, "read", tmp_path, executor) == f"ERR_HANDLER_RAISED{words}"


@pytest.mark.parametrize(
    "body",
    [
        "rows = [()]\n    for _ in range(300_000): rows.append((rows[-1],))\n    {rows[-1]: 1}",
        "import functools\n    {functools.reduce(lambda path, _: (path,), range(200_000), ()): 1}",
        "import enum\n    class Sizes(bytes, enum.Enum): HUGE = 5 * 10**12",
    ],
)
def test_a_huge_key_or_member_runs_out_of_gas_however_it_is_made(body):
    source = f"def run():\n    {body}"
    call = f"deploy({source!r}).call('run', cycles=10**8)"
    script = f"from tests.vm.fake_host import deploy; print({call}.failure.code)"
    assert output_of("-c", script).strip() == "ERR_OUT_OF_GAS"


def test_an_enum_of_bytes_still_works(executor):
    source = """
        import enum

        class _Tag(bytes, enum.Enum):
            A = b"a"
            PAD = 2

        def run():
            return _Tag.A + _Tag.PAD
    """
    chain = Chain(executor=executor)
    assert chain.call(chain.deploy(source), "run").output == b"a\0\0"


@pytest.mark.parametrize(
    ("data", "read"),
    [
        ("d9010281" * 60 + "00", b"set"),
        ("d901028181" * 30 + "00", b"set"),
        ("d9010281a1" * 30 + "00" * 31, b""),
    ],
)
def test_decoding_sets_within_sets_comes_to_an_end(deploy, data, read):
    actor = deploy("""
        import cbor2
        def read(data):
            try: return type(cbor2.loads(data)).__name__.encode()
            except ValueError: return b""
    """)
    assert actor.output("read", bytes.fromhex(data), cycles=10**7) == read

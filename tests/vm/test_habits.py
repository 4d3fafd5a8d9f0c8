"""Actors as people really write them, on a real chain."""

from textwrap import dedent

import pytest

from blocktimer import Chain, Reverted
from blocktimer.primitives.errors import BlocktimerError


def outputs(executor, source, *handlers, payload=b""):
    chain = Chain(executor=executor)
    actor = chain.deploy(dedent(source))
    return [chain.call(actor, handler, payload).output for handler in handlers]


LIKE_PLAIN_PYTHON = [
    "import enum\nclass Side(str, enum.Enum):\n BUY = 'buy'\nresult = Side(Side.BUY), Side('buy')",
    "class Hex(str):\n def __new__(cls, data): return super().__new__(cls, data.hex())\nresult = Hex(b'a')",
    "import copy\na = {'a': [1], 's': {1}}\nb = copy.deepcopy(a)\nb['a'].append(2)\nresult = a, b",
    "import copy\na = {1}\nb = copy.copy(a)\nb.add(2)\nresult = a, b, copy.copy([1])",
    "import contextlib\nwith contextlib.suppress(KeyError):\n result = 1\n {}['a']\n result = 2",
    "import json\ntry: json.loads(' x')\nexcept json.decoder.JSONDecodeError as error: result = error.pos",
    "import bisect\nresult = bisect.bisect(a=['1', '3'], x=2, key=int)",
    "result = range(0, 10**12, 5).index(10**11), range(10**12).count(7), range(3).count(3)",
    "result = float('inf') ** 2, 0.5 ** float('inf'), {1} in {frozenset([1])}",
    "class A:\n __slots__ = ('x',)\nresult = A().__slots__, getattr(A, '__version_tag__', 3)",
    "class A:\n make = int\n def run(self): return self.make('3'), self.make is int\nresult = A().run()",
]


@pytest.mark.parametrize("source", LIKE_PLAIN_PYTHON)
def test_an_idiom_gives_what_plain_python_gives(executor, source):
    plain = {"__name__": "plain"}
    exec(source, plain)
    assert outputs(
        executor, f"{source}\ndef handle_message(): return repr(result).encode()", "handle_message"
    ) == [repr(plain["result"]).encode()]


GREETERS = [
    "class Greeter:\n def deploy(self): pass\n def greet(self): return b'hi'\n",
    "from cowboy_sdk import actor, public\n@actor\nclass Greeter:\n"
    " @public\n def greet(self, payload): return b'hi'\n",
    "def greet(): return b'hi'\n",
]
OFF_CHAIN = [
    "if __name__ == '__main__':\n import sys\n print(Greeter().greet(), open(__file__))",
    "def main():\n import os\n Greeter().greet()\nif __name__ == '__main__':\n main()",
    "import typing\nif typing.TYPE_CHECKING:\n from my_types import Payload",
]


@pytest.mark.parametrize("greeter", GREETERS)
@pytest.mark.parametrize("off_chain", OFF_CHAIN)
def test_code_that_runs_only_off_the_chain_is_ignored(executor, greeter, off_chain):
    assert outputs(executor, greeter + off_chain, "greet") == [b"hi"]


def test_a_main_that_a_handler_uses_stays(executor):
    source = "def main(): return b'hi'\ndef greet(): return main()\nif __name__ == '__main__': main()"
    assert outputs(executor, source, "greet") == [b"hi"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class A:\n def deploy(self): pass\nactor = A()", "1: A looks like the actor"),
        ("if True:\n def init(payload): pass", "2: init is defined inside another statement"),
        ("import logging", "use pvm_host.emit_event"),
    ],
)
def test_a_file_that_cannot_work_is_refused_with_the_reason(executor, source, message):
    with pytest.raises(Reverted, match=f"ERR_INVALID_ACTOR.*{message}"):
        outputs(executor, source)


def test_a_logarithm_is_refused_only_where_it_could_differ_between_machines():
    source = "from math import log\ndef run(): return b'%r' % log(2)"
    assert outputs("sandbox", source, "run") == [b"0.6931471805599453"]
    with pytest.raises(Reverted, match=r"ERR_INVALID_ACTOR.*differs between machines"):
        outputs("inprocess", source)


def test_a_decorator_may_change_a_handlers_signature_and_is_no_handler_itself(executor):
    source = """
        import json
        def as_json(handler):
            def wrapper(payload): return json.dumps(handler(**json.loads(payload))).encode()
            return wrapper
        @as_json
        def answer(): return 42
    """
    assert outputs(executor, source, "answer", payload=b"{}") == [b"42"]
    with pytest.raises(BlocktimerError, match="no handler 'as_json'"):
        outputs(executor, source, "as_json")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("return 'text'", "returned a str; return bytes or None, for example text.encode()"),
        ("return 1", "returned an int; return bytes or None, for example str(number).encode()"),
        ("pvm_host.transfer_balance(self.address)", "transfer_balance() missing 1 required"),
        ("any(1, 2)", "TypeError: any() takes "),
        ("self.storage['a'] = 1", "self.storage needs the SDK's @actor"),
        ("self.tally = defaultdict(int)", "write `tally = defaultdict(...)` in the class body"),
        ("self.recent = deque()", "write `recent = deque(...)` in the class body"),
        ("self.tally = Counter()", "write `tally = Counter(...)` in the class body"),
    ],
)
def test_a_mistake_is_told_in_the_authors_own_terms(executor, statement, message):
    with pytest.raises(Reverted) as failure:
        outputs(executor, f"from collections import *\nclass A:\n def run(self): {statement}", "run")
    assert message in str(failure.value)


def test_a_default_gives_a_stored_value_its_kind_back(executor):
    source = """
        from collections import defaultdict
        from enum import Enum
        class Phase(Enum):
            OPEN, CLOSED = "open", "closed"
        class Auction:
            phase = Phase.OPEN
            bids = defaultdict(int)
            def deploy(self):
                self.bids = defaultdict(int, a=1)
                self.deployer = pvm_host.context()["sender"]
            def close(self): self.phase = Phase.CLOSED
            def show(self): return repr((self.phase is Phase.CLOSED, self.bids["a"], self.bids["b"])).encode()
    """
    assert outputs(executor, source, "show", "close", "show") == [b"(False, 1, 0)", b"", b"(True, 1, 0)"]

"""Whatever an actor does, it ends as a receipt, which is the same on every node."""

import json
import sys

from blocktimer.devchain.accounts import DEFAULT_SENDER
from blocktimer.vm.sandbox.stack import GUEST_STACK
from tests.trust import pythons
from tests.trust.processes import output_of, run_python
from tests.vm.sandbox.bad_actors import BAD_ACTORS, BAD_SOURCES, QUESTIONS, RECURSIONS

OUT_OF_GAS = "ERR_OUT_OF_GAS"
CRASHED = "ERR_HANDLER_RAISED: the interpreter stopped"
TOO_DEEP = "ERR_HANDLER_RAISED: calls or objects nest too deeply"
NO_SYSTEM = "ERR_HANDLER_RAISED: an actor has no operating system"
UNREADABLE = "ERR_HANDLER_RAISED: a message to or from the chain is malformed"
NO_MEMORY = "ERR_HANDLER_RAISED: MemoryError"
NO_FILE = "ERR_HANDLER_RAISED: FileNotFoundError"
NO_MODULE = "ERR_HANDLER_RAISED: ModuleNotFoundError"
TOO_MANY_CALLERS = "ERR_QUOTA_EXCEEDED"
REFUSED_QUESTION = "ERR_INVALID_PARAM"

# Part of the error or the output. Any other actor runs out of gas.
ENDINGS = {
    **dict.fromkeys(RECURSIONS, TOO_DEEP),
    **{name: REFUSED_QUESTION for name in QUESTIONS if not name.startswith("endless")},
    "recursion": "RecursionError",
    "recursion without a limit": OUT_OF_GAS,
    "question that is not bytes": "TypeError",
    "one gibibyte": NO_MEMORY,
    "hoard of large objects": NO_MEMORY,
    "a write in every chunk": "b''",
    "a write all over the image": "b''",
    "reading a file": NO_FILE,
    "writing a file": NO_FILE,
    "listing a folder": NO_FILE,
    "reading the clocks": "b'[0, 0]'",
    "sleeping": NO_SYSTEM,
    "making a socket": NO_MODULE,
    "starting a thread": "can't start new thread",
    "waiting for a lock": CRASHED,
    "entropy and environment": repr(repr([bytes(8), {}]).encode()),
    "importing what is not there": NO_MODULE,
    "printing": "b'printed'",
    "exiting": NO_SYSTEM,
    "aborting": CRASHED,
    "raising SystemExit": "ERR_HANDLER_RAISED: SystemExit",
    "raising KeyboardInterrupt": "ERR_HANDLER_RAISED: KeyboardInterrupt",
    "what differs between machines": "-1.628778225606899",
    "leaving marks": "b'[False, False, 0]'",
    # How a damaged interpreter fails depends on where things lie in the image.
    **{name: "ERR_" for name in BAD_ACTORS if name.startswith("bytecode")},
    "huge output": UNREADABLE,
    "huge error": "ValueError: eee",
    "error with a surrogate": "ValueError: \\ud800",
    "reply of noise": UNREADABLE,
    "reply that is not bytes": CRASHED,
    "empty reply": UNREADABLE,
    "reply with text for output": UNREADABLE,
    "reply of another step": UNREADABLE,
    "refusal that was never made": UNREADABLE,
    "refusal with a negative number": UNREADABLE,
    "error with odd places": "ERR_HANDLER_RAISED: m",
    "error with long words": "ERR_UNAUTHORIZED: mmm",
    "handlers that are not names": UNREADABLE,
    "thousands of handlers": "ERR_NO_SUCH_HANDLER",
    "loop when asked where it stopped": CRASHED,
    "calling itself": TOO_MANY_CALLERS,
    "calling itself with a hoard": NO_MEMORY,
    "calling itself after growing": NO_MEMORY,
    "calling itself after writing the image": TOO_MANY_CALLERS,
    "body that raises": "ValueError: in the body",
    "body that traps": CRASHED,
    "body that hoards": NO_MEMORY,
    "body that forges its reply": "b'from the body'",
    "body that reads the context": repr(DEFAULT_SENDER),
    "body that grows": "b'tttt'",
    "body that works hard": "b'2666466670000'",
    "body that changes a module": "b'changed'",
    "source with deep brackets": "nested too deeply",
    "source with a late syntax error": "invalid syntax",
    "source with folded constants": "too much work to compile",
    "source with nested finally": "nested too deeply",
}


def runs():
    """The second is in the opposite order, on the newest other Python if there is one, and keeps nothing."""
    other = [sys.executable, *pythons.prepared().values()][-1]
    return [
        json.loads(output_of("-m", "tests.vm.sandbox.bad_run", how, python=python, PYTHONHASHSEED=seed))
        for how, python, seed in (("warm", sys.executable, "1"), ("cold", other, "2"))
    ]


# One test, so that parallel workers do not each make the runs.
def test_each_meets_its_guard_alike_on_every_node_and_leaves_nothing_behind():
    warm, cold = runs()
    assert warm["endings"].keys() == {*BAD_ACTORS, *BAD_SOURCES} >= ENDINGS.keys()
    words = {name: ending["words"] for name, ending in warm["endings"].items()}
    assert {name: text for name, text in words.items() if ENDINGS.get(name, OUT_OF_GAS) not in text} == {}
    assert max(map(len, words.values())) < 5_000
    assert cold["endings"] == warm["endings"]
    assert warm["unclean"] == cold["unclean"] == []


def stack_probe(stack_bytes):
    script = f"""
from blocktimer.vm.sandbox import stack
stack.GUEST_STACK = {stack_bytes}

from blocktimer import Chain
from tests.vm.sandbox.bad_actors import RECURSIONS
from tests.vm.sandbox.bad_run import receipt_of

chain = Chain(executor="sandbox")
for source in RECURSIONS.values():
    print(receipt_of(lambda: chain.call(chain.deploy(source), "go", gas_limit=5_000_000)).code)
"""
    return run_python("-c", script)


def test_the_deepest_recursions_fit_in_a_third_of_the_native_stack():
    run = stack_probe(GUEST_STACK // 3)
    assert len(run.stdout.split()) == len(RECURSIONS), run.stderr


def test_a_native_stack_that_runs_out_is_a_fault_and_never_a_receipt():
    assert "BrokenInvariant: the guest's native stack ran out" in stack_probe(256 << 10).stderr

"""Everything in the SDK, called with wrong and huge arguments in processes that have little memory."""

import json
import os
import re
import subprocess
import sys

import pytest

from blocktimer.primitives.errors import InvalidInput
from blocktimer.rules.versions import NEWEST
from blocktimer.vm import PythonExecutor
from blocktimer.vm.sandbox.executor import SandboxExecutor
from tests.vm import sdk_calls
from tests.vm.fake_host import FakeHost, deploy

SEED = 4


def sweep(version, hash_seed, *, disturbed):
    command = [sys.executable, "-P", sdk_calls.__file__, str(version), str(SEED), "1", str(int(disturbed))]
    done = subprocess.run(
        command, env={**os.environ, "PYTHONHASHSEED": str(hash_seed)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2_000:]
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("version", [1, 2])
def test_each_call_has_one_ordinary_receipt_whatever_the_hash_seed_the_cache_and_earlier_queries(version):
    *receipts, root = sweep(version, 1, disturbed=False)
    assert len(receipts) == len(list(sdk_calls.callables())) > 500
    assert {code for _, code, _, _ in receipts} == {"", "ERR_OUT_OF_GAS"}
    assert [call for call, _, output, _ in receipts if re.search("0x0*[1-9a-f][0-9a-f]{7,11}>", output)] == []
    assert sweep(version, 2, disturbed=True) == [*receipts, root]


class CheckingHost(FakeHost):
    """Refuses a wrong argument, as the chain does."""

    def __getattribute__(self, name):
        if not callable(member := super().__getattribute__(name)):
            return member

        def checked(*arguments, **options):
            try:
                return member(*arguments, **options)
            except TypeError:
                raise InvalidInput("a wrong argument") from None

        return checked


def outcomes(actor, calls):
    actor.host_type, actor.rules = CheckingHost, NEWEST  # No older protocol has a sandbox.
    for call in calls:
        actor.storage = {}
        yield actor.call("go", json.dumps(call).encode(), cycles=500_000)


def test_in_the_sandbox_too_each_call_has_one_ordinary_receipt_whatever_ran_before():
    actor = deploy(sdk_calls.source(), executor=SandboxExecutor())
    calls = list(sdk_calls.calls(SEED, 1))
    forwards = [(outcome, actor.cycles) for outcome in outcomes(actor, calls)]
    failures = {outcome.failure.code for outcome, _ in forwards if outcome.failure}
    assert failures == {"ERR_OUT_OF_GAS", "ERR_HANDLER_RAISED"}
    assert [(outcome, actor.cycles) for outcome in outcomes(actor, calls[::-1])] == forwards[::-1]


def essence(outcome):
    """Without what the manual lists as different: addresses, wording and the executor's name."""
    text = re.sub(r" at 0x\w*|python-ast/1|sandbox/1|blocktimer\.vm[\w.]*\.", "", outcome.output.decode())
    return re.sub(r"^(\[<class '\w+Error'>).*", r"\1", text)[:250]


def test_ordinary_calls_give_the_same_on_both_executors():
    # In process, some private functions are replaced.
    calls = [call for call in sdk_calls.calls(SEED, 3, mistakes=False) if call[2] or call[1][0] != "_"]
    source = sdk_calls.source()
    both = (outcomes(deploy(source, executor=kind()), calls) for kind in (PythonExecutor, SandboxExecutor))
    differing = {
        sdk_calls.describe(call): (essence(ours), essence(guests))
        for call, ours, guests in zip(calls, *both, strict=True)
        if essence(ours) != essence(guests) and b"is not available to actors" not in ours.output
    }
    assert differing == {}

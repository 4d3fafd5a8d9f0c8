"""Everything in the SDK, called with wrong and huge arguments in processes that have little memory."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.vm import sdk_calls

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

"""No version of a library that can be installed beside blocktimer changes what a block computes."""

import pytest

from blocktimer import Chain
from blocktimer.primitives.libraries import PINNED
from tests.trust.processes import ROOT, run_python
from tests.trust.pythons import PROJECT

RECODER = """
import cbor2

class Actor:
    def recode(self, payload):
        return cbor2.dumps(cbor2.loads(payload))
"""


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("given", "written"),
    [
        pytest.param("fb40e3880000000000", "f978e2", id="40000.0 is a half float"),
        pytest.param("fa477fe000", "f97bff", id="so is the largest, 65504.0"),
        pytest.param("fa477ff000", "fa477ff000", id="65520.0 is not"),
        pytest.param("fb3e70000000000000", "f90001", id="the smallest half float"),
        pytest.param("fb8000000000000000", "f98000", id="zero keeps its sign"),
        pytest.param("fb7ff8000000000001", "f97e00", id="NaN has one form"),
        pytest.param("a2616101616102", "a1616102", id="the last value of a key wins"),
        pytest.param("bf616101616102ff", "a1616102", id="also in a map of no stated length"),
        pytest.param("a20101f502", "a10102", id="the first of two equal keys stays"),
        pytest.param("a2f97e0001f97e0002", "a2f97e0001f97e0002", id="two NaN keys differ"),
        pytest.param("d901028201f5", "d901028101", id="the first of two equal members stays"),
    ],
)
def test_floats_and_duplicate_keys_have_one_result(version, given, written):
    chain = Chain(protocol_version=version)
    assert chain.query(chain.deploy(RECODER), "recode", bytes.fromhex(given)).hex() == written


def test_the_versions_that_are_checked_are_the_ones_that_are_installed_with_blocktimer():
    assert {f"{library}=={version}" for library, version in PINNED.items()} <= set(PROJECT["dependencies"])


def test_another_cbor2_is_refused_before_a_chain_is_made(tmp_path):
    (record := tmp_path / "cbor2-5.6.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: cbor2\nVersion: 5.6.0\n")
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from blocktimer.cli import main; main()"
    run = run_python("-c", script, "run", ROOT / "examples/heartbeat.py", "--data", tmp_path / "data")
    assert run.returncode == 1
    assert f"pip install cbor2=={PINNED['cbor2']}" in " ".join(run.stderr.split())
    assert "Traceback" not in run.stderr
    assert not (tmp_path / "data" / "data.mdb").exists()

"""Runs a sample of the tests on the lowest versions that pyproject.toml permits."""

import os
import re
import subprocess
import sys

from tests.trust import pythons
from tests.trust.processes import ROOT

SAMPLE = [
    "tests/abci/test_frames.py",
    "tests/abci/test_lifecycle.py",
    "tests/cli/test_commands.py",
    "tests/fuzz/test_targets.py::test_a_job_request_gets_the_stated_verdict_whatever_is_in_its_fields",
    "tests/insight/test_plugin.py",
    "tests/node",
    "tests/release",
    "tests/simulate/test_command.py::test_the_command_writes_a_report",
    "tests/state/test_folder.py",
    "tests/state/test_store.py",
    "tests/test_text_files.py",
    "tests/trust/test_libraries.py",
    "tests/trust/test_signatures.py",
    "tests/trust/test_vectors.py",
    "tests/vm/sandbox/test_build.py",
    "tests/vm/sandbox/test_instrument.py",
]


def requirements():
    """Each at its lower bound. A tool of the tests that states none has the version in constraints.txt."""
    pins = {line.partition("==")[0]: line for line in pythons.CONSTRAINTS.read_text().splitlines()}
    used = pythons.requirements("node", "report", "sandbox")
    if unbounded := [line for line in used if not re.search("[>=]=", line)]:
        sys.exit(f"pyproject.toml gives no lower bound for {', '.join(unbounded)}; add one")
    tools = [line for line in pythons.PROJECT["optional-dependencies"]["test"] if "blocktimer" not in line]
    return [pins.get(line, line).replace(">=", "==", 1) for line in [*used, *tools]]


def main():
    # Old releases have no wheels for a new Python.
    oldest = pythons.SUPPORTED[0]
    if not (python := pythons.find(oldest)):
        sys.exit(f"The lowest versions need Python {oldest}; name one in BLOCKTIMER_TEST_PYTHONS")
    folder = ROOT / ".tools" / "lowest"
    print(*(wanted := requirements()), sep="\n", flush=True)
    pythons.prepare(folder, python, [*wanted, "--editable", str(ROOT)], ROOT / "pyproject.toml")
    path = os.pathsep.join([str(folder / "bin"), os.environ["PATH"]])
    command = [folder / "bin/python", "-m", "pytest", "-q", "-n", "auto", "--dist", "loadgroup", *SAMPLE]
    sys.exit(subprocess.run(command, cwd=ROOT, env=os.environ | {"PATH": path}).returncode)


if __name__ == "__main__":
    main()

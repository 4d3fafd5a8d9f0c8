"""Fresh interpreters that can import this checkout."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_python(*arguments, python=sys.executable, **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT / "src", ROOT)))} | variables
    command = [python, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def output_of(*arguments, **options):
    run = run_python(*arguments, **options)
    assert run.returncode == 0, run.stderr
    return run.stdout

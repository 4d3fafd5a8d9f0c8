"""The other supported Pythons on this machine. `python -m tests.trust.pythons` gives each an environment."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.trust.processes import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CONSTRAINTS = ROOT / "constraints.txt"
SUPPORTED = [line.split()[-1] for line in PROJECT["classifiers"] if "Python :: 3." in line]
OTHERS = [version for version in SUPPORTED if version != "{}.{}".format(*sys.version_info)]


def version_of(python):
    """None unless it starts and can make an environment: a pyenv shim may exist and do neither."""
    script = "import ensurepip, sys; print('{}.{}'.format(*sys.version_info))"
    try:
        return subprocess.run([python, "-c", script], capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


def find(version):
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [
        *os.environ.get("BLOCKTIMER_TEST_PYTHONS", "").split(os.pathsep),
        sys.executable,
        shutil.which(f"python{version}"),
        *sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True),
        ROOT / ".tools" / f"conda-python{version}" / "bin/python",
    ]
    return next((python for python in candidates if python and version_of(python) == version), None)


def environment_of(version):
    return ROOT / ".tools" / f"python{version}"


def prepared():
    return {v: environment_of(v) / "bin/python" for v in OTHERS if (environment_of(v) / "ready").exists()}


def requirements(*extras):
    """Without blocktimer itself, which an extra names to take in another."""
    lines = [*PROJECT["dependencies"]]
    for line in (line for extra in extras for line in PROJECT["optional-dependencies"][extra]):
        inner = re.fullmatch(r"blocktimer\[(.*)\]", line)
        lines += requirements(*inner[1].split(",")) if inner else [line]
    return list(dict.fromkeys(lines))


def prepare(folder, python, pip_arguments, source_file):
    """Make the environment, unless it is there and neither the arguments nor the file behind them changed."""
    stamp, wanted = folder / "ready", "\n".join([str(python), *pip_arguments, source_file.read_text()])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([folder / "bin/python", *install, *pip_arguments], check=True)
    stamp.write_text(wanted)


def main():
    # The sandboxed network's validators run in these environments too.
    pip_arguments = [
        "--constraint",
        str(CONSTRAINTS),
        *requirements("node", "sandbox"),
        "--editable",
        str(ROOT),
    ]
    for version in OTHERS:
        if python := find(version):
            prepare(environment_of(version), python, pip_arguments, CONSTRAINTS)
            print(f"Python {version}: {python}")
        else:
            (environment_of(version) / "ready").unlink(missing_ok=True)
            print(f"Python {version}: not found; name it in BLOCKTIMER_TEST_PYTHONS to check it too")


if __name__ == "__main__":
    if sys.argv[1:] == ["--missing"]:
        print(*(version for version in OTHERS if not find(version)))
    else:
        main()

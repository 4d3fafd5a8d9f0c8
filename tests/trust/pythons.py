"""The other supported Pythons on this machine. `python -m tests.trust.pythons` gives each an environment."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.trust.processes import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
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
        shutil.which(f"python{version}"),
        *sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True),
    ]
    return next((python for python in candidates if python and version_of(python) == version), None)


def environment_of(version):
    return ROOT / ".tools" / f"python{version}"


def prepared():
    return {v: environment_of(v) / "bin/python" for v in OTHERS if (environment_of(v) / "ready").exists()}


def prepare(version, python):
    folder, constraints = environment_of(version), ROOT / "constraints.txt"
    requirements = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["cowboy"]]
    stamp, wanted = folder / "ready", "\n".join([str(python), *requirements, constraints.read_text()])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-c", constraints]
    subprocess.run([folder / "bin/python", *install, *requirements], check=True)
    stamp.write_text(wanted)


def main():
    for version in OTHERS:
        if python := find(version):
            prepare(version, python)
            print(f"Python {version}: {python}")
        else:
            (environment_of(version) / "ready").unlink(missing_ok=True)
            print(f"Python {version}: not found; name it in BLOCKTIMER_TEST_PYTHONS to check it too")


if __name__ == "__main__":
    main()

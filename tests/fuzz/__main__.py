"""`make fuzz`: coverage-guided fuzzing with atheris. Each target is a module with `seeds` and `check`.

One that has `reshape` can also change an input's values and encode it again.
"""

import argparse
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from random import Random

import atheris

from tests.trust.processes import ROOT

TARGETS = ("job_requests", "messages", "modules", "transactions")
SECONDS_FOR_ONE_INPUT = 30


def fuzz(name, seconds, folder):
    """It ends the process. The corpus stays in the folder, so the next run goes on from it."""
    with atheris.instrument_imports(include=["blocktimer"]):
        target = import_module(f"tests.fuzz.{name}")
    (corpus := folder / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = {
        "max_total_time": seconds,
        "timeout": SECONDS_FOR_ONE_INPUT,
        "artifact_prefix": f"{corpus}-",
        "print_final_stats": 1,
    }

    def mutate(data, longest, seed):
        reshaped = seed % 2 and hasattr(target, "reshape") and target.reshape(data, Random(seed))
        return reshaped[:longest] if reshaped else atheris.Mutate(data, longest)

    arguments = [name, str(corpus), *(f"-{key}={value}" for key, value in options.items())]
    atheris.Setup(arguments, target.check, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=f"of {', '.join(TARGETS)}; default: all")
    parser.add_argument("--seconds", type=int, default=120, help="for each target")
    parser.add_argument("--folder", type=Path, default=ROOT / ".tools/fuzz", help="for corpora and findings")
    options = parser.parse_args()
    if not set(options.targets) <= set(TARGETS) or options.seconds < 1:
        parser.error(f"name targets among {', '.join(TARGETS)}, and give each a second or more")
    if len(options.targets) == 1:
        fuzz(options.targets[0], options.seconds, options.folder)
    command = [
        sys.executable,
        "-m",
        "tests.fuzz",
        f"--seconds={options.seconds}",
        f"--folder={options.folder}",
    ]
    if failed := [name for name in options.targets if subprocess.run([*command, name]).returncode]:
        sys.exit(f"{', '.join(failed)} failed. Each input that did is a file in {options.folder}.")


if __name__ == "__main__":
    main()

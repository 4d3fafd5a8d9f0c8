"""Run the benchmarks, each in a fresh process, and print one Markdown table."""

import argparse
import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.measure import rows_of

BENCHMARKS = (
    "keeper",
    "durable",
    "sdk",
    "million",
    "plans",
    "backlog",
    "metering",
    "unpaid",
    "denial",
    "crowd",
    "workloads",
    "sandbox",
    "stack",
)
HEADINGS = ["work", "blocktimer", "against", "result", "floor", "goal", "reached"]


def print_line(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default"
    )
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"unknown benchmark {unknown.pop()!r}; choose from {', '.join(BENCHMARKS)}")
    print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores\n")
    print_line(HEADINGS)
    print_line(["---"] * len(HEADINGS))
    missed = False
    for name in names:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            for row in fresh.submit(rows_of, name).result():
                print_line(row.cells())
                missed |= not row.reaches(row.floor)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

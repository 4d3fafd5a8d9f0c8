"""Run only some rows of the worst-block benchmark."""

import argparse
import sys

from benchmarks.measure import print_table
from benchmarks.worst_block import rows
from blocktimer.vm.executors import EXECUTORS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.worst_block", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="part of a row's name; all rows by default")
    parser.add_argument("--executor", choices=EXECUTORS, help="both by default")
    chosen = parser.parse_args()
    printed = print_table(rows(chosen.words or [""], [chosen.executor] if chosen.executor else [*EXECUTORS]))
    if not printed:
        parser.error("no row's name holds such a word; try set_state, Deploy, fires, budget or spec")
    return int(not all(row.reaches(row.floor) for row in printed))


if __name__ == "__main__":
    sys.exit(main())

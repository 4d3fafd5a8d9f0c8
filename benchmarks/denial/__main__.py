"""Every strategy's own result, and not only the cheapest."""

import argparse

from benchmarks.denial import groups
from benchmarks.denial.search import cheapest, tries
from blocktimer.rules.params import POLICIES, PRESETS

parser = argparse.ArgumentParser(prog="python -m benchmarks.denial", description=__doc__)
parser.add_argument("preset", choices=PRESETS)
parser.add_argument("policy", choices=POLICIES)
parser.add_argument("words", nargs="?", default="", help="try only the strategies whose names have these")
asked = parser.parse_args()
for victim, cases, _ in groups(asked.preset, asked.policy):
    print(f"Denying {victim}:")
    for case in cases:
        for strategy, blocks in tries(case, asked.words):
            if denial := cheapest(case, strategy, blocks):
                print(f"{denial.share:8.4f}  {denial}", flush=True)
            else:
                print(
                    f"   fails  {strategy.name} against a {case.trigger} timer that tips {case.tip:,}",
                    flush=True,
                )

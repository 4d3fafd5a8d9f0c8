"""What it costs to keep a funded timer out of its block, under each preset and policy."""

from collections.abc import Iterator

from benchmarks.denial.scene import Case
from benchmarks.denial.search import cheapest, tries
from benchmarks.measure import Row, require
from blocktimer.rules.params import POLICIES, PRESETS
from blocktimer.timers.policies import POLICY_TYPES

TIPS = (0, 10_000, 1_000_000)
"""Nothing, as much as the basefee, and far more."""


def groups(preset: str, policy: str) -> Iterator[tuple[str, list[Case]]]:
    tips = TIPS if POLICY_TYPES[policy].takes_bids else TIPS[:1]
    timers = [Case(preset, policy, "height", tip) for tip in tips]
    timers += [Case(preset, policy, "clock", tip) for tip in sorted({tips[0], tips[-1]})]
    yield "a timer", [*timers, Case(preset, policy, "watch")]
    if preset == "public":
        if tips[-1]:
            yield "a watch that tips", [Case(preset, policy, "watch", tips[-1])]
        yield "a timer, after the basefee rose tenfold", [Case(preset, policy, basefee_rise=10)]


def rows() -> Iterator[Row]:
    for preset in PRESETS:
        for policy in POLICIES:
            for victim, cases in groups(preset, policy):
                found = [denial for case in cases for one in tries(case) if (denial := cheapest(case, *one))]
                require(bool(found), "a full lane denies a timer")
                targets = {"floor": 0.5, "goal": 0.9} if preset == "public" else {}
                best = min(found)
                yield Row(
                    f"denying {victim}: {preset}, {policy}", str(best), figure=best.share, unit="", **targets
                )

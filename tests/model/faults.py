"""Does the comparison bite? `python -m tests.model.faults` plants each fault in a copy of the source.

With arguments, it plants only the faults whose names contain one of them.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str


FAULTS = (
    Fault(
        "a timer expires at expires_at, not after it",
        "timers/admission.py",
        "if now <= timer.expires_at:",
        "if now < timer.expires_at:",
    ),
    Fault(
        "a payer's earlier pre-charges destroy its next timer",
        "timers/by_limit.py",
        "if available >= max_cost:",
        "if False:",
    ),
    Fault(
        "fifo carries waiting timers ahead of the next height's own",
        "timers/policies/fifo.py",
        "in reversed(loads)]",
        "in loads]",
    ),
    Fault(
        "under aging, lowering a queued bid keeps its place for less",
        "timers/policies/aging.py",
        "max(_bid(timer, params), timer.ranked_bid_fp)",
        "_bid(timer, params)",
    ),
    Fault(
        "a rollback leaves undone fires in the fairness tally",
        "timers/engine.py",
        "self.tiers.forget()\n        self.tally.forget()",
        "self.tiers.forget()",
    ),
    Fault(
        "carry-forward ignores a switch of policy",
        "timers/policies/base.py",
        " or overdue < self.lane.since",
        "",
    ),
    Fault(
        "a watch sees writes from the block that made it",
        "timers/watch_hits.py",
        "scheduled_at < change.written_at",
        "scheduled_at <= change.written_at",
    ),
    Fault(
        "an ended timer leaves its payload behind",
        "timers/table.py",
        "if timer.payload_size:",
        "if timer.payload_size and not timer.watch_keys:",
    ),
    Fault(
        "skipping ahead misses hits that are still queued",
        "timers/engine.py",
        "calendar.backlog(self.state) or watch_hits.has_queued_changes(self.state)",
        "calendar.backlog(self.state)",
    ),
    Fault(
        "a failed schedule keeps what its first message did",
        "cron/stage.py",
        "            block.revert(mark)\n",
        "",
    ),
    Fault(
        "a repeat skips a slot in the last moment of its grace",
        "timers/slots.py",
        "moment - plan.grace - 1",
        "moment - plan.grace",
    ),
    Fault(
        "a block takes in every clock slot that has come, whatever its budget",
        "timers/engine.py",
        "islice(reached, block.params.max_intake_per_block)",
        "reached",
    ),
    Fault(
        "pausing a paused timer gains time",
        "timers/lifecycle.py",
        "timer.pause.until if timer.pause else ",
        "",
    ),
    Fault(
        "a booked run settles at the cell basefee of its block, not of its booking",
        "timers/bookings.py",
        "booking.deposit, booking.rate,",
        "booking.deposit, Rate(booking.cycle_basefee, block.prices.cell_basefee),",
    ),
    Fault(
        "what comes back of a deposit is counted as unspent in a later period",
        "fees/allowances.py",
        "claimed == Claim(allowance.serial, allowance.period)",
        "claimed.serial == allowance.serial",
    ),
    Fault(
        "an expired timer forfeits though its window has places to spare",
        "timers/by_use.py",
        "if self._is_crowded and fits:",
        "if fits:",
    ),
    Fault(
        "a skipped run takes nothing from the lane",
        "timers/by_use.py",
        "        self._report.cycles_used += cycles\n",
        "",
    ),
    Fault(
        "a stake from an earlier period counts towards an allowance's funds",
        "timers/stakes.py",
        "stake.amount if counts else 0",
        "stake.amount",
    ),
    Fault(
        "the express intake tells apart tips that agree in their top 7 bits",
        "timers/express.py",
        "_BITS = 7",
        "_BITS = 8",
    ),
    Fault(
        "a swept timer that gains a plan keeps its old deadline",
        "timers/updates.py",
        "    if old.is_swept:\n",
        "    if old.is_swept and not new.plan:\n",
    ),
    Fault(
        "a job's timeout that nobody pays for takes nothing from the budget",
        "ledger/replies.py",
        "    return costs.job + ",
        "    return bill.cycles and costs.job + ",
    ),
    Fault(
        "a job may ask to wait longer than the chain allows",
        "ledger/jobs.py",
        "min(most, whole_number(",
        "min(most + 1, whole_number(",
    ),
    Fault(
        "tokens that a spender sends back to their owner use up none of its approval",
        "ledger/token_calls.py",
        "allowed - units)",
        "allowed - units * (holder != recipient))",
    ),
)


def check_pattern(package, fault):
    if (found := (package / fault.file).read_text().count(fault.right)) != 1:
        sys.exit(
            f"{fault.file} holds {fault.right!r} {found} times, not once; update the fault {fault.name!r}"
        )


def first_failure(copy):
    """What the model's tests say about the source in `copy`. None if they pass."""
    script = (
        f"import blocktimer, pytest; assert blocktimer.__file__.startswith({str(copy)!r}); "
        "raise SystemExit(pytest.main(['tests/model', '-xq', '--tb=short', '-p', 'no:cacheprovider']))"
    )
    environment = os.environ | {"PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    if run.returncode == 0:
        return None
    # A fault that merely breaks an import or a name would show nothing about the model.
    if not (verdict := re.search(r"^E +\S*(?:Disagreement|BrokenInvariant): (.*)", run.stdout, re.MULTILINE)):
        sys.exit(f"The tests broke without a verdict:\n{run.stdout}{run.stderr}")
    return verdict[1]


def is_caught(package, fault):
    file = package / fault.file
    source = file.read_text()
    file.write_text(source.replace(fault.right, fault.wrong))
    failure = first_failure(package.parent)
    file.write_text(source)
    print(f"caught  {fault.name} ({failure})" if failure else f"MISSED  {fault.name}", flush=True)
    return failure is not None


def main():
    faults = [fault for fault in FAULTS if any(words in fault.name for words in sys.argv[1:] or [""])]
    if not faults:
        sys.exit("No fault has such a name; give words from one in FAULTS, or none for all.")
    # One copy serves every run, so that an edit to the checkout meanwhile cannot pass for a catch.
    with TemporaryDirectory() as scratch:
        package = Path(scratch, "blocktimer")
        shutil.copytree(ROOT / "src/blocktimer", package, ignore=shutil.ignore_patterns("__pycache__"))
        for fault in faults:
            check_pattern(package, fault)
        if failure := first_failure(package.parent):
            sys.exit(f"The tests fail with no fault planted: {failure}")
        caught = sum(is_caught(package, fault) for fault in faults)
    print(f"Caught {caught} of {len(faults)}.")
    sys.exit(caught < len(faults))


if __name__ == "__main__":
    main()

"""A whole simulation, from a workload's name to its results."""

from collections.abc import Sequence
from pathlib import Path

from blocktimer.primitives.checks import whole_number
from blocktimer.simulate.driver import OnProgress
from blocktimer.simulate.loading import Source, load
from blocktimer.simulate.pool import run_all, usable_cores
from blocktimer.simulate.results import Simulation
from blocktimer.simulate.sweep import Sweep, plan_runs


def simulate(
    workload: str | Path | Source,
    *,
    policies: Sequence[str] = (),
    sweep: Sweep | None = None,
    seed: int | None = None,
    preset: str | None = None,
    jobs: int | None = None,
    on_progress: OnProgress = lambda fraction: None,
) -> Simulation:
    """Run a workload under each policy and swept value. `seed` and `preset` replace the workload's.

    Unless `jobs` is 1 this starts processes, so a script must call it under `if __name__ == "__main__"`.
    """
    source = workload if isinstance(workload, Source) else load(workload)
    plans = plan_runs(source, policies, sweep, seed, preset)
    workers = usable_cores() if jobs is None else whole_number(jobs, "jobs", least=1, most=1_024)
    return Simulation(
        workload=source.name,
        description=source.workload.description.strip(),
        seed=plans[0].workload.seed,
        preset=None if "preset" in plans[0].settings else plans[0].workload.params.get("preset"),
        notes=source.notes,
        runs=run_all(plans, workers, on_progress),
    )

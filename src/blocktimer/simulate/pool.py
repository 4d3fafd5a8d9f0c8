"""Spreading runs over the cores. The results do not depend on how many there are."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing import connection
from typing import Any

from blocktimer.primitives.errors import BlocktimerError
from blocktimer.simulate.driver import OnProgress, Plan, run_plan
from blocktimer.simulate.results import Run

_POLL_SECONDS = 0.1
_fractions: Any = None  # In a worker: the shared array with each run's progress.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(plans: list[Plan], jobs: int, on_progress: OnProgress) -> list[Run]:
    if (workers := min(jobs, len(plans))) > 1:
        return _run_in_workers(plans, workers, on_progress)

    def report(finished: int, fraction: float) -> None:
        on_progress((finished + fraction) / len(plans))

    return [run_plan(plan, partial(report, number)) for number, plan in enumerate(plans)]


def _run_in_workers(plans: list[Plan], workers: int, on_progress: OnProgress) -> list[Run]:
    # Not fork: the caller may have threads, and the progress bar has one.
    context = multiprocessing.get_context("spawn")
    fractions = context.RawArray("d", len(plans))
    lifeline, held_end = context.Pipe(duplex=False)
    try:
        with lifeline, held_end, ProcessPoolExecutor(workers, context, _start, (fractions, lifeline)) as pool:
            try:
                futures = [pool.submit(_work, number, plan) for number, plan in enumerate(plans)]
                while (state := wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)).not_done:
                    for future in state.done:
                        future.result()
                    on_progress(sum(fractions) / len(plans))
                return [future.result() for future in futures]
            except BaseException:
                held_end.close()
                raise
    except BrokenProcessPool:
        raise BlocktimerError(
            "a simulation process died, perhaps for lack of memory; use fewer jobs or a smaller workload"
        ) from None


def _start(fractions: Any, lifeline: Any) -> None:
    global _fractions
    _fractions = fractions
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_when_cut, args=(lifeline,), daemon=True).start()


def _exit_when_cut(lifeline: Any) -> None:
    """The pipe closes when the parent gives up or is killed, so no worker computes on for nobody."""
    connection.wait([lifeline])
    os._exit(1)


def _work(number: int, plan: Plan) -> Run:
    return run_plan(plan, partial(_fractions.__setitem__, number))

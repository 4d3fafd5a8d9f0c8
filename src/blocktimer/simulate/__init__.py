"""The simulator: one seeded workload on the real engine, under each policy."""

from blocktimer.simulate.loading import BUNDLED
from blocktimer.simulate.results import Figures, Run, Simulation
from blocktimer.simulate.running import simulate

__all__ = ["BUNDLED", "Figures", "Run", "Simulation", "simulate"]

"""Small workloads, written to files as a user would."""

from pathlib import Path

from blocktimer.simulate import Run, simulate

BASEFEE = 10_000

SMALL = """
blocks = 30

[params]
lane_cycles = 1_000_000

[[class]]
name = "oracles"
count = 6
arrivals = "periodic"
period = 3
gas_limit = 250_000
gas_used = [20_000, 200_000]
bid = [100, 900]

[[class]]
name = "payments"
count = 5
arrivals = "random"
rate = 3
ttl = 4
gas_limit = 250_000
"""


def write(folder: Path, text: str, name: str = "workload.toml") -> Path:
    (path := folder / name).write_bytes(text.encode())
    return path


def burst(name: str, size: int, **fields: object) -> str:
    """A class whose timers are all due in block 1, unless `fields` say otherwise."""
    fields = {"gas_limit": 250_000, "gas_used": 100_000, **fields}
    lines = [f"{key} = {value}" for key, value in fields.items()]
    return "\n".join(["[[class]]", f'name = "{name}"', 'arrivals = "burst"', f"size = {size}", *lines, ""])


def run_one(
    folder: Path, *classes: str, policy: str = "fifo", head: str = "blocks = 4", **params: object
) -> Run:
    """One run on a lane that holds four such timers a block."""
    settings = "\n".join(f"{key} = {value!r}" for key, value in {"lane_cycles": 1_000_000, **params}.items())
    path = write(folder, "\n".join([head, "[params]", settings, *classes]))
    (run,) = simulate(path, policies=[policy], jobs=1).runs
    return run

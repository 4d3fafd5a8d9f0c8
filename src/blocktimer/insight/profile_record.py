"""What a cost profile says."""

import msgspec

from blocktimer.insight.gas import HEADROOM_PERCENT
from blocktimer.insight.wording import counted, page, section
from blocktimer.primitives.address import Address, short
from blocktimer.rules.params import BASE_CYCLES

PRINTED_LINES = 10


class LineCost(msgspec.Struct, frozen=True, kw_only=True):
    line: int
    """0 for work outside any line: the SDK's surcharge, and saving attributes."""
    cycles: int
    """Over all runs."""
    source: str
    file: str = ""
    """Its path in the actor's folder. Empty for an actor of one file."""


def _place(cost: LineCost) -> str:
    return f"{cost.file}:{cost.line}" if cost.file else str(cost.line)


class HandlerCost(msgspec.Struct, frozen=True, kw_only=True):
    """Its cycles include host calls and the actors that it calls, and leave out the base cost."""

    handler: str
    runs: int
    failed_runs: int
    total_cycles: int
    worst_cycles: int
    suggested_gas_limit: int | None
    """The worst run, the base cost and headroom. None if that run needs more than a fire may use."""
    lines: tuple[LineCost, ...]
    """The costliest first. They add up to `total_cycles`."""

    def __str__(self) -> str:
        failed = f" ({self.failed_runs:,} failed)" if self.failed_runs else ""
        limit = self.suggested_gas_limit
        width = max([4, *(len(_place(one)) for one in self.lines[:PRINTED_LINES])])
        rows = [
            f"{one.cycles // self.runs:>9,} {100 * one.cycles // self.total_cycles:>4}%  "
            + (f"{_place(one):>{width}}  {one.source}" if one.line else f"{'':{width}}  (outside any line)")
            for one in self.lines[:PRINTED_LINES]
        ]
        if len(self.lines) > PRINTED_LINES:
            rows.append(f"and {counted(len(self.lines) - PRINTED_LINES, 'cheaper line')}")
        title = (
            f"{self.handler}: {counted(self.runs, 'run')}{failed}, {self.total_cycles // self.runs:,} "
            f"cycles on average, {self.worst_cycles:,} at worst"
        )
        advice = (
            f"Suggested gas_limit: {limit:,}, for the in-process executor only"
            if limit
            else "Too costly for one fire; split the work"
        )
        return page(*section(title, [advice, f"  per run share  {'line':>{width}}", *rows]))


class CostProfile(msgspec.Struct, frozen=True, kw_only=True):
    actor: Address
    filename: str
    height: int
    """The last sealed block when it was made."""
    reached_height: int
    default_gas_limit: int
    handlers: tuple[HandlerCost, ...]
    """The costliest first."""
    notes: tuple[str, ...]
    executor: str = "inprocess"
    """Whose cycles these are. The sandbox counts differently."""
    loading_cycles: int = 0
    """What each fire pays for the actor's source, before its handler starts."""

    def __str__(self) -> str:
        loading = f" and {self.loading_cycles:,} for loading the actor" if self.loading_cycles else ""
        return page(
            f"Cost profile of {self.filename} ({short(self.actor)}), from block {self.height:,} to "
            f"{self.reached_height:,} on a fork.",
            f"A suggestion is the worst run plus {BASE_CYCLES:,} base cycles{loading}, with "
            f"{HEADROOM_PERCENT}% headroom. The default gas_limit is {self.default_gas_limit:,}.",
            *(f"\n{handler}" for handler in self.handlers),
            *section("Notes", self.notes),
        )

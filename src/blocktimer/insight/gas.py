"""From what a fire needs to the limits that it should ask for."""

from blocktimer.rules.params import Params

HEADROOM_PERCENT = 25
_ROUND_TO = 1_000


def suggest_gas_limit(cycles: int, params: Params) -> int | None:
    """`cycles` includes the base cost. None if no fire may use that many."""
    if cycles > params.fire_cap:
        return None
    return min(max(_with_headroom(cycles), params.min_gas_limit), params.fire_cap)


def suggest_cell_limit(cells: int, params: Params) -> int:
    return min(_with_headroom(max(cells, 1)), params.max_cells_per_fire)


def _with_headroom(used: int) -> int:
    return -(-used * (100 + HEADROOM_PERCENT) // (100 * _ROUND_TO)) * _ROUND_TO

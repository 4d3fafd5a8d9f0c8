"""From the cycles that a fire needs to the limit that it should ask for."""

from blocktimer.rules.params import Params

HEADROOM_PERCENT = 25
_ROUND_TO = 1_000


def suggest_gas_limit(cycles: int, params: Params) -> int | None:
    """`cycles` includes the base cost. None if no fire may use that many."""
    if cycles > params.fire_cap:
        return None
    roomy = -(-cycles * (100 + HEADROOM_PERCENT) // (100 * _ROUND_TO)) * _ROUND_TO
    return min(max(roomy, params.min_gas_limit), params.fire_cap)

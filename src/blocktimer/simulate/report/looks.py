"""How a report tells policies apart. Each gets the look at its place in `POLICIES`."""

from itertools import cycle
from typing import NamedTuple

from blocktimer.rules.params import POLICIES


class Look(NamedTuple):
    line_colour: str
    text_colour: str
    line_width: float
    dashes: tuple[float, ...] = ()


# Widths and dashes differ so that policies with the same result all stay visible.
_LOOKS = (
    Look("#d9822b", "#c26e18", 4.2),
    Look("#12936f", "#12936f", 2.6),
    Look("#3b5bdb", "#3b5bdb", 1.7, (2.5, 1.5)),
)

LOOKS: dict[str, Look] = dict(zip(POLICIES, cycle(_LOOKS)))

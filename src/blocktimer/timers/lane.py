"""What the lane remembers from block to block."""

import msgspec

from blocktimer.primitives.codec import Decoder, encode
from blocktimer.rules.params import Params
from blocktimer.state import State, keys
from blocktimer.timers import calendar


class Lane(msgspec.Struct, array_like=True, gc=False):
    era: int = 0
    """How often the policy or `backed_bids` has changed. An earlier era's index entries are ignored."""
    since: int = 0
    """The height at which the era began."""
    first_sequence: int = 0
    """Timers with a lower sequence were filed in an earlier era."""
    intake_cursor: bytes = b""
    """The calendar position from which the policy has yet to take timers in."""
    merged_below: int = 0
    """Under fifo, the waiting timers of heights below this form one run, oldest first."""
    dead_through: int = 0
    """Waiting timers due at or before this height have left the list for good."""
    age_sum: int = 0
    """The sum of `w_age` over all blocks up to `age_height`."""
    age_height: int = 0

    def age_sum_at(self, height: int, params: Params) -> int:
        return self.age_sum + params.w_age * (height - self.age_height)

    def intake_start(self) -> bytes:
        return max(self.intake_cursor, calendar.position(self.dead_through + 1))


_lanes: Decoder[Lane] = Decoder(Lane)


def load_lane(state: State) -> Lane:
    record = state.get(keys.LANE)
    return Lane() if record is None else _lanes.decode(record)


def save_lane(state: State, lane: Lane) -> None:
    state.set(keys.LANE, encode(lane))


def reconfigure(state: State, height: int, before: Params, after: Params) -> None:
    """Adopt new parameters at the start of the block at `height`. No timer is touched."""
    lane = load_lane(state)
    lane.age_sum, lane.age_height = lane.age_sum_at(height - 1, before), height - 1
    # Timers that were ranked by unbacked tips would keep backed ones out, so they are taken in again.
    if (before.policy, before.backed_bids) != (after.policy, after.backed_bids):
        lane.era += 1
        lane.since = height
        lane.first_sequence = int.from_bytes(state.get(keys.COUNTER + b"sequence") or b"")
        lane.intake_cursor = b""
    if (before.policy, before.carry_order) != (after.policy, after.carry_order):
        lane.merged_below = height
    save_lane(state, lane)

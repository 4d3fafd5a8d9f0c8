"""The prices and limits that the host applies. A guest carries its own, so its hash covers them."""

from msgspec import Struct

from blocktimer.primitives.execution import Trigger
from blocktimer.vm.actor.host import HOST_CALLS
from blocktimer.vm.protocol import Context

MOST_DEPTH = 5 << 19
"""The counted stack for which `stack.GUEST_STACK` has room."""


class Call(Struct, frozen=True, array_like=True):
    """One of `Host`'s methods, as the guest knows it."""

    name: str
    parameters: tuple[str, ...]
    required: int
    takes_options: bool


class Terms(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sdk_version: str
    calls: tuple[Call, ...]
    context_fields: tuple[str, ...]
    trigger_fields: tuple[str, ...]

    fuel_per_cycle: int
    frame_fuel: int
    crossing_fuel: int
    item_fuel: int
    """For each value in a message from the guest. Long text and large integers count as several."""
    byte_fuel: int
    """For each byte of a message, in either direction."""
    refusal_fuel: int
    chunk_fuel: int
    """For putting back each chunk that a frame wrote."""
    page_fuel: int
    machine_fuel: int
    """For a new machine, which a frame needs if its heap grows or it is nested past `pooled_depth`."""
    surcharge_pages: int
    """Each time that a frame's heap has grown by this many, its instructions cost their price once more."""
    compile_fuel: int
    compile_fuel_per_byte: int
    """Together, the most that one source may take to compile."""

    bytecode_bytes: int
    bytecode_bytes_per_byte: int
    """Together, the most that one source may compile to."""
    memory_pages: int
    """What a frame and its callees may take beyond the base image."""
    depth: int
    """The counted stack of a frame and its callees."""
    body_depth: int
    """A body has a stack of its own, so that it runs alike under any caller."""
    pooled_depth: int

    def __post_init__(self) -> None:
        """A guest may come from a later release or a stranger, and the host acts on these."""
        is_known = (
            all(call.name in HOST_CALLS for call in self.calls)
            and set(self.context_fields) <= set(Context.__struct_fields__)
            and set(self.trigger_fields) <= set(Trigger.__struct_fields__)
        )
        if (
            not is_known
            or min(self.fuel_per_cycle, self.item_fuel) < 1
            or self.depth + self.body_depth > MOST_DEPTH
        ):
            raise ValueError("this host cannot keep these terms")

"""The three things that are added to each function: fuel, a count of depth, and a map of what it writes.

Fuel. Control can enter code only at a function's start or at a label. So each run of instructions from one
such place to the next pays for all of itself as it begins, also if a branch then leaves it early. Only a
loop or a call can make code run again, so only loops and functions that call test what is left.

Depth. The native stack differs between machines, so a stack that is the same everywhere runs out first.

Writes. Each store marks its chunk, so that putting the heap back costs what the frame wrote, and no more.
"""

from collections.abc import Iterator
from typing import NamedTuple

from blocktimer.vm.sandbox.binary import Malformed
from blocktimer.vm.sandbox.builder import opcodes as op
from blocktimer.vm.sandbox.builder.emit import i32, i64, indexed, plain, stop, when
from blocktimer.vm.sandbox.builder.instructions import Body, Instruction
from blocktimer.vm.sandbox.builder.layout import CHUNK_BITS, Global, Memory
from blocktimer.vm.sandbox.mailbox import Stop

FRAME_DEPTH, LOCAL_DEPTH = 256, 16
"""What a function and each of its locals take of the counted stack."""
_SPILL_STEP, _MOST_SPILLED = 128, 2_048
"""A compiler keeps more on the stack in a long function, so that takes one more for each instruction."""

_LABELS = frozenset({op.LOOP, op.IF, op.ELSE, op.END})
_CALLS = frozenset({op.CALL, op.CALL_INDIRECT})
_LOCAL_ACCESS = frozenset({op.LOCAL_GET, op.LOCAL_SET, op.LOCAL_TEE})
_GET_FUEL, _SET_FUEL = indexed(op.GLOBAL_GET, Global.FUEL), indexed(op.GLOBAL_SET, Global.FUEL)
_TEST_FUEL = when(_GET_FUEL + i64(0) + plain(op.I64_LT_S), plain(op.UNREACHABLE))
_MARK_CHUNK = (
    i32(CHUNK_BITS)
    + plain(op.I32_SHR_U)
    + i32(1)
    + bytes([op.I32_STORE8, op.NAMES_A_MEMORY, Memory.DIRTY, 0])
)
_SCRATCH_TYPES = (op.I32, op.I32, *op.VALUE_TYPES)


class _Scratch(NamedTuple):
    """The locals that the added code uses, after the function's own."""

    depth: int
    address: int
    value_of_type: dict[int, int]


def instrumented(body: Body, parameters: int) -> tuple[list[tuple[int, int]], bytes]:
    """The function's locals and its code."""
    own = parameters + sum(count for count, _ in body.locals)
    if any(one.opcode in _LOCAL_ACCESS and one.number >= own for one in body.instructions):
        raise Malformed("a function uses a local that it does not have")
    scratch = _Scratch(own, own + 1, {kind: own + 2 + place for place, kind in enumerate(op.VALUE_TYPES)})
    code = []
    if any(instruction.opcode in _CALLS for instruction in body.instructions):
        spilled = min(len(body.instructions) // _SPILL_STEP * _SPILL_STEP, _MOST_SPILLED)
        code += [_TEST_FUEL, _descend(FRAME_DEPTH + LOCAL_DEPTH * own + spilled, scratch)]
    for_round = 0
    for run in _runs(body.instructions):
        code.append(_pay(for_round + sum(op.FUEL[instruction.opcode] for instruction in run)))
        for_round = op.ROUND_FUEL if run[-1].opcode == op.LOOP else 0
        code += [_watched(instruction, scratch) for instruction in run]
    return [*body.locals, *((1, kind) for kind in _SCRATCH_TYPES)], b"".join(code)


def _runs(instructions: list[Instruction]) -> Iterator[list[Instruction]]:
    start = 0
    for end, instruction in enumerate(instructions, 1):
        if instruction.opcode in _LABELS or end == len(instructions):
            yield instructions[start:end]
            start = end


def _pay(fuel: int) -> bytes:
    return _GET_FUEL + i64(fuel) + plain(op.I64_SUB) + _SET_FUEL if fuel else b""


def _descend(size: int, scratch: _Scratch) -> bytes:
    """The function keeps what is left in a local, and hands it to each callee. So a return needs no code."""
    left = indexed(op.GLOBAL_GET, Global.DEPTH) + i32(size) + plain(op.I32_SUB)
    return when(
        left + indexed(op.LOCAL_TEE, scratch.depth) + i32(0) + plain(op.I32_LT_S), stop(Stop.TOO_DEEP)
    )


def _watched(instruction: Instruction, scratch: _Scratch) -> bytes:
    if instruction.opcode in op.STORED_TYPE:
        return _mark(instruction, scratch) + instruction.code
    if instruction.opcode in _CALLS:
        return indexed(op.LOCAL_GET, scratch.depth) + indexed(op.GLOBAL_SET, Global.DEPTH) + instruction.code
    return instruction.code + _TEST_FUEL if instruction.opcode == op.LOOP else instruction.code


def _mark(store: Instruction, scratch: _Scratch) -> bytes:
    """Leaves the store's address and value as it found them. If their sum wraps, the store itself traps."""
    value = scratch.value_of_type[op.STORED_TYPE[store.opcode]]
    return (
        indexed(op.LOCAL_SET, value)
        + indexed(op.LOCAL_TEE, scratch.address)
        + (i32(store.number) + plain(op.I32_ADD) if store.number else b"")
        + _MARK_CHUNK
        + indexed(op.LOCAL_GET, scratch.address)
        + indexed(op.LOCAL_GET, value)
    )

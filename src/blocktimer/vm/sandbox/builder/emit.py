"""Writing instructions."""

from blocktimer.vm.sandbox.binary import signed, unsigned
from blocktimer.vm.sandbox.builder import opcodes as op
from blocktimer.vm.sandbox.builder.layout import Global
from blocktimer.vm.sandbox.mailbox import Stop


def plain(*opcodes: int) -> bytes:
    return bytes(opcodes)


def indexed(opcode: int, index: int) -> bytes:
    return bytes([opcode]) + unsigned(index)


def i32(number: int) -> bytes:
    """Takes an address too, which has no sign."""
    return bytes([op.I32_CONST]) + signed((number + 2**31) % 2**32 - 2**31)


def i64(number: int) -> bytes:
    return bytes([op.I64_CONST]) + signed(number)


def when(condition: bytes, then: bytes) -> bytes:
    return condition + plain(op.IF, op.NO_RESULT) + then + plain(op.END)


def stop(why: Stop) -> bytes:
    return i32(why) + indexed(op.GLOBAL_SET, Global.STOP) + plain(op.UNREACHABLE)

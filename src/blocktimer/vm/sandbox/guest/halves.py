"""The `compile` of the SDK's compiler of continuations, which keeps track of the actor's lines."""

import sys
from types import CodeType

from blocktimer.vm.actor.continuations import describe_half, keep_half


def compile_half(text: str, filename: str, mode: str) -> CodeType:
    code: CodeType = compile(text, filename, mode, dont_inherit=True)
    if half := describe_half(text, compiler := sys._getframe(1)):
        keep_half(half, code, compiler)
    return code

"""A compiled actor as bytes, for the Python and the code that made it and for no other."""

import marshal
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path

from blocktimer.vm.actor.syntax.layout import Layout, Style
from blocktimer.vm.inprocess import sdk
from blocktimer.vm.inprocess.compiler.bytecode import unmarshal
from blocktimer.vm.inprocess.program import Compiled


def code_format() -> bytes:
    return _digest_of_this_package() + f"{sys.version} {sdk.version()}".encode()


@cache
def _digest_of_this_package() -> bytes:
    """Taken from the files, so that nobody has to remember to raise a number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256(b"".join(sha256(path.read_bytes()).digest() for path in sources)).digest()


def dump(compiled: Compiled) -> bytes:
    style, layout = compiled.layout.style, compiled.layout[1:]
    return marshal.dumps((compiled.uses_sdk, style.name, layout, *compiled[2:]))


def load(saved: bytes) -> Compiled:
    uses_sdk, style, layout, *rest = unmarshal(saved)
    return Compiled(uses_sdk, Layout(Style[style], *layout), *rest)

"""The native stack that the sandbox could need, from the frame of each function in its compiled code."""

import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator

from benchmarks.measure import Row, require
from blocktimer.vm.sandbox import binary, guests, native
from blocktimer.vm.sandbox.builder import opcodes as op
from blocktimer.vm.sandbox.builder.layout import Global
from blocktimer.vm.sandbox.stack import GUEST_STACK

WORK = "sandbox, native stack for the worst recursion"
_RETURN_ADDRESS_AND_BASE = 16
_DESCENT = re.compile(
    rb"%s([\x80-\xff]*[\0-\x7f])%s"
    % (re.escape(bytes([op.GLOBAL_GET, Global.DEPTH, op.I32_CONST])), re.escape(bytes([op.I32_SUB])))
)
_LINES = re.compile(r"^\w+ <(?:wasm\[0\]::function\[(\d+)\])?.*>:$|sub +\$0x(\w+),%rsp$", re.MULTILINE)


def native_frames(module: bytes) -> list[int]:
    """The bytes that each function takes, in their order."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(native.interpreter(module).serialize())
        file.flush()
        listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", file.name], text=True)
    frames, function = dict[str, int](), ""
    for number, taken in _LINES.findall(listing):
        if not taken:
            function = number
        if function:
            frames[function] = frames.get(function, _RETURN_ADDRESS_AND_BASE) + int(taken or "0", 16)
    return [frames[number] for number in sorted(frames, key=int)]


def counted_frames(module: bytes) -> list[int]:
    """The same for the counted stack. A function that cannot recur counts nothing."""
    reader, sections = binary.Reader(module[len(binary.MAGIC) :]), {}
    while not reader.is_done:
        section = reader.byte()
        sections[section] = reader.sized()
    return [*map(_counted, binary.Reader(sections[binary.Section.CODE]).vector(binary.Reader.sized))]


def _counted(body: bytes) -> int:
    found = _DESCENT.search(body)
    return binary.Reader(found[1]).signed() if found else 0


def rows() -> Iterator[Row]:
    if platform.machine() != "x86_64" or not shutil.which("objdump"):
        yield Row(WORK, "not measured: it needs x86-64 and objdump")
        return
    guest = guests.read(guests.CURRENT)
    frames = [*zip(native_frames(guest.module), counted_frames(guest.module), strict=True)]
    ratios = [taken / counted for taken, counted in frames if counted]
    require(len(ratios) > len(frames) / 2, "most functions count their depth")
    worst = max(ratios) * (guest.terms.depth + guest.terms.body_depth) + max(taken for taken, _ in frames)
    sizes = f"{worst / 2**20:.2f} MiB, of {len(frames):,} functions", f"allowed: {GUEST_STACK / 2**20:g} MiB"
    yield Row(WORK, *sizes, GUEST_STACK / worst, floor=2)

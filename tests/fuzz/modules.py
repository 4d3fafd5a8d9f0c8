"""A library links or is `Malformed`, and a guest's file is read or is `InvalidInput`.

An input is one byte that picks a reader, and then its data.
"""

from hashlib import sha256

import wasmtime
import zstandard

from blocktimer.primitives.errors import InvalidInput
from blocktimer.vm.sandbox import guest_file, native
from blocktimer.vm.sandbox.binary import Malformed
from blocktimer.vm.sandbox.builder.instructions import read_body
from blocktimer.vm.sandbox.builder.library import read_library
from blocktimer.vm.sandbox.builder.link import link
from blocktimer.vm.sandbox.builder.prices import TERMS
from tests.vm.sandbox.libraries import compiled

LIBRARY = """
    (import "env" "__stack_pointer" (global $stack (mut i32)))
    (import "GOT.func" "f" (global $pointer (mut i32)))
    (import "GOT.mem" "number" (global $number (mut i32)))
    (import "wasi" "now" (func $now (result i64)))
    (global (export "number") i32 (i32.const 2))
    (global $inner i32 (i32.add (global.get $memory_base) (i32.const 1)))
    (func $start (export "_initialize") (global.set $stack (global.get $inner)))
    (start $start)
    (func $f (export "f") (param $n i32) (result i32) (local f32 f64)
        (local.set 1 (f32.const 1.5))
        (f64.store offset=8 (global.get $number) (local.tee 2 (f64.const 2.5)))
        (i64.store8 (i32.trunc_sat_f32_s (local.get 1)) (call $now))
        (memory.copy (i32.const 0) (i32.load (i32.const 9)) (memory.size))
        (memory.fill (i32.const 0) (i32.const 1) (memory.grow (i32.const 0)))
        (loop (block (br_table 0 1 (local.get $n))))
        (if (result i32) (local.get $n) (then (call $f (i32.const 0)))
            (else (call_indirect (param i32) (result i32) (i32.const 1) (global.get $pointer)))))
    (elem (global.get $table_base) $f)
    (data (global.get $memory_base) "abc")
"""
# The real glue would take most of each run's time.
GLUE = read_library(
    compiled(
        """(func (export "glue#copy") (export "glue#fill") (param i32 i32 i32))
        (func (export "glue#grow") (param i32) (result i32) (i32.const -1))"""
    )
)


def seeds():
    library = compiled(LIBRARY, memory_size=3, table_size=1)
    _, file = guest_file.pack(guest_file.Guest(TERMS, b"module", b"image", 8))
    inputs = (library, read_library(library).bodies[1], file, zstandard.decompress(file))
    return [bytes([reader]) + data for reader, data in enumerate(inputs)]


def check(data):
    """Gives what came of it."""
    try:
        return READERS[sum(data[:1]) % len(READERS)](data[1:])
    except (Malformed, InvalidInput):
        return "refused"


def link_library(data):
    if is_valid(link(GLUE, [read_library(data)]).module):
        return "linked"
    assert not is_valid(data), "the linker leaves types to wasmtime, but must not spoil a valid library"
    return "refused"


def is_valid(module):
    try:
        wasmtime.Module.validate(native.engine(), module)
    except wasmtime.WasmtimeError:
        return False
    return True


def read_function(data):
    assert data.endswith(b"".join(instruction.code for instruction in read_body(data).instructions))
    return "read"


def unpack_file(data):
    _, guest = guest_file.unpack(data)
    assert guest_file.unpack(guest_file.pack(guest)[1])[1] == guest
    return "unpacked"


def unpack_contents(data):
    """Few changes to a compressed file get past its decompression."""
    file = zstandard.compress(data)
    assert guest_file.unpack(file)[0] == sha256(data).hexdigest()
    return unpack_file(file)


READERS = (link_library, read_function, unpack_file, unpack_contents)

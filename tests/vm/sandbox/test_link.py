"""What the linker joins, what it refuses, and the numbers that the glue shares with it."""

import re
from importlib.resources import files

import pytest
import wasmtime
from hypothesis import given
from hypothesis import strategies as st

from blocktimer.vm.sandbox import binary, guests, mailbox, native
from blocktimer.vm.sandbox.binary import PAGE, Malformed, Reader, Section
from blocktimer.vm.sandbox.builder import layout
from blocktimer.vm.sandbox.builder.layout import STACK_TOP, Memory
from blocktimer.vm.sandbox.machine import Trapped
from blocktimer.vm.sandbox.mailbox import Header, Stop
from tests.vm.sandbox.libraries import GLUE, Running, compiled, linked

GLUE_TEXT = files("blocktimer.vm.sandbox.builder").joinpath("glue.wat").read_text("utf-8")


def exporting(body):
    return f'(func (export "f") {body})'


def test_libraries_share_functions_data_and_pointers_by_name():
    user = """
        (import "env" "twice" (func $twice (param i32) (result i32)))
        (import "GOT.mem" "number" (global $number (mut i32)))
        (import "GOT.func" "twice" (global $pointer (mut i32)))
        (data (global.get $memory_base) "\\01")
        (func (export "f") (result i32)
            (i32.add (i32.load8_u (global.get $number)) (i32.load8_u (global.get $memory_base)))
            (call $twice)
            (call_indirect (param i32) (result i32) (global.get $pointer)))"""
    provider = """
        (global (export "number") i32 (i32.const 2))
        (data (global.get $memory_base) "\\00\\00\\14")
        (func (export "twice") (param i32) (result i32) (i32.add (local.get 0) (local.get 0)))"""
    running = Running(compiled(user, memory_size=1), compiled(provider, memory_size=3))
    assert running.call("f") == 84
    assert running.heap[STACK_TOP + 64 + 2] == 20


def test_the_earlier_of_two_definitions_wins():
    running = Running(*(exporting(f"(result i32) (i32.const {number})") for number in (1, 2)))
    assert running.call("f") == 1


def test_later_libraries_start_first_and_all_are_relocated_before_any_is_initialised():
    def noting(digit):
        return (
            f"(i32.store (i32.const 0) (i32.add (i32.mul (i32.load (i32.const 0)) (i32.const 10)) {digit}))"
        )

    def library(*digits):
        start, relocate, initialise = (noting(f"(i32.const {digit})") for digit in digits)
        return f"""(func (export "_initialize") {initialise}) (func $start {start}) (start $start)
            (func (export "__wasm_apply_data_relocs") {relocate})"""

    running = Running(library(2, 4, 6), library(1, 3, 5))
    for step in running.linked.start_up:
        running.call(step)
    assert int.from_bytes(running.heap[:4], "little") == 123456


def test_a_function_that_nothing_reaches_leaves_no_trace():
    one, other = (
        linked(compiled(f"(func {unused}) {exporting('nop')}")) for unused in ("", "(param f64) nop")
    )
    assert one.module == other.module


@pytest.mark.parametrize(
    "wanted", ['"wasi_snapshot_preview1" "sched_yield"', '"host" "cross"', '"env" "refuel"']
)
def test_neither_the_system_nor_the_host_nor_the_glue_can_be_called_by_name(wanted):
    running = Running(f"(import {wanted} (func $out)) {exporting('(call $out)')}")
    with pytest.raises(Trapped) as caught:
        running.call("f")
    assert caught.value.why is Stop.NO_SYSTEM


def test_a_library_cannot_take_the_address_of_the_glue():
    text = '(import "GOT.func" "refuel" (global $at i32))' + exporting("(result i32) (global.get $at)")
    assert Running(text).call("f") == 0


SECOND_MEMORY = '(import "machine" "dirty" (memory 1))'
THREE_ZEROS = "(i32.const 0)" * 3
REFUSED = [
    (exporting("(drop (v128.const i64x2 0 0))"), "opcode 0xfd has no price"),
    (exporting("(drop (i32.atomic.load (i32.const 0)))"), "opcode 0xfe has no price"),
    (exporting("(return_call 0)"), "opcode 0x12 has no price"),
    (exporting("(table.copy " + THREE_ZEROS + ")"), "opcode 0xfc0e has no price"),
    (exporting("(local externref)"), "not a number"),
    (exporting("(block (result i32 i32) unreachable) drop drop"), "several results"),
    (exporting("(local " + "i32 " * 50_001 + ")"), "too many locals"),
    (exporting("(param i32) (local i32) (drop (local.get 2))"), "a local that it does not have"),
    (exporting("(local.set 0 (i32.const 0))"), "a local that it does not have"),
    (exporting("(drop (local.tee 0 (i32.const 0)))"), "a local that it does not have"),
    ("(memory 1)", "no section 5"),
    ("(table 1 funcref)", "no section 4"),
    (SECOND_MEMORY + exporting("(i32.store8 1 (i32.const 0) (i32.const 0))"), "past the heap"),
    (SECOND_MEMORY + exporting("(drop (i32.load 1 (i32.const 0)))"), "past the heap"),
    (SECOND_MEMORY + exporting(f"(memory.copy 0 1 {THREE_ZEROS})"), "past the heap"),
    (SECOND_MEMORY + exporting(f"(memory.copy 1 0 {THREE_ZEROS})"), "past the heap"),
    (SECOND_MEMORY + exporting(f"(memory.fill 1 {THREE_ZEROS})"), "past the heap"),
    (SECOND_MEMORY + exporting("(drop (memory.grow 1 (i32.const 0)))"), "past the heap"),
    (exporting("(call_indirect 1 (i32.const 0))"), "second table"),
    ("(global (mut i32) (i32.const 0))", "a constant address"),
    (exporting("(global.set $memory_base (i32.const 0))"), "changes a constant"),
    (
        '(import "machine" "fuel" (global (mut i64)))' + exporting("(global.set 2 (i64.const 9))"),
        "a constant",
    ),
    ('(import "machine" "depth" (global i32))' + exporting("(drop (global.get 2))"), "no library defines"),
    ("(global i32 (i32.mul (i32.const 2) (i32.const 2)))", "more than a sum"),
    ("(global i32 (global.get 2))" + exporting("(drop (global.get 2))"), "no imported global 2"),
    ('(export "base" (global $memory_base))', "no global"),
    (exporting("(drop (global.get 9))"), "no global"),
    (exporting("(call 9)"), "no function"),
    (exporting("(call_indirect (type 9) (i32.const 0))"), "no type 9"),
    ('(import "env" "PyBytes_Size" (func))' + exporting("(call 0)"), "another type"),
    ('(data "passive")', "a fixed place"),
    ('(data (global.get $memory_base) "x")', "outside its library"),
    ('(data (i32.const 0) "")', "outside its library"),
    ("(func) (elem (global.get $table_base) 0)", "outside its library"),
]


@pytest.mark.parametrize(("text", "why"), REFUSED, ids=[why for _, why in REFUSED])
def test_what_could_not_be_metered_or_put_back_is_refused(text, why):
    with pytest.raises(Malformed, match=why):
        linked(compiled(text))


@pytest.mark.parametrize(
    ("file", "why"),
    [
        (compiled("", memory_size=1 << 60), "do not fit"),
        (compiled("", table_size=1 << 68), "does not fill"),
        (compiled("", alignment_bits=7), "wider alignment"),
        (compiled("") + bytes([Section.START, 2, 0, 0]), "longer than its contents"),
        (compiled("(func)")[:-1], "ends too soon"),
        (b"#!/bin/sh\n", "a WebAssembly module"),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_a_damaged_file_is_refused(file, why):
    with pytest.raises(Malformed, match=why):
        linked(file)


@given(st.integers(-(2**63), 2**63 - 1))
def test_numbers_are_read_and_written_as_wasmtime_writes_them(number):
    theirs = wasmtime.wat2wasm(f"(module (global i64 (i64.const {number})))")[14:-1]
    assert binary.signed(number) == theirs
    assert Reader(bytes(theirs)).signed() == number
    assert Reader(binary.unsigned(abs(number))).unsigned() == abs(number)


def test_each_number_in_the_glue_is_that_of_its_namesake():
    namesakes = {
        **vars(layout),
        **vars(mailbox),
        **Stop.__members__,
        **{f"{field.upper()}_AT": getattr(Header, field).offset for field, _ in Header._fields_},
    }
    numbers = re.findall(r"\(global \$(\w+) i32 \(i32\.const (\w+)\)\)", GLUE_TEXT)
    assert len(numbers) == len(GLUE.globals)
    assert {name: int(number, 0) for name, number in numbers} == {
        name: namesakes[name] for name, _ in numbers
    }
    assert re.findall(r"\(memory \$(\w+)", GLUE_TEXT) == [memory.name.lower() for memory in Memory]


def test_each_memory_has_room_for_what_it_holds():
    guest = guests.read(guests.CURRENT)
    assert len(guest.image) // PAGE + guest.terms.memory_pages <= mailbox.MOST_PAGES
    # The scan for marks reads 8 at once.
    assert (mailbox.MOST_PAGES * PAGE >> layout.CHUNK_BITS) + 8 <= layout.DIRTY_PAGES * PAGE
    assert len(bytes(Header())) <= mailbox.MESSAGE_AT
    assert mailbox.MESSAGE_AT + mailbox.LONGEST_MESSAGE <= layout.MAILBOX_PAGES * PAGE


def test_the_real_guest_imports_one_function_and_two_memories():
    imports = native.interpreter(guests.read(guests.CURRENT).module).imports
    assert [(one.name, type(one.type)) for one in imports] == [
        ("cross", wasmtime.FuncType),
        ("heap", wasmtime.MemoryType),
        ("base", wasmtime.MemoryType),
    ]

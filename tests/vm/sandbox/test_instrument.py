"""Fuel, depth and the dirty map, on functions small enough to count by hand."""

from random import Random

import pytest

from blocktimer.vm.sandbox.binary import PAGE
from blocktimer.vm.sandbox.builder import opcodes as op
from blocktimer.vm.sandbox.builder.instrument import FRAME_DEPTH, LOCAL_DEPTH
from blocktimer.vm.sandbox.builder.layout import CHUNK_BITS, STACK_TOP
from blocktimer.vm.sandbox.machine import Trapped
from blocktimer.vm.sandbox.mailbox import Stop
from tests.vm.sandbox.libraries import Running, compiled

CHUNK = 1 << CHUNK_BITS
I32_DIV_U, I32_STORE = 0x6E, 0x36
STORES = {
    "i32.store": 4,
    "i64.store": 8,
    "f32.store": 4,
    "f64.store": 8,
    "i32.store8": 1,
    "i32.store16": 2,
    "i64.store8": 1,
    "i64.store16": 2,
    "i64.store32": 4,
}
NO_ZERO_BYTE = {"i32": "-1", "i64": "-1", "f32": "1.1", "f64": "1.1"}
WRITER = """
    (func (export "store") (param i32 i64) (i64.store (local.get 0) (local.get 1)))
    (func (export "fill") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (local.get 2)))
    (func (export "copy") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2)))
    (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
"""


def price(*opcodes):
    return sum(op.FUEL[opcode] for opcode in opcodes)


def function(body, others=""):
    return Running(f'(func $f (export "f") (param $n i32) (result i32) {body}) {others}')


def stop_of(running, *arguments, **limits):
    with pytest.raises(Trapped) as caught:
        running.call(*arguments, **limits)
    return caught.value.why


@pytest.fixture
def writer():
    """Its heap ends in a page of data, so that putting it back is more than clearing it."""
    data = "".join(f"\\{byte:02x}" for byte in Random(1).randbytes(PAGE))
    return Running(compiled(f'{WRITER} (data (global.get $memory_base) "{data}")', memory_size=PAGE))


def test_straight_code_pays_for_each_instruction():
    running = function("(i32.store (i32.const 0) (local.get $n)) (i32.div_u (local.get $n) (i32.const 7))")
    assert running.call("f", 50) == 7
    assert running.fuel_of("f", 50) == price(
        op.I32_CONST, op.LOCAL_GET, I32_STORE, op.LOCAL_GET, op.I32_CONST, I32_DIV_U, op.END
    )


@pytest.mark.parametrize("rounds", [1, 2, 1000])
def test_a_loop_pays_for_each_round(rounds):
    running = function("(loop (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))) (i32.const 0)")
    each = op.ROUND_FUEL + price(op.LOCAL_GET, op.I32_CONST, op.I32_SUB, op.LOCAL_TEE, op.BR_IF, op.END)
    assert running.fuel_of("f", rounds) == price(op.LOOP) + rounds * each + price(op.I32_CONST, op.END)


def test_only_the_arm_that_runs_is_paid_for():
    running = function("(if (result i32) (local.get $n) (then (i32.const 1)) (else nop nop (i32.const 2)))")
    around = price(op.LOCAL_GET, op.IF, op.END)
    assert running.fuel_of("f", 1) == around + price(op.I32_CONST, op.ELSE)
    assert running.fuel_of("f", 0) == around + price(op.NOP, op.NOP, op.I32_CONST, op.END)


def test_a_branch_pays_for_the_rest_of_its_run_and_not_for_the_runs_that_it_skips():
    running = function("(block (block (br_table 0 1 (local.get $n)) nop) nop nop) (i32.const 0)")
    always = price(op.BLOCK, op.BLOCK, op.LOCAL_GET, op.BR_TABLE, op.NOP, op.END, op.I32_CONST, op.END)
    assert running.fuel_of("f", 1) == always
    assert running.fuel_of("f", 0) == always + price(op.NOP, op.NOP, op.END)


def test_a_call_pays_for_itself_and_its_callee():
    running = function("(call $g)", "(func $g (result i32) (i32.const 3))")
    assert running.fuel_of("f", 0) == price(op.CALL, op.END, op.I32_CONST, op.END)


@pytest.mark.parametrize(("bulk", "opcode"), [("fill", op.MEMORY_FILL), ("copy", op.MEMORY_COPY)])
@pytest.mark.parametrize("size", [0, 1, 70_000])
def test_a_bulk_write_pays_by_its_size(writer, bulk, opcode, size):
    own = price(*[op.LOCAL_GET] * 3, opcode, op.END)
    assert writer.fuel_of(bulk, 100, 7, size) == own + 80 + size


@pytest.mark.parametrize("bulk", ["fill", "copy"])
def test_a_bulk_write_that_cannot_be_paid_for_does_not_begin(writer, bulk):
    assert stop_of(writer, bulk, 0, STACK_TOP + 1, 60_000, fuel=100) is Stop.OUT_OF_FUEL
    assert writer.is_as_base


def test_growth_pays_for_each_page_and_once_for_a_new_machine(writer):
    writer.header.pages_left, writer.header.page_fuel, writer.header.growth_fuel = 5, 1_000, 70_000
    own, before = price(op.LOCAL_GET, op.MEMORY_GROW, op.END), len(writer.heap)
    assert writer.fuel_of("grow", 2) == own + 72_000
    assert writer.call("grow", 4) == -1
    assert writer.fuel_of("grow", 3) == own + 3_000
    assert (len(writer.heap) - before, writer.header.pages_left) == (5 * PAGE, 0)


def test_work_in_a_grown_heap_costs_a_multiple_and_loses_no_remainder(writer):
    writer.header.pages_left, writer.header.surcharge_pages = 9, 3
    plain = writer.fuel_of("fill", 100, 7, 1_000)
    for pages, multiple in ((2, 1), (1, 2), (3, 3)):
        writer.call("grow", pages)
        assert writer.fuel_of("fill", 100, 7, 1_000) == multiple * plain
        writer.call("fill", 100, 7, 1_000, fuel=multiple * plain)
        assert stop_of(writer, "fill", 100, 7, 1_000, fuel=multiple * plain - 1) is Stop.OUT_OF_FUEL


@pytest.mark.parametrize(
    "work",
    [
        "(loop (br 0)) (i32.const 0)",
        "(loop (block (br_table 1 1 (local.get $n)))) (i32.const 0)",
        # 2**20 calls, with no loop and little depth.
        """(if (local.get $n) (then (drop (call $f (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
            (drop (call $f (local.get $n))))) (i32.const 0)""",
    ],
)
def test_long_work_runs_out_of_fuel(work):
    assert stop_of(function(work), "f", 20, fuel=100_000) is Stop.OUT_OF_FUEL


def test_a_loop_stops_at_the_first_round_that_begins_in_debt():
    running = function(
        "(loop (i32.store (i32.const 0) (local.tee $n (i32.add (local.get $n) (i32.const 1)))) (br 0))"
        "(i32.const 0)"
    )
    each = op.ROUND_FUEL + price(
        op.I32_CONST, op.LOCAL_GET, op.I32_CONST, op.I32_ADD, op.LOCAL_TEE, I32_STORE, op.BR, op.END
    )
    for spare, rounds in ((0, 11), (-1, 10)):
        assert stop_of(running, "f", 0, fuel=price(op.LOOP) + 10 * each + spare) is Stop.OUT_OF_FUEL
        assert running.heap[0] == rounds


@pytest.mark.parametrize(
    "call", ["(call $f {})", "(call_indirect (param i32) {} (global.get $table_base))"], ids=["call", "table"]
)
@pytest.mark.parametrize("more_locals", [0, 30])
def test_recursion_has_exactly_its_depth_and_a_return_gives_it_back(call, more_locals):
    deeper = call.format("(i32.sub (local.get $n) (i32.const 1))")
    text = f"""
        (func $f (export "f") (param $n i32) (local {"i64 " * more_locals})
            (if (local.get $n) (then {deeper} {deeper})))
        (elem (global.get $table_base) $f)"""
    running, needed = (
        Running(compiled(text, table_size=1)),
        9 * (FRAME_DEPTH + LOCAL_DEPTH * (1 + more_locals)),
    )
    running.call("f", 8, depth=needed)
    assert stop_of(running, "f", 8, depth=needed - 1) is Stop.TOO_DEEP


@pytest.mark.parametrize(("store", "width"), STORES.items())
@pytest.mark.parametrize("offset", [0, 3 * CHUNK + 1])
def test_each_store_is_put_back_wherever_it_lies_in_a_chunk(store, width, offset):
    kind = store[:3]
    running = function(
        f"({store} offset={offset} (local.get $n) ({kind}.const {NO_ZERO_BYTE[kind]})) (i32.const 0)"
    )
    end = len(running.heap)
    for target in (*range(8 * CHUNK - width, 8 * CHUNK + 1), end - width):
        running.call("f", target - offset)
        assert all(running.heap[target : target + width])
        assert running.machine.restore() == 1
        assert running.is_as_base
    assert running.machine.restore() == 0


def test_the_stores_above_are_all_that_a_library_may_hold():
    assert len(STORES) == len(op.STORED_TYPE)


@pytest.mark.parametrize("bulk", ["fill", "copy"])
@pytest.mark.parametrize(
    ("start", "size", "chunks"),
    [(CHUNK, 0, 0), (CHUNK, CHUNK, 1), (CHUNK, CHUNK + 1, 2), (CHUNK - 1, 2, 2), (1, 20 * CHUNK, 21)],
)
def test_a_bulk_write_marks_just_its_chunks(writer, bulk, start, size, chunks):
    writer.call(bulk, start, STACK_TOP + 1, size)
    assert writer.is_as_base == (size == 0)
    assert writer.machine.restore() == chunks
    assert writer.is_as_base


@pytest.mark.parametrize(("write", "rest"), [("store", [-1]), ("fill", [1, 8]), ("copy", [STACK_TOP, 8])])
@pytest.mark.parametrize("past_the_end", [-7, 0, CHUNK, 1 << 30])
def test_a_write_past_the_heap_leaves_nothing_for_the_next_frame_to_pay(writer, write, rest, past_the_end):
    end = len(writer.heap)
    assert stop_of(writer, write, end + past_the_end, *rest) is Stop.CRASH
    assert writer.is_as_base
    writer.machine.restore()
    writer.call("store", end - 8, -1)
    assert writer.machine.restore() == 1


def scribble(writer, random):
    for _ in range(random.randint(1, 12)):
        # Near the ends of chunks, and of the heap.
        start = len(writer.heap) - CHUNK * random.randrange(40) - random.randrange(-8, 9)
        size = random.choice([1, 9, CHUNK, 3 * CHUNK])
        if random.random() < 0.6:
            writer.call("store", min(start, len(writer.heap) - 8), random.getrandbits(63))
        else:
            writer.call(random.choice(["fill", "copy"]), min(start, len(writer.heap) - size), 77, size)


def test_applying_what_was_saved_gives_the_same_heap_at_the_same_cost(writer):
    machine = writer.machine
    for seed in range(150):
        scribble(writer, Random(seed))
        heap, pieces, saved = writer.heap.tobytes(), machine.written(), machine.read(machine.save(1 << 20))
        chunks = machine.restore()
        assert writer.is_as_base, seed
        machine.write(saved)
        machine.apply(len(saved))
        assert writer.heap.tobytes() == heap, seed
        assert (machine.written(), machine.restore()) == (pieces, chunks), seed
        assert writer.is_as_base, seed


def test_a_save_that_is_too_long_gives_nothing_and_loses_no_mark(writer):
    writer.call("fill", 0, 1, 3 * CHUNK)
    writer.call("store", 9 * CHUNK, 1)
    length = writer.machine.save(1 << 20)
    assert [writer.machine.save(most) for most in (length, length - 1, 0)] == [length, 0, 0]
    assert (writer.machine.written(), writer.machine.restore()) == (2, 4)
    assert writer.is_as_base

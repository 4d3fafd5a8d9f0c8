;; The trusted part of the module. It is not instrumented, so each function here pays for its own work
;; and marks what it writes. It alone sees the mailbox, the dirty map and the base image.
;; The numbers are those of layout.py, and the mailbox's offsets those of mailbox.py.
(module
  (import "host" "cross" (func $cross))
  (import "env" "PyBytes_AsString" (func $bytes_start (param i32) (result i32)))
  (import "env" "PyBytes_Size" (func $bytes_length (param i32) (result i32)))
  (import "env" "PyBytes_FromStringAndSize" (func $new_bytes (param i32 i32) (result i32)))
  (import "env" "PyObject_CallOneArg" (func $call_python (param i32 i32) (result i32)))
  (import "env" "_Py_SetImmortal" (func $set_immortal (param i32)))
  (import "machine" "heap" (memory $heap 1))
  (import "machine" "base" (memory $base 1))
  (import "machine" "dirty" (memory $dirty 1))
  (import "machine" "mailbox" (memory $mailbox 1))
  (import "machine" "stack_pointer" (global $stack_pointer (mut i32)))
  (import "machine" "fuel" (global $fuel (mut i64)))
  (import "machine" "depth" (global $depth (mut i32)))
  (import "machine" "stop" (global $stop (mut i32)))

  (global $STACK_TOP i32 (i32.const 0x100000))
  (global $CHUNK_BITS i32 (i32.const 9))
  (global $FUEL_AT i32 (i32.const 0))
  (global $LENGTH_AT i32 (i32.const 8))
  (global $DEPTH_AT i32 (i32.const 12))
  (global $PAGES_LEFT_AT i32 (i32.const 16))
  (global $ANSWERED_AT i32 (i32.const 20))
  (global $ASKED_TO_GROW_AT i32 (i32.const 24))
  (global $PAGE_FUEL_AT i32 (i32.const 28))
  (global $GROWTH_FUEL_AT i32 (i32.const 32))
  (global $SURCHARGE_PAGES_AT i32 (i32.const 36))
  (global $SPARE_FUEL_AT i32 (i32.const 40))
  (global $MESSAGE_AT i32 (i32.const 64))
  (global $LONGEST_MESSAGE i32 (i32.const 0x800000))
  (global $CRASH i32 (i32.const 0))
  (global $OUT_OF_FUEL i32 (i32.const 1))
  (global $NOT_ANSWERED i32 (i32.const 4))
  (global $HOST_HAS_NO_MEMORY i32 (i32.const 5))

  ;; A large heap misses the processor's caches, so all work in it costs a multiple of its price.
  ;; $fuel counts in that multiple, and what the division leaves over waits in the mailbox.

  (func $multiple (result i64) (local $step i32)
    (if (i32.eqz (local.tee $step (i32.load $mailbox (global.get $SURCHARGE_PAGES_AT)))) (then (return (i64.const 1))))
    (i64.extend_i32_u
      (i32.add (i32.const 1) (i32.div_u (i32.sub (memory.size $heap) (memory.size $base)) (local.get $step)))))

  (func $set_fuel (param $amount i64)
    (global.set $fuel (i64.div_u (local.get $amount) (call $multiple)))
    (i64.store $mailbox (global.get $SPARE_FUEL_AT) (i64.rem_u (local.get $amount) (call $multiple))))

  (func $all_fuel (result i64)
    (i64.add (i64.mul (global.get $fuel) (call $multiple)) (i64.load $mailbox (global.get $SPARE_FUEL_AT))))

  ;; Instructions whose price depends on their size.

  (func $pay (param $amount i64)
    (global.set $fuel (i64.sub (global.get $fuel) (local.get $amount)))
    (if (i64.lt_s (global.get $fuel) (i64.const 0)) (then unreachable)))

  (func $pay_for_bytes (param $count i32)
    (call $pay (i64.add (i64.const 80) (i64.extend_i32_u (local.get $count)))))

  ;; Called after a write, which has shown that the range is inside the heap.
  (func $mark (param $start i32) (param $count i32) (local $chunk i32) (local $last i32)
    (if (i32.eqz (local.get $count)) (then return))
    (local.set $chunk (i32.shr_u (local.get $start) (global.get $CHUNK_BITS)))
    (local.set $last
      (i32.shr_u (i32.sub (i32.add (local.get $start) (local.get $count)) (i32.const 1)) (global.get $CHUNK_BITS)))
    (loop $each
      (i32.store8 $dirty (local.get $chunk) (i32.const 1))
      (local.set $chunk (i32.add (local.get $chunk) (i32.const 1)))
      (br_if $each (i32.le_u (local.get $chunk) (local.get $last)))))

  (func (export "glue#copy") (param $to i32) (param $from i32) (param $count i32)
    (call $pay_for_bytes (local.get $count))
    (memory.copy $heap $heap (local.get $to) (local.get $from) (local.get $count))
    (call $mark (local.get $to) (local.get $count)))

  (func (export "glue#fill") (param $to i32) (param $byte i32) (param $count i32)
    (call $pay_for_bytes (local.get $count))
    (memory.fill $heap (local.get $to) (local.get $byte) (local.get $count))
    (call $mark (local.get $to) (local.get $count)))

  (func (export "glue#grow") (param $pages i32) (result i32) (local $left i32) (local $before i32)
    (i32.store $mailbox (global.get $ASKED_TO_GROW_AT) (i32.const 1))
    (local.set $left (i32.load $mailbox (global.get $PAGES_LEFT_AT)))
    (if (i32.gt_u (local.get $pages) (local.get $left)) (then (return (i32.const -1))))
    (global.set $fuel (call $all_fuel))
    ;; A heap cannot shrink, so the first growth pays for a new machine.
    (if (i32.eq (memory.size $heap) (memory.size $base))
      (then (call $pay (i64.load32_u $mailbox (global.get $GROWTH_FUEL_AT)))))
    (call $pay (i64.mul (i64.extend_i32_u (local.get $pages)) (i64.load32_u $mailbox (global.get $PAGE_FUEL_AT))))
    (i32.store $mailbox (global.get $PAGES_LEFT_AT) (i32.sub (local.get $left) (local.get $pages)))
    (local.set $before (memory.grow $heap (local.get $pages)))
    ;; Another node may have the memory, so the guest must not learn of this.
    (if (i32.lt_s (local.get $before) (i32.const 0))
      (then (global.set $stop (global.get $HOST_HAS_NO_MEMORY)) unreachable))
    (call $set_fuel (global.get $fuel))
    (local.get $before))

  ;; Messages. The host charges for them. A call into Python changes $depth, so it is set before each.

  ;; Copies a `bytes` object to the mailbox. Of one that is too long, only the length arrives.
  (func $send (param $object i32) (param $depth_left i32) (result i32) (local $length i32)
    (global.set $depth (local.get $depth_left))
    (local.set $length (call $bytes_length (local.get $object)))
    (if (i32.lt_s (local.get $length) (i32.const 0)) (then (return (i32.const 0))))
    (global.set $depth (local.get $depth_left))
    (if (i32.le_u (local.get $length) (global.get $LONGEST_MESSAGE))
      (then (memory.copy $mailbox $heap
        (global.get $MESSAGE_AT) (call $bytes_start (local.get $object)) (local.get $length))))
    (i32.store $mailbox (global.get $LENGTH_AT) (local.get $length))
    (i32.store $mailbox (global.get $DEPTH_AT) (local.get $depth_left))
    (i64.store $mailbox (global.get $FUEL_AT) (call $all_fuel))
    (i32.const 1))

  ;; The mailbox's message as a new `bytes` object, or null if Python has no memory for it.
  (func $receive (param $depth_left i32) (result i32) (local $length i32) (local $object i32) (local $start i32)
    (call $set_fuel (i64.load $mailbox (global.get $FUEL_AT)))
    (local.set $length (i32.load $mailbox (global.get $LENGTH_AT)))
    (global.set $depth (local.get $depth_left))
    (local.set $object (call $new_bytes (i32.const 0) (local.get $length)))
    (if (i32.eqz (local.get $object)) (then (return (i32.const 0))))
    (global.set $depth (local.get $depth_left))
    (local.set $start (call $bytes_start (local.get $object)))
    (memory.copy $heap $mailbox (local.get $start) (global.get $MESSAGE_AT) (local.get $length))
    (call $mark (local.get $start) (local.get $length))
    (local.get $object))

  ;; Python's one way out: a built-in function from bytes to bytes.
  (func (export "ask_host") (param $self i32) (param $question i32) (result i32) (local $depth_left i32)
    (local.set $depth_left (global.get $depth))
    (if (i32.eqz (call $send (local.get $question) (local.get $depth_left))) (then (return (i32.const 0))))
    (i32.store $mailbox (global.get $ANSWERED_AT) (i32.const 0))
    (call $cross)
    (if (i32.eqz (i32.load $mailbox (global.get $ANSWERED_AT)))
      (then (global.set $stop (global.get $NOT_ANSWERED)) unreachable))
    (call $receive (local.get $depth_left)))

  ;; Calls a Python function with the mailbox's message, and leaves its result there.
  (func (export "run") (param $function i32)
    (global.set $stack_pointer (global.get $STACK_TOP))
    (call $resume (local.get $function)))

  ;; The same after a trap, on top of the stack that the trap left.
  (func $resume (export "resume") (param $function i32) (local $depth_left i32) (local $object i32)
    (global.set $stop (global.get $CRASH))
    (local.set $depth_left (i32.load $mailbox (global.get $DEPTH_AT)))
    (local.set $object (call $receive (local.get $depth_left)))
    (if (i32.eqz (local.get $object)) (then unreachable))
    (global.set $depth (local.get $depth_left))
    (local.set $object (call $call_python (local.get $function) (local.get $object)))
    (if (i32.eqz (local.get $object)) (then unreachable))
    (if (i32.eqz (call $send (local.get $object) (local.get $depth_left))) (then unreachable)))

  (func (export "why_stopped") (result i32)
    (select (global.get $OUT_OF_FUEL) (global.get $stop)
      (i32.and (i64.lt_s (global.get $fuel) (i64.const 0)) (i32.lt_u (global.get $stop) (global.get $NOT_ANSWERED)))))

  ;; For the builder, which calls C functions one by one.

  (func (export "refuel")
    (call $set_fuel (i64.load $mailbox (global.get $FUEL_AT)))
    (global.set $depth (i32.load $mailbox (global.get $DEPTH_AT))))

  (func (export "make_immortal") (param $self i32) (param $object i32) (result i32)
    (call $set_immortal (local.get $object))
    (local.get $object))

  ;; The dirty map, as runs of chunks. Only a heap that has not grown is saved or put back.

  (func $chunks (result i32)
    (i32.shl (memory.size $base) (i32.sub (i32.const 16) (global.get $CHUNK_BITS))))

  ;; The first dirty chunk from this one on, or a number past the last.
  (func $run_start (param $chunk i32) (result i32) (local $end i32) (local $eight i64)
    (local.set $end (call $chunks))
    (loop $scan
      (if (i32.ge_u (local.get $chunk) (local.get $end)) (then (return (local.get $chunk))))
      (if (i64.eqz (local.tee $eight (i64.load $dirty (local.get $chunk))))
        (then
          (local.set $chunk (i32.add (local.get $chunk) (i32.const 8)))
          (br $scan))))
    (i32.add (local.get $chunk) (i32.wrap_i64 (i64.shr_u (i64.ctz (local.get $eight)) (i64.const 3)))))

  ;; Sets the run's marks to $mark, and gives the first chunk after it. A store past the heap's end leaves a mark
  ;; there before it traps. That mark outlives its frame, so it must never join a run.
  (func $run_end (param $chunk i32) (param $mark i32) (result i32)
    (loop $scan
      (i32.store8 $dirty (local.get $chunk) (local.get $mark))
      (local.set $chunk (i32.add (local.get $chunk) (i32.const 1)))
      (br_if $scan
        (i32.and (i32.load8_u $dirty (local.get $chunk)) (i32.lt_u (local.get $chunk) (call $chunks)))))
    (local.get $chunk))

  ;; A store marks only its first byte, so a run reaches 8 bytes into the next chunk.
  (func $run_bytes (param $start i32) (param $end i32) (result i32)
    (if (result i32) (i32.lt_u (local.get $end) (call $chunks))
      (then (i32.add (i32.shl (i32.sub (local.get $end) (local.get $start)) (global.get $CHUNK_BITS)) (i32.const 8)))
      (else (i32.shl (i32.sub (call $chunks) (local.get $start)) (global.get $CHUNK_BITS)))))

  ;; Makes the heap the base image again, and counts the chunks that this took.
  (func (export "restore") (result i32) (local $start i32) (local $end i32) (local $at i32) (local $count i32)
    (loop $each
      (local.set $start (call $run_start (local.get $end)))
      (if (i32.lt_u (local.get $start) (call $chunks))
        (then
          (local.set $end (call $run_end (local.get $start) (i32.const 0)))
          (local.set $at (i32.shl (local.get $start) (global.get $CHUNK_BITS)))
          (memory.copy $heap $base (local.get $at) (local.get $at) (call $run_bytes (local.get $start) (local.get $end)))
          (local.set $count (i32.add (local.get $count) (i32.sub (local.get $end) (local.get $start))))
          (br $each))))
    (local.get $count))

  ;; Lists each run in the mailbox as (start, end, bytes). Gives the length, or 0 if it is over $most.
  (func (export "save") (param $most i32) (result i32)
    (local $start i32) (local $end i32) (local $bytes i32) (local $length i32) (local $at i32)
    (loop $each
      (local.set $start (call $run_start (local.get $end)))
      (if (i32.lt_u (local.get $start) (call $chunks))
        (then
          (local.set $end (call $run_end (local.get $start) (i32.const 1)))
          (local.set $bytes (call $run_bytes (local.get $start) (local.get $end)))
          (local.set $at (i32.add (global.get $MESSAGE_AT) (local.get $length)))
          (local.set $length (i32.add (local.get $length) (i32.add (local.get $bytes) (i32.const 8))))
          (if (i32.gt_u (local.get $length) (local.get $most)) (then (return (i32.const 0))))
          (i32.store $mailbox (local.get $at) (local.get $start))
          (i32.store $mailbox offset=4 (local.get $at) (local.get $end))
          (memory.copy $mailbox $heap (i32.add (local.get $at) (i32.const 8))
            (i32.shl (local.get $start) (global.get $CHUNK_BITS)) (local.get $bytes))
          (br $each))))
    (local.get $length))

  ;; Undoes `save`. The same chunks become dirty, so that a frame costs the same with and without it.
  (func (export "apply") (param $length i32)
    (local $at i32) (local $start i32) (local $end i32) (local $to i32) (local $bytes i32)
    (local.set $at (global.get $MESSAGE_AT))
    (loop $each
      (local.set $start (i32.load $mailbox (local.get $at)))
      (local.set $end (i32.load $mailbox offset=4 (local.get $at)))
      (local.set $to (i32.shl (local.get $start) (global.get $CHUNK_BITS)))
      (local.set $bytes (call $run_bytes (local.get $start) (local.get $end)))
      (memory.copy $heap $mailbox (local.get $to) (i32.add (local.get $at) (i32.const 8)) (local.get $bytes))
      (call $mark (local.get $to) (i32.shl (i32.sub (local.get $end) (local.get $start)) (global.get $CHUNK_BITS)))
      (local.set $at (i32.add (local.get $at) (i32.add (local.get $bytes) (i32.const 8))))
      (br_if $each (i32.lt_u (i32.sub (local.get $at) (global.get $MESSAGE_AT)) (local.get $length)))))

  ;; How many 4 KiB pieces of the base image have a write in them. The system holds a copy of each.
  (func (export "written") (result i32) (local $chunk i32) (local $count i32)
    (loop $each
      (local.set $chunk (call $run_start (local.get $chunk)))
      (if (i32.lt_u (local.get $chunk) (call $chunks))
        (then
          (local.set $count (i32.add (local.get $count) (i32.const 1)))
          (local.set $chunk (i32.add (i32.or (local.get $chunk) (i32.const 7)) (i32.const 1)))
          (br $each))))
    (local.get $count)))

;; All the operating system that the guest has: no files, no environment, a stopped clock and no entropy.
;; It is linked before libc and instrumented like it. Any other call to the system traps.
(module
  (import "env" "memory" (memory 1))
  (import "GOT.mem" "errno" (global $errno i32))
  (global $BAD_DESCRIPTOR i32 (i32.const 8))

  (func $zero (param $start i32) (param $count i32)
    (memory.fill (local.get $start) (i32.const 0) (local.get $count)))

  ;; With no folder open, libc itself answers that each path is missing.
  (func (export "wasi:cli/environment@0.2.0#get-environment") (export "wasi:filesystem/preopens@0.2.0#get-directories")
    (param $list i32)
    (call $zero (local.get $list) (i32.const 8)))

  (func $no_descriptor (result i32)
    (i32.store (global.get $errno) (global.get $BAD_DESCRIPTOR))
    (i32.const -1))
  (func (export "close") (param i32) (result i32) (call $no_descriptor))
  (func (export "fstat") (param i32 i32) (result i32) (call $no_descriptor))
  (func (export "fcntl") (export "read") (export "write") (param i32 i32 i32) (result i32) (call $no_descriptor))
  (func (export "isatty") (param i32) (result i32) (drop (call $no_descriptor)) (i32.const 0))

  (func (export "wasi:clocks/monotonic-clock@0.2.0#now") (result i64) (i64.const 0))
  (func (export "wasi:clocks/wall-clock@0.2.0#now") (param $time i32)
    (call $zero (local.get $time) (i32.const 12)))
  (func (export "clock_gettime") (export "clock_getres") (param $clock i32) (param $time i32) (result i32)
    (call $zero (local.get $time) (i32.const 12))
    (i32.const 0))

  (func (export "getentropy") (param $start i32) (param $count i32) (result i32)
    (call $zero (local.get $start) (local.get $count))
    (i32.const 0))
  ;; libc asks once, for its stack canary, and gets the zeros at address 0.
  (func (export "wasi:random/random@0.2.0#get-random-bytes") (param $count i64) (param $list i32)
    (i32.store (local.get $list) (i32.const 0))
    (i32.store offset=4 (local.get $list) (i32.wrap_i64 (local.get $count))))

  (func (export "getpid") (result i32) (i32.const 1)))

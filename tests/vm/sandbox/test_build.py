"""The first use: building the guest and caching it, and all that can go wrong on the way."""

import ast
import os
import pty
import re
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
import wasmtime
import zstandard

from blocktimer.primitives.errors import Incompatible, InvalidInput, StorageError
from blocktimer.vm.sandbox import cache, guest_file, guests, native
from blocktimer.vm.sandbox.builder import assemble, parts
from blocktimer.vm.sandbox.builder.sources import Sources
from tests.trust.processes import ROOT, run_python
from tests.vm.sandbox.caches import sharing_native_code

RUN = ["-m", "blocktimer", "run", ROOT / "examples/heartbeat.py", "--blocks", "11", "--executor", "sandbox"]
SMALL_MODULE = bytes(wasmtime.wat2wasm('(module (func (export "f")))'))


@pytest.fixture(scope="module")
def file():
    return guests.find(guests.CURRENT).read_bytes()


@pytest.fixture
def empty(file, tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path))
    return tmp_path


def started(folder, stderr=subprocess.PIPE, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src"), cache.VARIABLE: str(folder)} | variables
    return subprocess.Popen(
        [sys.executable, *RUN],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        # A shell's background job ignores Ctrl-C, and so would this.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def names_in(folder):
    return {path.name for path in folder.iterdir()} - {"lock"}


def test_after_a_killed_build_two_at_once_build_the_pinned_guest_once(file, tmp_path):
    with started(sharing_native_code(tmp_path)) as killed:
        assert "Building the sandbox" in killed.stderr.readline()
        killed.kill()
    (tmp_path / "guests/unfinished").write_bytes(file[:1000])
    (tmp_path / f"guests/{guests.CURRENT}.guest").write_bytes(file[:-1000])

    runs = [started(tmp_path, PYTHONHASHSEED=seed) for seed in ("1", "2")]
    outputs, logs = zip(*(run.communicate() for run in runs), strict=True)

    assert [run.returncode for run in runs] == [0, 0], logs
    assert outputs[0] == outputs[1]
    assert [line for line in "".join(logs).splitlines() if "waiting" not in line] == [
        "Building the sandbox: this is done once, and can take a minute."
    ]
    assert names_in(tmp_path / "guests") == {f"{guests.CURRENT}.guest"}
    assert guest_file.unpack((tmp_path / f"guests/{guests.CURRENT}.guest").read_bytes())[0] == guests.CURRENT


def test_a_terminal_gets_a_bar_and_ctrl_c_ends_the_build_quietly(tmp_path):
    screen, terminal = pty.openpty()
    with (
        started(tmp_path, terminal, TERM="xterm", NO_COLOR="") as run,
        os.fdopen(screen, "rb", buffering=0) as display,
    ):
        os.close(terminal)
        shown = b""
        while "━".encode() not in shown:
            shown += display.read(1000)
        run.send_signal(signal.SIGINT)
        with suppress(OSError):
            while more := display.read(1000):
                shown += more
    assert run.returncode == 130
    assert b"linking" in shown
    assert b"Traceback" not in shown
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l"), "the cursor stays hidden"
    assert names_in(tmp_path / "guests") == set()


def test_a_build_with_another_hash_is_not_kept_and_names_make_guest(empty, file, monkeypatch):
    monkeypatch.setattr(assemble, "build_guest", lambda: guest_file.unpack(file)[1])
    monkeypatch.setattr(guests, "CURRENT", "0" * 64)
    with pytest.raises(Incompatible, match="run `make guest`"):
        guests.read(guests.CURRENT)
    assert names_in(empty / "guests") == set()


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: b"",
        lambda file: file[: len(file) // 2],
        lambda file: file[:4] + bytes(100) + file[104:],
        lambda file: zstandard.compress(b"\x80"),
        lambda file: zstandard.compress(
            b"\x81\xa5terms\x81\xa5calls\x91\x95\xa0\x90\0\xc2" + b"\x91" * 10**5
        ),
    ],
    ids=["empty", "half", "overwritten", "no fields", "deeply nested"],
)
def test_a_damaged_guest_counts_as_absent_and_can_be_added_again(empty, file, damage):
    guests.add(file)
    guests.find(guests.CURRENT).write_bytes(damage(file))
    assert not guests.has(guests.CURRENT)
    with pytest.raises(InvalidInput, match="get the file again"):
        guests.add(damage(file))
    assert guests.has(guests.add(file))


@pytest.mark.parametrize("kept", [0, 100, -1])
def test_damaged_native_code_is_compiled_again_and_never_loaded(empty, kept):
    native.interpreter(SMALL_MODULE)
    (path,) = (empty / "native").glob("*.cwasm")
    whole = path.read_bytes()
    path.unlink()
    path.write_bytes(whole[:kept])
    assert [export.name for export in native.interpreter(SMALL_MODULE).exports] == ["f"]
    assert path.read_bytes() == whole


def test_a_cache_that_has_the_code_is_not_written(empty):
    native.interpreter(SMALL_MODULE)
    (empty / "native/lock").unlink(missing_ok=True)
    (empty / "native/lock").mkdir()
    assert native.interpreter(SMALL_MODULE).exports


def test_native_code_that_anyone_could_have_written_is_refused(empty):
    native.interpreter(SMALL_MODULE)
    (empty / "native").chmod(0o777)
    for module in (SMALL_MODULE, bytes(wasmtime.wat2wasm("(module)"))):
        with pytest.raises(StorageError, match=r"another user can write.*set BLOCKTIMER_CACHE"):
            native.interpreter(module)


def test_a_cache_that_has_the_guest_is_not_written(empty, file):
    guests.add(file)
    (lock := empty / "guests" / "lock").unlink(missing_ok=True)
    lock.mkdir()  # Stands for a read-only folder, which root could write to.
    assert guests.add(file) == guests.CURRENT


@pytest.mark.parametrize(
    "terms",
    [
        {"calls": [["_write", ["call", "key", "value"], 3, False]]},
        {"context_fields": ["rules.__class__"]},
        {"trigger_fields": ["from_a_later_release"]},
        {"fuel_per_cycle": 0},
        {"depth": 1 << 30},
    ],
)
def test_a_guest_with_terms_that_this_host_cannot_keep_is_refused(empty, file, terms):
    contents = msgspec.msgpack.decode(zstandard.decompress(file))
    contents["terms"] |= terms
    with pytest.raises(InvalidInput, match="upgrade blocktimer"):
        guests.add(zstandard.compress(msgspec.msgpack.encode(contents)))


def test_a_guest_that_is_no_module_is_refused(empty):
    with pytest.raises(Incompatible, match="wasmtime refuses this guest"):
        native.interpreter(SMALL_MODULE[:-1])


def test_a_cache_that_cannot_be_made_is_reported_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    run = run_python(*RUN, BLOCKTIMER_CACHE=str(tmp_path / "file"))
    assert run.returncode == 1
    assert re.fullmatch(r"error: cannot write to the cache .*; set BLOCKTIMER_CACHE .*\n", run.stderr)


def test_a_full_disk_leaves_no_part_of_a_file(empty, file):
    (empty / "guests").mkdir()
    (empty / "guests/unfinished").symlink_to("/dev/full")
    with pytest.raises(StorageError, match=r"No space left.*set BLOCKTIMER_CACHE"):
        guests.add(file)
    assert names_in(empty / "guests") == set()
    assert guests.has(guests.add(file))


@pytest.mark.parametrize("package", ["componentize_py", "wasmtime", "zstandard"])
def test_a_missing_package_names_the_extra(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(Incompatible, match=r'pip install "\.\[sandbox\]"'):
        guests.read(guests.CURRENT)


def pretend_installed(folder, package, version, record=""):
    (info := folder / f"{package.replace('-', '_')}-{version}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")
    (info / "RECORD").write_text(record)


@pytest.mark.parametrize(
    ("package", "version", "record"),
    [
        (parts.CPYTHON, "0.24.0", ""),
        (parts.CPYTHON, parts.RELEASES[parts.CPYTHON], ""),
        (parts.SDK, "0.1.5", ""),
        (parts.SDK, parts.RELEASES[parts.SDK], "cowboy_sdk/lost.py,,\n"),
    ],
)
def test_a_wrong_or_damaged_part_names_the_release_to_install(empty, monkeypatch, package, version, record):
    pretend_installed(empty, package, version, record)
    monkeypatch.syspath_prepend(empty)
    with pytest.raises(Incompatible, match=f"--force-reinstall {package}=={parts.RELEASES[package]}"):
        guests.read(guests.CURRENT)


def test_another_wasmtime_names_the_release_to_install(tmp_path, monkeypatch):
    pretend_installed(tmp_path, "wasmtime", "44.0.0")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Incompatible, match=f'not 44.0.0; run: pip install "wasmtime=={native.WASMTIME}'):
        native.engine.__wrapped__()


def test_the_extra_installs_the_releases_that_the_build_asks_for():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    wanted = {f"{package}=={release}" for package, release in parts.RELEASES.items()}
    wanted.add(f"wasmtime>={native.WASMTIME},<{int(native.WASMTIME) + 1}")
    assert wanted <= {*extras["sandbox"], *extras["cowboy"]}


def imports_of(source):
    """Also those inside functions, which booting would not try."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)


def test_the_guests_modules_import_only_what_the_guest_is_given():
    given, source = Sources({}), Path(guests.__file__).parents[3]
    modules = [".".join(path.relative_to(source).with_suffix("").parts) for path in source.rglob("*.py")]
    ours = {name: found[0] for name in modules if (found := given.find(name))}
    assert {"blocktimer.vm.sandbox.guest.entry", "blocktimer.vm.actor.dispatch"} <= ours.keys()

    def is_given(module, member):
        if module.partition(".")[0] in sys.stdlib_module_names:
            return True
        # The host's packages are there, but empty.
        return given.find(f"{module}.{member}") or (given.find(module) or [b""])[0]

    assert [
        (name, wanted) for name, text in ours.items() for wanted in imports_of(text) if not is_given(*wanted)
    ] == []

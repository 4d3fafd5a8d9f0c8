"""A real `pytest --cov` and `coverage run`. Plain Python, on the same file, says what they should report."""

import json

import pytest

from tests.debugging.actors import ORACLE, line_of, python, write

SHAPES = '''\
"""Each kind of statement that the meter rewrites."""
from contextlib import suppress

LIMIT: int = 3
if LIMIT > 5:
    LIMIT = 5


class _Box:
    size: int = 0

    def grow(self, by):
        """Returns itself."""
        self.size += by
        return self


def _passed(function):
    return function


def _numbers(count):
    try:
        for number in range(count):
            yield number
    finally:
        count = 0


@_passed
def _fall_off(number):
    if number:
        abs(number)


def _unused():
    return 1


def _errors(number):
    try:
        if number == 1:
            raise KeyError(number)
        result = 10 // number
    except KeyError:
        return -1
    except ZeroDivisionError:
        result = 0
    else:
        result += 1
    finally:
        number = 0
    try:
        if result > 100:
            return str(result)
    finally:
        result = None
    with suppress(ValueError), suppress(KeyError):
        if number == 0:
            int("x")
        result = 1
    return result


def go(payload):
    number, total = int(payload), 0
    while total < number:
        total += 1
        if total == 2:
            continue
        if total > 50:
            break
    else:
        total = sum(
            item * 2
            for item in _numbers(number)
            if item
        )
    for item in [lambda: 1, lambda: 2][:number]:
        total += item()
    while True:
        if total >= 0:
            break
    match number:
        case 0 | 1:
            total = _Box().grow(1).size
        case 7:
            total = 7
        case other if other > 2:
            total = [other + one for one in range(LIMIT)]
    _fall_off(number)
    _errors(number)
    if number == 99:
        return b"rare"
    elif number:
        return str(total).encode()
'''
DRIVER = """
import sys
from pathlib import Path

from blocktimer import Chain

import plain

chain = Chain()
actor = chain.deploy(Path("actor.py"))
for payload in sys.argv[1:]:
    assert chain.call(actor, "go", payload).output == (plain.go(payload) or b"")
"""


def report_in(folder):
    return json.loads((folder / "coverage.json").read_text())["files"]


@pytest.mark.parametrize(("options", "payloads"), [([], "3"), (["--branch"], "0 2 3 60")])
def test_coverage_run_reports_of_an_actor_what_it_does_of_plain_python(tmp_path, options, payloads):
    write(tmp_path, {"actor.py": SHAPES, "plain.py": SHAPES, "drive.py": DRIVER})
    run = python(tmp_path, "-m", "coverage", "run", "--source=.", *options, "drive.py", *payloads.split())
    assert (run.returncode, run.stderr) == (0, "")
    python(tmp_path, "-m", "coverage", "json")
    actor, plain = (report_in(tmp_path)[name] for name in ("actor.py", "plain.py"))
    assert plain["missing_lines"]
    for part in ("executed_lines", "missing_lines", "missing_branches"):
        assert actor.get(part) == plain.get(part), part


MAIN = """\
from parts import rules

PERIOD = 5


def init(payload):
    pvm_host.schedule_timer(pvm_host.block_height() + PERIOD, b"")


def handle_timer(payload):
    rules.judge(pvm_host.block_height())


def forecast_only(payload):
    return b""  # forecast only
"""
RULES = """\
LATE = 100


def judge(height):
    if height > LATE:  # branch
        return "late"  # late
    return "early"
"""
TESTS = """
import os
from pathlib import Path

from blocktimer import Chain
from blocktimer.primitives import cbor


def test_a_fire(chain):
    # A chain that is not followed has loaded the modules, and they are kept.
    warm = Chain()
    with warm._ledger.showings.off():
        warm.deploy(Path("actors/beat"))
    beat = chain.deploy(Path("actors/beat"))
    chain.advance(10)
    chain.profile(beat, "forecast_only")


def test_a_continuation(chain):
    os.chdir("actors")
    oracle = chain.deploy(Path("oracle.py"))
    os.chdir("..")
    chain.call(oracle, "fetch", cbor.encode("plain"))
    while jobs := chain.jobs():
        chain.reply(jobs[0], 1)


def test_the_same_text_in_two_files(chain):
    first, second = (chain.deploy(Path(f"actors/{name}/twin.py")) for name in "ab")
    chain.call(first, "go")


def test_text_and_a_file_that_coverage_cannot_read(chain):
    Path("wide.py").write_text("def go(payload):\\n    pass\\n", "utf-16")
    chain.call(chain.deploy(Path("wide.py")), "go")
    chain.call(chain.deploy("def go(payload):\\n    print(1)"), "go")
"""


def test_pytest_cov_measures_bodies_fires_modules_and_continuations(tmp_path):
    twin = "def go(payload):\n    pass\n"
    files = {"beat/main.py": MAIN, "beat/parts/rules.py": RULES, "oracle.py": ORACLE}
    files |= {"a/twin.py": twin, "b/twin.py": twin}
    write(tmp_path, {"test_actors.py": TESTS, **{f"actors/{name}": text for name, text in files.items()}})
    run = python(tmp_path, "-m", "pytest", "--cov=.", "--cov-branch", "--cov-report=json", "-W", "error")
    assert run.returncode == 0, run.stdout
    report = report_in(tmp_path)
    missing = {name: report[f"actors/{name}"]["missing_lines"] for name in files}
    unreached = ("ratio", "before", "nested", "never", "between", "calls nested", "turn", "after", "last")
    handler = line_of(ORACLE, "never") - 1
    assert missing == {
        "beat/main.py": [line_of(MAIN, "forecast only")],
        "beat/parts/rules.py": [line_of(RULES, "late")],
        "oracle.py": sorted([handler, *(line_of(ORACLE, comment) for comment in unreached)]),
        "a/twin.py": [],
        "b/twin.py": [2],
    }
    assert report["actors/beat/parts/rules.py"]["missing_branches"] == [[5, 6]]
    # Each branch that is missed leads to a line that is, so the halves have added and lost none.
    branches = report["actors/oracle.py"]["missing_branches"]
    taken = ("before", "between", "calls nested", "turn", "after", "last")
    assert [target for _, target in branches] == [line_of(ORACLE, comment) for comment in taken]
    assert "wide.py" not in report

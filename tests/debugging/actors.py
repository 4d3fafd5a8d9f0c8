"""Actors to debug, and a way to name their lines by a comment."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import blocktimer

ORACLE = '''\
from cowboy_sdk import actor, capture, public, runner


def ratio(number):
    return 100 // number  # ratio


@actor
class Oracle:
    @public
    @runner.continuation
    async def fetch(self, mode):
        """Three parts."""
        ctx = capture()
        # A comment and a blank line, which the SDK drops.

        ctx.mode = mode  # first part
        if mode == "before":
            raise ValueError("too soon")  # before
        ctx.first = await runner.http(  # first await
            "https://example.com/" + str(1 // (mode != "argument")),

            method="GET",
        )

        def half(number):
            """A docstring of
            several lines.

            else:
            """
            return 1 // number  # nested

        try:  # second part
            kind = {
                "mode": ctx.mode,
            }["mode"]
        except KeyError:
            kind = None  # never
        else:
            pass
        finally:
            pass
        if kind == "between":
            raise ValueError("halfway")  # between
        elif kind == "nested":
            half(0)  # calls nested
        else:
            while kind == "endless":  # endless
                kind = "endless"  # turn
        ctx.second = await runner.http("https://example.com/2")  # second await
        match ctx.mode:  # third part
            case "after":
                ratio(0)  # after
            case _:
                self.storage["done"] = True  # done
        if ctx.mode == "last":  # last branch
            self.storage["last"] = True  # last
'''


def line_of(text, comment):
    [number] = [number for number, line in enumerate(text.split("\n"), 1) if line.endswith(f"  # {comment}")]
    return number


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))


def python(folder, *arguments, typed=(), **environment):
    """Run Python in a folder, as someone would who has only installed blocktimer and pytest-cov."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("COVERAGE_", "PYTEST_", "PYTHONBREAKPOINT"))
    }
    own = {
        "PYTHONPATH": str(Path(blocktimer.__file__).parents[1]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_PLUGINS": "blocktimer.testing,pytest_cov.plugin",
        "HOME": str(folder),  # No .pdbrc.
    }
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=inherited | own | environment,
        input="".join(f"{line}\n" for line in typed),
        capture_output=True,
        text=True,
        timeout=120,
    )

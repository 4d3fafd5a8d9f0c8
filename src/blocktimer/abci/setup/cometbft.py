"""Finding the CometBFT program, and running its short commands."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from blocktimer.primitives.errors import BlocktimerError

VARIABLE = "BLOCKTIMER_COMETBFT"

_BUILT_BY_MAKE = Path(".tools/bin/cometbft")
_SUPPORTED = re.compile(r"v?0\.(38|39|40)\.")
_REMEDY = "run `make cometbft` in blocktimer's checkout (it needs Go)"


class CometbftMissing(BlocktimerError):
    code = "ERR_COMETBFT"


def find_cometbft(named: Path | None = None) -> Path:
    """The one named here or in the environment, else the one on PATH, else the one that make built."""
    if wanted := named or os.environ.get(VARIABLE):
        found = shutil.which(Path(wanted).absolute()) or shutil.which(wanted)
        if found is None:
            raise CometbftMissing(f"{wanted} is not a program; name the cometbft binary, or {_REMEDY}")
    elif (found := shutil.which("cometbft") or shutil.which(_BUILT_BY_MAKE)) is None:
        raise CometbftMissing(
            f"CometBFT is not on PATH or in ./.tools/bin; {_REMEDY}, or name it with --cometbft or {VARIABLE}"
        )
    program = Path(found).absolute()
    if not _SUPPORTED.match(version := run(program, "version")):
        raise CometbftMissing(f"{program} has version {version[:40]!r}, not 0.38 to 0.40; {_REMEDY}")
    return program


def run(program: Path, *arguments: str | Path) -> str:
    try:
        done = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=environment(),
            timeout=120,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CometbftMissing(f"{program} cannot be run ({error}); {_REMEDY}") from None
    if done.returncode:
        raise CometbftMissing(
            f"`{program} {arguments[0]}` failed: {(done.stderr or done.stdout).strip()[:300]}"
        )
    return done.stdout.strip()


def environment() -> dict[str, str]:
    """Without CometBFT's own variables, which would override a node's home and its loopback addresses."""
    ours = ("CMT", "TMHOME")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return inherited | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

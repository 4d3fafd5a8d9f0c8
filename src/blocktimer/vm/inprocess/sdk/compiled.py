"""The SDK's modules, guarded and compiled. That is slow, so the result is kept beside our bytecode."""

import hashlib
import marshal
import os
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path
from types import CodeType

from blocktimer.vm.actor.syntax import names
from blocktimer.vm.inprocess.compiler import nodes
from blocktimer.vm.inprocess.sdk import rewriter

PACKAGE = "cowboy_sdk"


@cache
def _sources() -> dict[str, Path]:
    """Found without `sys.modules`, where a user may have put anything."""
    spec = next(filter(None, (finder.find_spec(PACKAGE, None) for finder in sys.meta_path)), None)
    paths = Path(spec.origin).parent.glob("*.py") if spec and spec.origin else ()
    return {PACKAGE if path.stem == "__init__" else f"{PACKAGE}.{path.stem}": path for path in paths}


def exists(module: str) -> bool:
    return module in _sources()


@cache
def _rewriter_digest() -> bytes:
    texts = [Path(module.__file__ or "").read_bytes() for module in (rewriter, nodes, names)]
    return hashlib.sha256(b"".join([MAGIC_NUMBER, *texts])).digest()


@cache
def code_of(module: str) -> CodeType:
    source = _sources()[module]
    text = source.read_bytes()
    inputs = _rewriter_digest() + os.fsencode(source) + text
    kept = Path(cache_from_source(str(Path(__file__).with_name(f"{module}.guarded.py"))))
    with suppress(OSError):
        data = kept.read_bytes()
        if data[:32] == _seal(inputs, data[32:]):
            code: CodeType = marshal.loads(data[32:])
            return code
    code = rewriter.compile_guarded(text, str(source))
    # An installation that cannot be written to only starts more slowly.
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
        data = marshal.dumps(code)
        draft.write_bytes(_seal(inputs, data) + data)
        draft.replace(kept)
    return code


def _seal(inputs: bytes, compiled: bytes) -> bytes:
    """Differs if the file is stale or damaged."""
    return hashlib.sha256(inputs + compiled).digest()

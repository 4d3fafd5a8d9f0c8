"""The `print` of a showing."""

import sys
from typing import Any

from blocktimer.fees.meter import OutOfGas
from blocktimer.primitives.text import printable
from blocktimer.vm.actor.values import SCALARS, native_attribute
from blocktimer.vm.inprocess.debugging.allowance import unbilled
from blocktimer.vm.inprocess.failures import is_fault
from blocktimer.vm.inprocess.frame import abort, running
from blocktimer.vm.inprocess.runtime.text import render

_CYCLES_FOR_A_VALUE, _CYCLES_FOR_A_SHOWING = 2_000_000, 20_000_000


class Printer:
    def __init__(self) -> None:
        self._cycles_left = _CYCLES_FOR_A_SHOWING

    def print(self, values: tuple[Any, ...], options: dict[str, Any]) -> None:
        """Like the `print` of a real run, it takes any options and raises nothing that an actor can catch."""
        separator, end = options.get("sep"), options.get("end")
        text = (separator if type(separator) is str else " ").join(map(self._text, values))
        try:
            _write(text + (end if type(end) is str else "\n"), flush=options.get("flush") is True)
        except Exception:
            abort()

    def _text(self, value: Any) -> str:
        if type(value) in SCALARS:
            return str(value)
        meter, allowed = running.frame.meter, min(self._cycles_left, _CYCLES_FOR_A_VALUE)
        with unbilled(allowed):
            try:
                return str.__str__(render(str, value))
            except OutOfGas:
                why = "takes too long"
            except BaseException as error:
                if is_fault(error) and type(error) is not RecursionError:
                    raise
                why = f"raised {_name(error)}"
            finally:
                self._cycles_left -= allowed - max(0, meter.cycles_left)
        return f"<{_name(value)}: making its text {why}>"


def _name(value: object) -> str:
    return str.__str__(native_attribute(type, type(value), "__name__"))


def _write(text: str, *, flush: bool) -> None:
    text = "\t".join(printable(part, keep_newlines=True) for part in text.split("\t"))
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), end="", flush=flush)

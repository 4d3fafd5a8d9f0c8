"""An actor can print the module of a class or a function, so those names belong to the fingerprint.

They stay as the first release had them, wherever the code lies now.
"""

import re
import sys
from types import FunctionType

from blocktimer.vm.actor import pvm_host
from blocktimer.vm.actor.crossing import HostError
from blocktimer.vm.inprocess.runtime.access import shared_objects

_MOVED = re.compile(r"blocktimer\.vm\.(?:actor|inprocess(?=\.runtime))\.")


def restore() -> None:
    """Call it once all that an actor can import has been made."""
    modules = [module for name, module in list(sys.modules.items()) if _MOVED.match(name)]
    for value in (*shared_objects.values(), *(one for module in modules for one in vars(module).values())):
        _rename(value)
    HostError.__module__ = "blocktimer.vm.shim"
    pvm_host.FOR_ACTORS["update_timer"].__module__ = "blocktimer.vm.timer_calls"


def _rename(value: object) -> None:
    if isinstance(value, type | FunctionType) and _MOVED.match(value.__module__):
        value.__module__ = _MOVED.sub("blocktimer.vm.", value.__module__)
        for member in vars(value).values():
            _rename(member)

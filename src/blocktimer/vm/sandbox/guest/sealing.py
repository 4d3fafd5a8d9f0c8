"""The last steps before the image is kept. They make it the same for every actor, and cheap to put back."""

import gc
import linecache
import sys
from types import CodeType
from typing import Any

from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.actor.imports import SDK
from blocktimer.vm.sandbox.guest import bridge
from blocktimer.vm.sandbox.guest.entry import ACTOR


def seal() -> None:
    _forget_rehearsals()
    host = sys.modules["_host"]
    make_immortal = vars(host).pop("make_immortal")
    sys.meta_path.clear()
    sys.path_hooks.clear()
    gc.collect()
    # Merely using an object writes its count of references, unless it is immortal.
    for value in _all_objects():
        make_immortal(value)
    gc.collect()
    gc.freeze()


def _forget_rehearsals() -> None:
    sys.modules.pop(ACTOR_MODULE, None)
    vars(ACTOR).clear()
    vars(sys.modules[f"{SDK}.handler_mode"]._local).clear()
    linecache.cache.clear()
    bridge.reset()


def _all_objects() -> list[Any]:
    found, seen = gc.get_objects(), set[int]()
    objects = []
    while found:
        if id(value := found.pop()) not in seen and value is not found and value is not seen:
            seen.add(id(value))
            objects.append(value)
            found += gc.get_referents(value)
            if type(value) is CodeType:
                found += (
                    value.co_consts,
                    value.co_names,
                    value.co_name,
                    value.co_qualname,
                    value.co_filename,
                )
            elif type(value) is dict:
                found += value
    return objects

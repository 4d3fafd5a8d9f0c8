"""Keeping memory addresses from actors.

Text that an actor asks for loses them. Anywhere else they become zeros, as many as 64-bit Linux has digits,
because prices, widths and cuts count those characters.
"""

import re
import sys
from collections import deque
from typing import Any

from blocktimer.vm.actor.crossing import HostError
from blocktimer.vm.actor.own_words import is_raised_by_actor
from blocktimer.vm.actor.values import SCALARS
from blocktimer.vm.inprocess.frame import MACHINE_FAULTS
from blocktimer.vm.inprocess.runtime.sets import FrozenSet, Set

_DROPPED = re.compile(r" at 0x[0-9a-fA-F]{6,16}(?=[>,])")
_ADDRESS = re.compile(r"(?:(?<= at )|(?<= @ ))0x[0-9a-fA-F]{6,16}(?=[>,])")
# Some messages of the standard library cut a value short, and then end.
_CUT_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]{1,16}(?=\.?\Z)")
_ZEROS = "0x" + "0" * 12
_CONTAINERS = frozenset({list, tuple, dict, deque})
_HOLD_ACTORS_VALUES = (KeyError, StopIteration, UnicodeError, HostError)
_MAX_LINKED_ERRORS = 64


def masked(text: Any) -> Any:
    """Anything but a `str` with an address in it comes back as it is."""
    if issubclass(type(text), str) and str.__contains__(text, " 0x") and _ADDRESS.search(text):
        return _ADDRESS.sub(_ZEROS, text)
    return text


def without_addresses(text: Any) -> Any:
    if isinstance(text, str):
        return masked(_DROPPED.sub("", text))
    if isinstance(text, bytes):
        return masked(_DROPPED.sub("", text.decode("latin-1"))).encode("latin-1")
    return bytearray(masked(text.decode("latin-1")), "latin-1") if type(text) is bytearray else text


def is_only_data(value: Any) -> bool:
    """Whether all that looks like an address in this value's text was written by the actor."""
    if type(value) in SCALARS or (type(value) is tuple and SCALARS.issuperset(map(type, value))):
        return True
    pending, seen = [value], set()
    for item in pending:
        if (kind := type(item)) in _CONTAINERS:
            if id(item) not in seen:
                seen.add(id(item))
                pending += (*item, *item.values()) if kind is dict else item
        elif kind is Set or kind is FrozenSet:
            pending += item._members
        elif kind not in SCALARS and kind is not bytearray:
            return False
    return True


def vet() -> tuple[type[BaseException], ...]:
    """The subject of the hidden `except` that sees each error first. It catches the machine's faults."""
    mask_error(sys.exception())
    return MACHINE_FAULTS


def mask_error(error: BaseException | None) -> None:
    """Mask what Python wrote in an error and in those behind it. A group holds only caught ones."""
    linked = [error]
    for one in linked:
        if one is None:
            continue
        context, cause, arguments = _CONTEXT(one), _CAUSE(one), _ARGUMENTS.__get__(one)
        if (context is not None or cause is not None) and len(linked) < _MAX_LINKED_ERRORS:
            linked += (context, cause)
        for text in arguments:
            if type(text) is str and " 0x" in text and _is_pythons(one):
                _ARGUMENTS.__set__(one, tuple(map(_masked_message, arguments)))
                break


def _is_pythons(error: BaseException) -> bool:
    return not (issubclass(type(error), _HOLD_ACTORS_VALUES) or is_raised_by_actor(error))


def _masked_message(text: Any) -> Any:
    if type(text) is not str:
        return text
    return _CUT_ADDRESS.sub(lambda digits: "0" * len(digits[0]), masked(text))


# An actor's class may override the attributes of these names.
_ARGUMENTS = vars(BaseException)["args"]
_CONTEXT = vars(BaseException)["__context__"].__get__
_CAUSE = vars(BaseException)["__cause__"].__get__

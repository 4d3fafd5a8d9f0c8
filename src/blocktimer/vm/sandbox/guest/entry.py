"""The one function that the host calls, and the steps that it can ask for."""

import linecache
import sys
from itertools import islice
from marshal import dumps, loads
from traceback import walk_stack
from types import ModuleType
from typing import Any

from blocktimer.vm.actor.dispatch import Module, handlers_if_missing, loaded, run_handler
from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.actor.raised import places_in, places_of, printable, worded, wrapped_by_sdk
from blocktimer.vm.actor.syntax.layout import Layout, Style
from blocktimer.vm.actor.syntax.source import BadSource
from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.guest.bridge import FRAME, refusal_behind, set_context
from blocktimer.vm.sandbox.guest.compiling import compile_source
from blocktimer.vm.sandbox.guest.modules import BUILTINS

_INNERMOST_FRAMES = 40

Reply = tuple[Any, ...]


class _Actor:
    label = ""
    module: Module


ACTOR = _Actor()


def entry(message: bytes) -> bytes:
    step, *arguments = loads(message)
    try:
        reply = _STEPS[step](*arguments)
    except BaseException as error:
        reply = _failed(error)
    return dumps(reply, wire.FORMAT)


def _prepare(text: str) -> Reply:
    try:
        return wire.DONE, compile_source(text)
    except BadSource as problem:
        return wire.BAD_SOURCE, printable(str(problem))


def _load(bytecode: bytes) -> Reply:
    code, (style, *layout), text = loads(bytecode)
    label = ACTOR.label = code.co_filename
    if text is not None:
        linecache.cache[label] = (len(text), None, [line + "\n" for line in text.split("\n")], label)
    namespace = vars(module := ModuleType(ACTOR_MODULE))
    sys.modules[ACTOR_MODULE], namespace["__builtins__"] = module, BUILTINS
    exec(code, namespace)
    ACTOR.module = loaded(Layout(Style[style], *layout), namespace)
    return wire.DONE, None


def _call(handler: str | None, payload: bytes, facts: tuple[Any, ...]) -> Reply:
    set_context(facts)
    module = ACTOR.module
    is_shown = handler is None or handler in module.layout.takes_payload
    if not is_shown and (names := handlers_if_missing(module, str(handler), FRAME.context)) is not None:
        return wire.NO_HANDLER, sorted(names)
    return wire.DONE, run_handler(FRAME, module, handler, payload)


def _where() -> Reply:
    """The interpreter was stopped at any instruction, so this may well trap too."""
    frames = [*islice(walk_stack(sys._getframe()), _INNERMOST_FRAMES)]
    return wire.DONE, *places_in(reversed(frames), ACTOR.label)


def _failed(error: BaseException) -> Reply:
    places = places_of(error, ACTOR.label)
    *_, cause = wrapped_by_sdk(error)
    if (number := refusal_behind(cause)) is not None:
        return wire.REFUSED, number, places
    try:
        text = printable(str(error))
    except BaseException:
        text = None
    is_denial, message, own_words = worded(error, text)
    return wire.RAISED, int(is_denial), message, own_words, places


_STEPS: dict[int, Any] = {wire.PREPARE: _prepare, wire.LOAD: _load, wire.CALL: _call, wire.WHERE: _where}

"""The one function that the host calls, and the steps that it can ask for."""

import sys
from collections.abc import Mapping
from itertools import islice
from marshal import dumps, loads
from traceback import walk_stack
from typing import Any

from blocktimer.vm.actor.dispatch import Module, handlers_if_missing, loaded, run_handler
from blocktimer.vm.actor.raised import places_in, places_of, printable, worded, wrapped_by_sdk
from blocktimer.vm.actor.syntax.layout import Layout, Style
from blocktimer.vm.actor.syntax.source import BadSource
from blocktimer.vm.sandbox import wire
from blocktimer.vm.sandbox.guest.bridge import FRAME, refusal_behind, set_context
from blocktimer.vm.sandbox.guest.compiling import compile_source
from blocktimer.vm.sandbox.guest.loading import Files, run_main

_INNERMOST_FRAMES = 40

Reply = tuple[Any, ...]


class _Actor:
    lines_before: Mapping[str, int] = {}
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
    files: Files
    files, modules, (style, *layout) = loads(bytecode)
    ACTOR.lines_before = {code.co_filename: before for code, _, before, _ in files.values()}
    ACTOR.module = loaded(Layout(Style[style], *layout), *run_main(files, modules), runs_generated_init=True)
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
    return wire.DONE, *places_in(reversed(frames), ACTOR.lines_before)


def _failed(error: BaseException) -> Reply:
    places = places_of(error, ACTOR.lines_before)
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

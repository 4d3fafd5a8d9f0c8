"""The log of a command that runs a node. Only this module sets up `logging`."""

import json
import logging
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from blocktimer.primitives.errors import BlocktimerError
from blocktimer.primitives.plain import to_plain
from blocktimer.primitives.text import printable

MAX_MESSAGE_CHARS = 2_000

_log = logging.getLogger("blocktimer")


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


LogLevelOption = Annotated[
    LogLevel, typer.Option(case_sensitive=False, metavar="LEVEL", help="debug, info, warning or error.")
]
LogFormatOption = Annotated[
    LogFormat, typer.Option(case_sensitive=False, metavar="FORM", help="text, or json for an object a line.")
]


class _Text(logging.Formatter):
    """Only a record's first line starts at the margin, so no text inside it can pass for another record."""

    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{_time(record)} {record.levelname:<7} {_message(record)}"]
        if record.exc_info:
            lines += [f"    {printable(line)}" for line in self.formatException(record.exc_info).split("\n")]
        return "\n".join(lines)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        if record.exc_info:
            entry["traceback"] = printable(self.formatException(record.exc_info), keep_newlines=True)
        for name, value in to_plain(record.args).items() if isinstance(record.args, Mapping) else ():
            entry.setdefault(name, _shown(value) if isinstance(value, str) else value)
        return json.dumps(entry, default=str)


def _time(record: logging.LogRecord) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _message(record: logging.LogRecord) -> str:
    return _shown(record.getMessage().rstrip())


def _shown(text: str) -> str:
    return printable(text[:MAX_MESSAGE_CHARS]) + "..." * (len(text) > MAX_MESSAGE_CHARS)


@contextmanager
def logged(level: LogLevel, form: LogFormat) -> Iterator[Callable[[str], None]]:
    """Log to stderr, and end with a line that says why. Call what this gives once the node has its URL."""
    is_up = False

    def note_url(url: str) -> None:
        nonlocal is_up
        is_up = True
        _log.info("Serving the API at %(url)s", {"url": url})

    with _writing_to_stderr(level, form):
        try:
            yield note_url
        except Exception as error:
            if not is_up and form is LogFormat.TEXT:
                raise  # A refusal to start reads like that of any other command.
            cause = str(error)
            if not isinstance(error, BlocktimerError | OSError):
                _log.exception("An unexpected error; please report this")
                cause = f"{type(error).__name__}: {error}"
            _log.error("Halted: %(cause)s", {"cause": cause})
            raise typer.Exit(1) from None
        _log.info("Stopped, as asked")


@contextmanager
def _writing_to_stderr(level: LogLevel, form: LogFormat) -> Iterator[None]:
    handler, number = logging.StreamHandler(sys.stderr), logging.getLevelNamesMapping()[level.upper()]
    handler.setFormatter(_Json() if form is LogFormat.JSON else _Text())
    levels = {
        "": max(number, logging.WARNING),
        "blocktimer": number,
        # Any stranger can make uvicorn warn, as often as they like.
        "uvicorn": logging.INFO if level is LogLevel.DEBUG else logging.ERROR,
    }
    with ExitStack() as undo:
        for name, wanted in levels.items():
            logger = logging.getLogger(name)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(wanted)
        logging.root.addHandler(handler)
        undo.callback(logging.root.removeHandler, handler)
        logging.captureWarnings(True)
        undo.callback(logging.captureWarnings, False)
        undo.callback(setattr, threading, "excepthook", threading.excepthook)
        threading.excepthook = _log_end_of_thread
        yield


def _log_end_of_thread(ended: threading.ExceptHookArgs) -> None:
    _log.error("A thread has failed; please report this", exc_info=ended.exc_value)

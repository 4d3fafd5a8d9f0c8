"""The command tree. Each module of `commands` registers its own commands, and imports extras only when run."""

import importlib
import pkgutil
import sys

import typer

from blocktimer.cli import commands
from blocktimer.primitives.errors import BlocktimerError
from blocktimer.primitives.text import printable


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    try:
        build_app()()
    except BlocktimerError as error:
        print(f"error: {printable(str(error), keep_newlines=True)}", file=sys.stderr)
        sys.exit(1)

"""The command tree. Each module of `commands` registers its own, and imports extras only when one runs."""

import importlib
import io
import os
import pkgutil
import sys
from bdb import BdbQuit
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from blocktimer.cli import commands
from blocktimer.cli.output import INTERRUPTED
from blocktimer.primitives.errors import BlocktimerError
from blocktimer.primitives.text import printable

# Help lists the commands in this order, and any that is not here comes last.
_PANELS = {
    "Run": ("run", "simulate"),
    "Ask": ("explain", "forecast", "quote", "profile"),
    "List": (
        "status",
        "timers",
        "next-runs",
        "allowances",
        "schedules",
        "validators",
        "changes",
        "events",
        "handlers",
        "storage",
        "jobs",
        "tokens",
    ),
    "Keep a data folder": ("verify", "export", "import", "rollback", "guest"),
    "Run a node": ("init", "node", "testnet", "abci"),
}
_LAST_PANEL = "Use a node"


def _with_bare_flags(params: list[Any]) -> list[Any]:
    """Typer's help puts <bool> after a flag, which reads as if it took a value."""
    for param in params:
        if getattr(param, "is_flag", False):
            param.metavar = ""
    return params


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Extra words are most often a date or a cron expression that the shell has taken apart."""
        ctx.allow_extra_args = True
        if extra := super().parse_args(ctx, args):
            words = printable(" ".join(extra)[:80])
            ctx.fail(f"Got unexpected extra arguments ({words}). Put quotes around a value that has spaces.")
        return extra

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Group,
        name="blocktimer",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    _arrange(app)
    _use_own_help(app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"blocktimer {version('blocktimer')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A deterministic timer and scheduling engine for chains.

    Start with: blocktimer run ACTOR.py --blocks 200
    """


def _arrange(app: typer.Typer) -> None:
    panel_of = {name: panel for panel, names in _PANELS.items() for name in names}
    rank = {name: index for index, name in enumerate(panel_of)}
    for command in app.registered_commands:
        command.name = command.name or getattr(command.callback, "__name__", "").replace("_", "-")
        command.rich_help_panel = panel_of.get(command.name, _LAST_PANEL)
    for group in app.registered_groups:
        group.rich_help_panel = panel_of.get(str(group.name), _LAST_PANEL)
    app.registered_commands.sort(key=lambda command: rank.get(command.name or "", len(rank)))


def _use_own_help(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        group.cls = _Group
        if group.typer_instance:
            _use_own_help(group.typer_instance)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            build_app()(prog_name="blocktimer")
        finally:
            sys.stdout.flush()
    except BlocktimerError as error:
        _fail(str(error))
    except (KeyboardInterrupt, BdbQuit):
        sys.exit(INTERRUPTED)
    except OSError as error:
        # Python flushes once more on its way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))


def _fail(message: str) -> NoReturn:
    print(f"error: {printable(message, keep_newlines=True)}", file=sys.stderr)
    sys.exit(1)
